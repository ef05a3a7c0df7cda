#include "bench/program/catalog.h"

#include <dlfcn.h>
#include <string.h>

#include "adapters/harness/common/cli.h"
#include "adapters/harness/common/files.h"
#include "bench/child/request.h"

enum {
    MAX_WAYS = 16
};

size_t parameter_count(const lb_workload *workload)
{
    size_t count = 0;
    while (count < LB_MAX_PARAMETERS && workload->parameters[count].name != NULL)
        count++;
    return count;
}

static bool is_name(const char *text)
{
    return text != NULL && g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\\z", text, 0, 0);
}

static bool allows(const lb_parameter *parameter, uint64_t value)
{
    return value >= parameter->min && value <= parameter->max;
}

/* What a description lacks, or NULL. */
static const char *defect_of(const lb_workload *workload)
{
    const lb_parameter *size = &workload->size;
    if (workload->operation == NULL || workload->sample == NULL)
        return "an `operation` and a `sample`";
    if (workload->metric == NULL || strlen(workload->metric) >= METRIC_SIZE)
        return "a `metric` of at most 31 characters, such as \"cpu\"";
    if (size->name == NULL || !allows(size, size->value) || size->max > G_MAXINT64)
        return "a `size` with a name, and a default from its least to its most";
    for (size_t i = 0; i < LB_MAX_SIZES && workload->sweep[i] != 0; i++)
        if (!allows(size, workload->sweep[i]))
            return "a `sweep` within the limits of its `size`";
    for (size_t i = 0; i < parameter_count(workload); i++) {
        const lb_parameter *parameter = &workload->parameters[i];
        if (!is_name(parameter->name) || parameter->meaning == NULL ||
            !allows(parameter, parameter->value))
            return "`parameters` that each have a one-word name, a meaning, and a default from "
                   "their least to their most";
    }
    return workload->ways > MAX_WAYS ? "at most 16 `ways`" : NULL;
}

/* The file stays loaded, since the entries point into it. `status` is that of a bad file. */
static void load(const char *file, enum status status, GPtrArray *entries)
{
    static GSList *kept;
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    void *object = dlopen(path, RTLD_NOW);
    if (object == NULL)
        cli_die(status, "cannot load the workload %s%s", dlerror(),
                g_str_has_suffix(file, ".c") ? "; build it with make, and name the .so file" : "");
    void *list = dlsym(object, "loopbench_workloads");
    const lb_workload *workload = list != NULL ? ((const lb_workload *(*)(void))list)() : NULL;
    if (workload == NULL || workload->contract == 0)
        cli_die(status,
                "%s is not a workload: it has no loopbench_workloads() that returns one with its "
                "`contract` set",
                file);
    for (; workload->contract != 0; workload++) {
        if (workload->contract != LB_CONTRACT)
            cli_die(status, "%s follows contract %u, and this program knows contract %u", file,
                    workload->contract, LB_CONTRACT);
        const char *defect = workload->name != NULL ? defect_of(workload) : "a `name`";
        if (defect != NULL)
            cli_die(status, "%s: a workload must have %s", file, defect);
        const struct entry entry = {workload, g_strdup(path)};
        kept = g_slist_prepend(kept, g_memdup2(&entry, sizeof entry));
        g_ptr_array_add(entries, kept->data);
    }
}

static int by_name(const void *a, const void *b)
{
    const struct entry *const *left = a, *const *right = b;
    return strcmp((*left)->workload->name, (*right)->workload->name);
}

static GPtrArray *built_in(void)
{
    static GPtrArray *all;
    if (all != NULL)
        return all;
    all = g_ptr_array_new();
    g_autofree char *path = private_path("workloads");
    GError *error = NULL;
    g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
    if (folder == NULL)
        cli_die(STATUS_CANNOT_RUN, "cannot find the workloads: %s", error->message);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        load(file, STATUS_CANNOT_RUN, all);
    }
    g_ptr_array_sort(all, by_name);
    return all;
}

static struct entry *find(const GPtrArray *entries, const char *name)
{
    for (guint i = 0; i < entries->len; i++)
        if (strcmp(((struct entry *)entries->pdata[i])->workload->name, name) == 0)
            return entries->pdata[i];
    return NULL;
}

const char *workload_name_problem(const char *name)
{
    if (!is_name(name))
        return "must be up to 64 of A-Z, a-z, 0-9, - and _, and start with a letter or a digit";
    return find(built_in(), name) != NULL ? "is taken by a built-in workload" : NULL;
}

static void choose_built_in(GPtrArray *chosen, const char *name)
{
    const GPtrArray *all = built_in();
    struct entry *entry = find(all, name);
    if (entry == NULL) {
        const char **valid = g_new0(const char *, all->len + 1);
        for (guint i = 0; i < all->len; i++)
            valid[i] = ((const struct entry *)all->pdata[i])->workload->name;
        cli_unknown("workload", name, valid);
    }
    if (find(chosen, name) == NULL)
        g_ptr_array_add(chosen, entry);
}

/* Figures are filed by the workload's name alone, so no two may share one. */
static void choose_file(GPtrArray *chosen, const char *file)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    load(file, STATUS_USAGE, entries);
    for (guint i = 0; i < entries->len; i++) {
        struct entry *entry = entries->pdata[i];
        const char *name = entry->workload->name, *problem = workload_name_problem(name);
        const struct entry *earlier = find(chosen, name);
        if (problem != NULL)
            cli_die(STATUS_USAGE, "%s: the name '%s' %s", file, name, problem);
        if (earlier == NULL)
            g_ptr_array_add(chosen, entry);
        else if (earlier->workload != entry->workload)
            cli_die(STATUS_USAGE, "%s: the name '%s' is taken by a workload in %s", file, name,
                    earlier->file);
    }
}

GPtrArray *catalog_choose(char *const *names)
{
    if (names == NULL)
        return g_ptr_array_copy(built_in(), NULL, NULL);
    GPtrArray *chosen = g_ptr_array_new();
    for (; *names != NULL; names++) {
        if (strpbrk(*names, "/.") != NULL)
            choose_file(chosen, *names);
        else
            choose_built_in(chosen, *names);
    }
    g_ptr_array_sort(chosen, by_name);
    return chosen;
}

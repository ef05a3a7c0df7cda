#include "bench/program/catalog.h"

#include <dlfcn.h>
#include <string.h>

#include "adapters/harness/common/cli.h"
#include "adapters/harness/common/files.h"
#include "bench/child/request.h"
#include "results/analysis/ranking.h"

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

size_t sweep_count(const lb_workload *workload)
{
    size_t count = 0;
    while (count < LB_MAX_SWEEPS && workload->sweeps[count].parameter != NULL)
        count++;
    return count;
}

const lb_parameter cores_parameter = {PARAMETER_CORES, "how many cores to use; 0 is all", 0, 0,
                                      1024};

const lb_parameter *parameter_named(const lb_workload *workload, const char *name)
{
    for (size_t i = 0; i < parameter_count(workload); i++)
        if (strcmp(workload->parameters[i].name, name) == 0)
            return &workload->parameters[i];
    return strcmp(name, cores_parameter.name) == 0 ? &cores_parameter : NULL;
}

const lb_parameter *swept_parameter(const lb_workload *workload, const lb_sweep *sweep)
{
    return strcmp(sweep->parameter, "size") == 0 ? &workload->size
                                                 : parameter_named(workload, sweep->parameter);
}

static bool is_name(const char *text)
{
    return text != NULL && g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\\z", text, 0, 0);
}

static bool allows(const lb_parameter *parameter, uint64_t value)
{
    return value >= parameter->min && value <= parameter->max;
}

static bool allows_each(const lb_parameter *parameter, const uint64_t *values)
{
    for (size_t i = 0; i < LB_MAX_SIZES && values[i] != 0; i++)
        if (!allows(parameter, values[i]))
            return false;
    return true;
}

static bool is_valid_sweep(const lb_workload *workload, const lb_sweep *sweep)
{
    const lb_parameter *parameter = swept_parameter(workload, sweep);
    return parameter != NULL && allows_each(parameter, sweep->values) &&
           (sweep->size == 0 || allows(&workload->size, sweep->size));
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
    if (!allows_each(size, workload->sweep))
        return "a `sweep` within the limits of its `size`";
    for (size_t i = 0; i < parameter_count(workload); i++) {
        const lb_parameter *parameter = &workload->parameters[i];
        if (!is_name(parameter->name) || parameter->meaning == NULL ||
            !allows(parameter, parameter->value))
            return "`parameters` that each have a one-word name, a meaning, and a default from "
                   "their least to their most";
    }
    for (size_t i = 0; i < sweep_count(workload); i++)
        if (!is_valid_sweep(workload, &workload->sweeps[i]))
            return "`sweeps` that each name a parameter, and stay within its limits";
    return workload->ways > MAX_WAYS ? "at most 16 `ways`" : NULL;
}

/* An entry with a copy of the workload, in which the members of later contracts are zero. */
static struct entry *entry_new(const lb_workload *workload, const char *path, bool built_in)
{
    static GSList *all; /* they last as long as the program */
    struct entry *entry = g_new(struct entry, 1);
    lb_workload *copy = g_new0(lb_workload, 1);
    memcpy(copy, workload, workload_size(workload));
    *entry = (struct entry){copy, g_strdup(path), built_in};
    all = g_slist_prepend(all, entry);
    return entry;
}

/* The file stays loaded, since the entries point into it. */
static void load(const char *file, bool built_in, GPtrArray *entries)
{
    const enum status status = built_in ? STATUS_CANNOT_RUN : STATUS_USAGE;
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
    for (; workload->contract != 0; workload = workload_after(workload)) {
        if (workload->contract > LB_CONTRACT)
            cli_die(status, "%s follows contract %u, and this program knows contracts up to %u",
                    file, workload->contract, LB_CONTRACT);
        struct entry *entry = entry_new(workload, path, built_in);
        const char *defect = workload->name != NULL ? defect_of(entry->workload) : "a `name`";
        if (defect != NULL)
            cli_die(status, "%s: a workload must have %s", file, defect);
        g_ptr_array_add(entries, entry);
    }
}

static int by_name(const void *a, const void *b)
{
    const struct entry *const *left = a, *const *right = b;
    return strcmp((*left)->workload->name, (*right)->workload->name);
}

static GPtrArray *built_in_entries(void)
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
        load(file, true, all);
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

char **catalog_echo_servers(void)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const GPtrArray *all = built_in_entries();
    for (guint i = 0; i < all->len; i++) {
        const lb_workload *workload = ((const struct entry *)all->pdata[i])->workload;
        if (workload->traits & LB_ECHO_SERVER)
            g_strv_builder_add(names, workload->name);
    }
    return g_strv_builder_end(names);
}

const char *workload_name_problem(const char *name)
{
    if (!is_name(name))
        return "must be up to 64 of A-Z, a-z, 0-9, - and _, and start with a letter or a digit";
    return NULL;
}

static void choose_built_in(GPtrArray *chosen, const char *name)
{
    const GPtrArray *all = built_in_entries();
    struct entry *entry = find(all, name);
    if (find(chosen, name) != NULL)
        return;
    if (entry == NULL) {
        const char **valid = g_new0(const char *, all->len + 1);
        for (guint i = 0; i < all->len; i++)
            valid[i] = ((const struct entry *)all->pdata[i])->workload->name;
        cli_unknown("workload", name, valid);
    }
    g_ptr_array_add(chosen, entry);
}

/* Figures are filed by the workload's name alone, so no two may share one. */
static void choose_file(GPtrArray *chosen, const char *file)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    load(file, false, entries);
    for (guint i = 0; i < entries->len; i++) {
        struct entry *entry = entries->pdata[i];
        const char *name = entry->workload->name, *problem = workload_name_problem(name);
        const struct entry *earlier = find(chosen, name);
        if (problem != NULL)
            cli_die(STATUS_USAGE, "%s: the name '%s' %s", file, name, problem);
        if (earlier == NULL)
            g_ptr_array_add(chosen, entry);
        else if (!is_same_file(earlier->file, entry->file) || find(entries, name) != entry)
            cli_die(STATUS_USAGE, "%s: the name '%s' is taken by a workload in %s", file, name,
                    earlier->file);
    }
}

static bool is_path(const char *name)
{
    return strpbrk(name, "/.") != NULL;
}

GPtrArray *catalog_choose(char *const *names)
{
    if (names == NULL)
        return g_ptr_array_copy(built_in_entries(), NULL, NULL);
    GPtrArray *chosen = g_ptr_array_new();
    for (char *const *name = names; *name != NULL; name++)
        if (is_path(*name))
            choose_file(chosen, *name);
    for (char *const *name = names; *name != NULL; name++)
        if (!is_path(*name))
            choose_built_in(chosen, *name);
    g_ptr_array_sort(chosen, by_name);
    return chosen;
}

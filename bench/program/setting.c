#include "bench/program/setting.h"

#include <inttypes.h>
#include <string.h>

#include "adapters/harness/common/cli.h"
#include "adapters/harness/common/progress.h"

void choice_clear(struct choice *choice)
{
    g_strfreev(choice->workloads);
    g_strfreev(choice->sizes);
    g_strfreev(choice->assignments);
}

static uint64_t number_for(const lb_workload *workload, const char *option,
                           const lb_parameter *parameter, const char *text)
{
    g_autofree char *what = g_strdup_printf("%s of %s", option, workload->name);
    g_autofree char *number = g_strstrip(g_strdup(text));
    return cli_number(what, number, parameter->min, parameter->max, 0);
}

/* Sets it in each of the settings that has it. */
static void assign(GArray *settings, const char *assignment)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    if (g_strv_length(parts) != 2)
        cli_die(STATUS_USAGE, "--set takes KEY=VALUE, not '%s'", assignment);
    const char *key = g_strstrip(parts[0]);

    g_autoptr(GPtrArray) valid = g_ptr_array_new();
    for (guint i = 0; i < settings->len; i++) {
        struct setting *setting = &g_array_index(settings, struct setting, i);
        const lb_workload *workload = setting->entry->workload;
        for (size_t j = 0; j < parameter_count(workload); j++) {
            const lb_parameter *parameter = &workload->parameters[j];
            if (strcmp(parameter->name, key) == 0)
                setting->parameters[j] = number_for(workload, key, parameter, parts[1]);
            if (!g_ptr_array_find_with_equal_func(valid, parameter->name, g_str_equal, NULL))
                g_ptr_array_add(valid, (char *)parameter->name);
        }
    }
    if (valid->len == 0)
        cli_die(STATUS_USAGE, "unknown parameter '%s'; these workloads have none", key);
    g_ptr_array_add(valid, NULL);
    if (!g_strv_contains((const char *const *)valid->pdata, key))
        cli_unknown("parameter", key, (const char *const *)valid->pdata);
}

/* Keeps the entry's settings, which begin at `first`, in order of size and each size once. */
static void add_size(GArray *settings, guint first, const struct entry *entry, uint64_t size,
                     enum size_origin origin)
{
    struct setting setting = {.entry = entry, .size = size, .origin = origin};
    for (size_t i = 0; i < LB_MAX_PARAMETERS; i++)
        setting.parameters[i] = entry->workload->parameters[i].value;
    guint at = first;
    while (at < settings->len && g_array_index(settings, struct setting, at).size < size)
        at++;
    if (at == settings->len || g_array_index(settings, struct setting, at).size != size)
        g_array_insert_val(settings, at, setting);
}

static void add_sizes(GArray *settings, const struct entry *entry, const struct choice *choice,
                      bool full)
{
    const lb_workload *workload = entry->workload;
    const guint first = settings->len;
    if (choice->sizes == NULL) {
        const bool is_main = !full && choice->workloads == NULL;
        add_size(settings, first, entry, is_main ? workload->main_size : workload->size.value,
                 SIZE_DEFAULT);
        for (size_t i = 0; full && i < LB_MAX_SIZES && workload->sweep[i] != 0; i++)
            add_size(settings, first, entry, workload->sweep[i], SIZE_SWEPT);
        return;
    }
    g_autofree char *list = g_strjoinv(",", choice->sizes);
    /* 1,000 would otherwise be the sizes 1 and 0. */
    if (*list == '\0' || g_regex_match_simple(",0", list, 0, 0))
        cli_die(STATUS_USAGE, "--size takes a list such as 10,1000,1000000, not '%s'", list);
    g_auto(GStrv) texts = g_strsplit(list, ",", 0);
    for (char **text = texts; *text != NULL; text++)
        add_size(settings, first, entry, number_for(workload, "--size", &workload->size, *text),
                 SIZE_TYPED);
}

GArray *settings_of(const struct choice *choice, bool full)
{
    g_autoptr(GPtrArray) entries = catalog_choose(choice->workloads);
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(struct setting));
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        if (full || choice->workloads != NULL || entry->workload->main_size > 0)
            add_sizes(settings, entry, choice, full);
    }
    for (char **text = choice->assignments; text != NULL && *text != NULL; text++)
        assign(settings, *text);
    return settings;
}

/* Roughly how long it takes. Each sample has to set up all of its size, whatever it then times. */
static double effort(const struct setting *setting)
{
    return 1 + (double)setting->size / 125000;
}

void show_progress(const char *verb, const GArray *settings, guint done, double part)
{
    if (done == settings->len) {
        progress_show(verb, 1);
        return;
    }
    const struct setting *all = &g_array_index(settings, struct setting, 0);
    double spent = MIN(part, 0.99) * effort(&all[done]), total = 0;
    for (guint i = 0; i < settings->len; i++) {
        spent += i < done ? effort(&all[i]) : 0;
        total += effort(&all[i]);
    }
    g_autofree char *what = g_strdup_printf("%s %s, size %" PRIu64, verb,
                                            all[done].entry->workload->name, all[done].size);
    progress_show(what, spent / total);
}

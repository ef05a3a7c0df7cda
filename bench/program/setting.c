#include "bench/program/setting.h"

#include <inttypes.h>
#include <string.h>

#include "adapters/harness/common/cli.h"
#include "adapters/harness/common/progress.h"
#include "results/format/results.h"

void choice_clear(struct choice *choice)
{
    g_strfreev(choice->workloads);
    g_strfreev(choice->sizes);
    g_strfreev(choice->assignments);
}

struct setting setting_default(const struct entry *entry)
{
    struct setting setting = {.entry = entry, .size = entry->workload->size.value};
    for (size_t i = 0; i < LB_MAX_PARAMETERS; i++)
        setting.parameters[i] = entry->workload->parameters[i].value;
    return setting;
}

bool setting_has_same_parameters(const struct setting *a, const struct setting *b)
{
    return a->entry == b->entry && a->cores == b->cores &&
           memcmp(a->parameters, b->parameters, sizeof a->parameters) == 0;
}

bool setting_ranks_by_time(const struct setting *setting)
{
    const char *metric = setting->entry->workload->metric;
    return g_str_equal(metric, "cpu") || g_str_equal(metric, "wall");
}

bool setting_has_slices(const struct setting *setting)
{
    /* A slice of a server has at least one request on each connection. */
    const uint64_t most_connections = 100;
    const unsigned traits = setting->entry->workload->traits;
    return (traits & LB_SLICES) &&
           setting->size <= (traits & LB_ECHO_SERVER ? most_connections : LB_LARGEST_SLICED);
}

static void add_pair(GPtrArray *pairs, const char *name, uint64_t value)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, value);
    pairs_add(pairs, name, text);
}

void setting_parameters(const struct setting *setting, GPtrArray *pairs)
{
    const lb_workload *workload = setting->entry->workload;
    for (size_t i = 0; i < parameter_count(workload); i++) {
        /* A built-in workload gains a parameter with the default 0, and that is left out. Its
         * figures can then still be compared with those of files from before the parameter. */
        const bool is_off = setting->entry->built_in && workload->parameters[i].value == 0 &&
                            setting->parameters[i] == 0;
        if (!is_off)
            add_pair(pairs, workload->parameters[i].name, setting->parameters[i]);
    }
    if (setting->cores > 0)
        add_pair(pairs, cores_parameter.name, setting->cores);
}

/* `parameter` is the workload's size, one of its parameters, or cores_parameter. */
static struct setting with_value(struct setting setting, const lb_parameter *parameter,
                                 uint64_t value)
{
    const lb_workload *workload = setting.entry->workload;
    if (parameter == &workload->size)
        setting.size = value;
    else if (parameter == &cores_parameter)
        setting.cores = value;
    else
        setting.parameters[parameter - workload->parameters] = value;
    return setting;
}

/* Adds it unless it is there, ahead of the larger sizes that have its parameters. */
static void add_setting(GArray *settings, struct setting setting)
{
    guint at = 0;
    for (; at < settings->len; at++) {
        const struct setting *other = &g_array_index(settings, struct setting, at);
        if (!setting_has_same_parameters(other, &setting) || other->size < setting.size)
            continue;
        if (other->size == setting.size)
            return;
        break;
    }
    if (settings->len >= MAX_SETTINGS)
        cli_die(STATUS_USAGE, "%s has more than %d settings; make several runs",
                setting.entry->workload->name, MAX_SETTINGS);
    g_array_insert_val(settings, at, setting);
}

/* Replaces each setting with one for each value in a list such as "10,1000". */
static void multiply(GArray *settings, const lb_parameter *parameter, const char *option,
                     const char *list)
{
    /* 1,000 would otherwise be the values 1 and 0. */
    if (*list == '\0' || g_regex_match_simple(",0\\d", list, 0, 0))
        cli_die(STATUS_USAGE, "%s takes a list such as 10,1000,1000000, not '%s'", option, list);
    g_auto(GStrv) texts = g_strsplit(list, ",", 0);
    g_autoptr(GArray) before = g_array_copy(settings);
    g_array_set_size(settings, 0);
    for (guint i = 0; i < before->len; i++) {
        const struct setting *setting = &g_array_index(before, struct setting, i);
        g_autofree char *what = g_strdup_printf("%s of %s", option, setting->entry->workload->name);
        for (char **text = texts; *text != NULL; text++) {
            const uint64_t value =
                cli_number(what, g_strstrip(*text), parameter->min, parameter->max, 0);
            add_setting(settings, with_value(*setting, parameter, value));
        }
    }
}

static void add_sweep(GArray *settings, struct setting center, const lb_parameter *parameter,
                      const uint64_t *values)
{
    center.origin = SETTING_SWEPT;
    add_setting(settings, center);
    for (size_t i = 0; i < LB_MAX_SIZES && values[i] != 0; i++)
        add_setting(settings, with_value(center, parameter, values[i]));
}

static void add_sweeps(GArray *settings, const struct entry *entry, enum extent extent)
{
    const lb_workload *workload = entry->workload;
    add_sweep(settings, setting_default(entry), &workload->size, workload->sweep);
    for (size_t i = 0; i < sweep_count(workload); i++) {
        const lb_sweep *sweep = &workload->sweeps[i];
        struct setting center = setting_default(entry);
        center.size = sweep->size != 0 ? sweep->size : center.size;
        if (!sweep->is_long || extent == EXTENT_FULL)
            add_sweep(settings, center, swept_parameter(workload, sweep), sweep->values);
    }
}

/* The settings of one workload, before any --set. */
static GArray *sized_settings(const struct entry *entry, const struct choice *choice,
                              enum extent extent)
{
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(struct setting));
    struct setting first = setting_default(entry);
    if (extent == EXTENT_MAIN && choice->workloads == NULL)
        first.size = entry->workload->main_size;
    first.origin = choice->sizes != NULL ? SETTING_TYPED : SETTING_DEFAULT;
    add_setting(settings, first);
    if (choice->sizes != NULL) {
        g_autofree char *list = g_strjoinv(",", choice->sizes);
        multiply(settings, &entry->workload->size, "--size", list);
    } else if (extent >= EXTENT_SWEEPS) {
        add_sweeps(settings, entry, extent);
    }
    return settings;
}

/* The KEY of KEY=VALUE, in a new string. */
static char *key_of(const char *assignment)
{
    const char *sign = strchr(assignment, '=');
    if (sign == NULL)
        cli_die(STATUS_USAGE, "--set takes KEY=VALUE, not '%s'", assignment);
    return g_strstrip(g_strndup(assignment, (size_t)(sign - assignment)));
}

static void require_known(const char *key, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) valid = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++) {
        const lb_workload *workload = ((const struct entry *)entries->pdata[i])->workload;
        if (parameter_named(workload, key) != NULL)
            return;
        for (size_t j = 0; j < parameter_count(workload); j++) {
            const char *name = workload->parameters[j].name;
            if (!g_ptr_array_find_with_equal_func(valid, name, g_str_equal, NULL))
                g_ptr_array_add(valid, (char *)name);
        }
    }
    g_ptr_array_add(valid, (char *)cores_parameter.name);
    g_ptr_array_add(valid, NULL);
    cli_unknown("parameter", key, (const char *const *)valid->pdata);
}

static void apply_assignments(GArray *settings, char *const *assignments, const GPtrArray *entries)
{
    const lb_workload *workload = g_array_index(settings, struct setting, 0).entry->workload;
    for (char *const *text = assignments; text != NULL && *text != NULL; text++) {
        g_autofree char *key = key_of(*text);
        require_known(key, entries);
        const lb_parameter *parameter = parameter_named(workload, key);
        if (parameter != NULL)
            multiply(settings, parameter, key, strchr(*text, '=') + 1);
    }
}

/* What `compare` takes by default: each main workload at a size that fits the cache and at a large
 * one, and one workload for each further part of a loop. Each needs only one core. */
static const struct gate_row {
    const char *workload, *sizes;
    char *assignments[3];
} gate_rows[] = {
    {"fd-chain", "100,1000", {0}},
    {"pool", "30,1000", {"cores=1"}},
    {"signal", "1", {0}},
    {"spawn", "1", {"cores=1"}},
    {"stream-accept", "1", {"cores=1"}},
    {"stream-echo", "1,100", {"cores=1"}},
    {"stream-slow-reader", "16,64", {0}},
    {"timer-cancel", "1000", {0}},
    {"timer-fire", "1000,10000", {"longest-ms=1", "repeat=1"}},
    {"timer-reset", "1000,100000", {0}},
    {"turn", "1,1000", {0}},
    {"wake-round-trip", "1", {"cores=1"}},
    {"watcher-churn", "100", {0}},
};

static const struct gate_row *gate_row_of(const lb_workload *workload)
{
    for (size_t i = 0; i < G_N_ELEMENTS(gate_rows); i++)
        if (strcmp(gate_rows[i].workload, workload->name) == 0)
            return &gate_rows[i];
    return NULL;
}

static GArray *gate_settings(const struct entry *entry, const struct choice *choice,
                             const GPtrArray *entries)
{
    const struct gate_row *row = gate_row_of(entry->workload);
    struct choice sized = *choice;
    char *own_sizes[] = {(char *)row->sizes, NULL};
    sized.sizes = choice->sizes != NULL ? choice->sizes : own_sizes;
    GArray *settings = sized_settings(entry, &sized, EXTENT_GATE);
    apply_assignments(settings, row->assignments, entries);
    return settings;
}

GArray *settings_of(const struct choice *choice, enum extent extent)
{
    g_autoptr(GPtrArray) entries = catalog_choose(choice->workloads);
    const bool is_gate = extent == EXTENT_GATE && choice->workloads == NULL;
    for (guint i = entries->len; extent <= EXTENT_GATE && choice->workloads == NULL && i-- > 0;) {
        const lb_workload *workload = ((const struct entry *)entries->pdata[i])->workload;
        if (is_gate ? gate_row_of(workload) == NULL : workload->main_size == 0)
            g_ptr_array_remove_index(entries, i);
    }

    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct setting));
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        g_autoptr(GArray) settings =
            is_gate ? gate_settings(entry, choice, entries) : sized_settings(entry, choice, extent);
        apply_assignments(settings, choice->assignments, entries);
        g_array_append_vals(all, settings->data, settings->len);
    }
    return all;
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

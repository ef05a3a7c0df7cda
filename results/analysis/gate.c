#include "results/analysis/gate.h"

#include <math.h>
#include <string.h>

#include "results/analysis/ranking.h"

enum change gate_judge(struct estimate change, double threshold)
{
    const double more = log1p(threshold), less = -more;
    if (change.low > 0 && change.value > more)
        return CHANGE_SLOWER;
    if (change.high < 0 && change.value < less)
        return CHANGE_FASTER;
    return change.low >= less && change.high <= more ? CHANGE_SAME : CHANGE_INCONCLUSIVE;
}

void gate_record(struct comparison *row, struct estimate change, double threshold)
{
    row->verdict = gate_judge(change, threshold);
    row->ratio = exp(change.value);
    row->low = exp(change.low);
    row->high = exp(change.high);
}

/* ---- Two files ---- */

struct files {
    const struct results *base, *new;
    double threshold, alpha;
    GPtrArray *comparisons;
    bool lacks_floor;
};

static bool is_floor(const struct results *results, const char *loop)
{
    return strcmp(results_loop(results, loop)->name, FLOOR_NAME) == 0;
}

/* The label of the only floor, or of the only loop that is not one. Otherwise NULL. */
static const char *only_loop(const struct results *results, bool floor)
{
    const char *found = NULL;
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (is_floor(results, loop->loop) != floor)
            continue;
        if (found != NULL)
            return NULL;
        found = loop->loop;
    }
    return found;
}

/* Loops are matched by label, unless each file has just one. */
static const char *counterpart(const struct results *from, const struct results *to,
                               const char *loop)
{
    return only_loop(from, false) && only_loop(to, false) ? only_loop(to, false) : loop;
}

/* The measurement that is like `row`, but of another loop or file. `loop` may be NULL. */
static const struct measurement *like(const struct results *results, const char *loop,
                                      const struct measurement *row)
{
    struct measurement wanted = *row;
    wanted.loop = (char *)loop;
    return loop != NULL ? measurement_on(results, &wanted, row->metric) : NULL;
}

/* The same for a setting that has no figure at all. */
static const struct unmeasured *lack_of(const struct results *results, const char *loop,
                                        const char *setting)
{
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        g_autofree char *its_setting = SETTING_OF(row);
        if (row->metric == NULL && strcmp(row->loop, loop) == 0 &&
            strcmp(its_setting, setting) == 0)
            return row;
    }
    return NULL;
}

static struct comparison *add_row(struct files *files, const char *base, const char *loop,
                                  const char *workload, int64_t size, const GPtrArray *parameters)
{
    struct comparison *row = schema_new(&comparison_schema);
    row->loop = g_strdup(loop);
    row->base = g_strdup(base);
    row->workload = g_strdup(workload);
    row->size = size;
    for (guint i = 0; i < parameters->len; i++) {
        const struct pair *pair = parameters->pdata[i];
        pairs_add(row->parameters, pair->key, pair->value);
    }
    row->verdict = CHANGE_MISSING;
    g_ptr_array_add(files->comparisons, row);
    return row;
}

/* Of new, base, the new floor and the old, or of the first two only. */
static struct estimate change_among(const struct measurement *const *rows, size_t count,
                                    double alpha)
{
    static const double weights[] = {1, -1, -1, 1};
    struct group groups[G_N_ELEMENTS(weights)];
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(g_free);
    struct estimate of_medians = {0, NAN, NAN};
    bool enough = true;
    for (size_t i = 0; i < count; i++) {
        const GArray *samples = rows[i]->samples;
        double *logs = g_new(double, samples->len);
        g_ptr_array_add(arrays, logs);
        for (guint j = 0; j < samples->len; j++)
            logs[j] = log(g_array_index(samples, double, j));
        groups[i] = (struct group){logs, samples->len, weights[i]};
        of_medians.value += weights[i] * log(rows[i]->median);
        enough = enough && samples->len >= FEWEST_SAMPLES;
    }
    return enough ? estimate_contrast(groups, count, alpha) : of_medians;
}

static bool is_positive(const struct measurement *row)
{
    for (guint i = 0; i < row->samples->len; i++)
        if (g_array_index(row->samples, double, i) <= 0)
            return false;
    return row->median > 0;
}

/* For a metric of the user's own, such as a count of errors. */
static void compare_without_ratio(struct comparison *row, const struct measurement *old,
                                  const struct measurement *new)
{
    row->verdict = old->median == new->median ? CHANGE_SAME : CHANGE_MISSING;
    row->message = g_strdup_printf("%g and then %g; samples of 0 or less have no ratio",
                                   old->median, new->median);
}

static void compare_figure(struct files *files, const struct measurement *old)
{
    const char *loop = counterpart(files->base, files->new, old->loop);
    struct comparison *row =
        add_row(files, old->loop, loop, old->workload, old->size, old->parameters);
    row->metric = g_strdup(old->metric);

    const struct measurement *const rows[] = {like(files->new, loop, old), old,
                                              like(files->new, only_loop(files->new, true), old),
                                              like(files->base, only_loop(files->base, true), old)};
    if (rows[0] == NULL || strcmp(rows[0]->unit, old->unit) != 0) {
        g_autofree char *setting = SETTING_OF(old);
        const struct unmeasured *lack = lack_of(files->new, loop, setting);
        row->message = g_strjoin(": ", "the new file has no such figure",
                                 lack != NULL ? lack->message : NULL, NULL);
        return;
    }
    if (!is_positive(old) || !is_positive(rows[0])) {
        compare_without_ratio(row, old, rows[0]);
        return;
    }
    const bool has_floor =
        rows[2] != NULL && rows[3] != NULL && is_positive(rows[2]) && is_positive(rows[3]);
    files->lacks_floor = files->lacks_floor || !has_floor;
    row->support = MAX(old->support, rows[0]->support);
    gate_record(row, change_among(rows, has_floor ? 4 : 2, files->alpha), files->threshold);
    if (isnan(row->low))
        row->message = g_strdup_printf("a verdict needs %d samples of each figure", FEWEST_SAMPLES);
    else if (has_floor)
        row->message = g_strdup_printf("corrected for the floor's %.3f",
                                       exp(change_among(rows + 2, 2, files->alpha).value));
}

static bool is_a_limit(const struct unmeasured *row)
{
    return row != NULL && row->verdict == VERDICT_UNSUPPORTED;
}

/* Lists what either file could not measure, unless that is listed already, or neither supports it.
 */
static void compare_lacks(struct files *files, bool in_base)
{
    const struct results *own = in_base ? files->base : files->new;
    const struct results *other = in_base ? files->new : files->base;
    for (guint i = 0; i < own->unmeasured->len; i++) {
        const struct unmeasured *lack = own->unmeasured->pdata[i];
        g_autofree char *setting = SETTING_OF(lack);
        const char *loop = counterpart(own, other, lack->loop);
        if (lack->metric != NULL || is_floor(own, lack->loop))
            continue;
        const struct unmeasured *others = lack_of(other, loop, setting);
        const struct measurement wanted = {(char *)loop, lack->workload, lack->size,
                                           .parameters = lack->parameters};
        g_autoptr(GPtrArray) figures = measurements_beside(other, &wanted);
        if (in_base ? is_a_limit(lack) && is_a_limit(others)
                    : others != NULL || figures->len > 0 || is_a_limit(lack))
            continue;
        struct comparison *row =
            add_row(files, in_base ? lack->loop : loop, in_base ? loop : lack->loop, lack->workload,
                    lack->size, lack->parameters);
        row->message = g_strdup_printf("the %s file has no such figure: %s",
                                       in_base ? "base" : "new", lack->message);
    }
}

/* The ranking figure of each loop and setting, less the floor's. */
static GPtrArray *figures_to_compare(const struct results *results)
{
    GPtrArray *figures = g_ptr_array_new();
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const GPtrArray *rows = ((const struct ranking *)rankings->pdata[i])->rows;
        for (guint j = 0; j < rows->len; j++)
            if (!is_floor(results, ((const struct measurement *)rows->pdata[j])->loop))
                g_ptr_array_add(figures, rows->pdata[j]);
    }
    return figures;
}

static char *machine_phrase(const struct machine *machine)
{
    if (machine == NULL)
        return g_strdup("an unknown one");
    return g_strdup_printf("%s, %" G_GINT64_FORMAT " cores, %s, %s",
                           machine->cpu != NULL ? machine->cpu : "?", machine->cores,
                           machine->kernel != NULL ? machine->kernel : "?",
                           machine->compiler != NULL ? machine->compiler : "?");
}

static void add_warnings(const struct files *files, GString *warnings)
{
    g_autofree char *before = machine_phrase(files->base->machine);
    g_autofree char *after = machine_phrase(files->new->machine);
    if (strcmp(before, after) != 0)
        g_string_append_printf(warnings, "warning: the machines differ:\n  base: %s\n  new:  %s\n",
                               before, after);
    if (files->lacks_floor)
        g_string_append(warnings,
                        "warning: where a floor row is lacking, drift is not corrected\n");

    g_autoptr(GPtrArray) figures = figures_to_compare(files->new);
    guint extra = 0;
    for (guint i = 0; i < figures->len; i++) {
        const struct measurement *row = figures->pdata[i];
        extra += like(files->base, counterpart(files->new, files->base, row->loop), row) == NULL;
    }
    if (extra > 0)
        g_string_append_printf(warnings, "warning: the base lacks %u of the new file's figures\n",
                               extra);
}

void gate_files(const struct results *base, const struct results *new, double threshold,
                GPtrArray *into, GString *warnings)
{
    g_autoptr(GPtrArray) figures = figures_to_compare(base);
    struct files files = {base, new, threshold, GATE_ALPHA / MAX(figures->len, 1),
                          .comparisons = into};
    for (guint i = 0; i < figures->len; i++)
        compare_figure(&files, figures->pdata[i]);
    compare_lacks(&files, true);
    compare_lacks(&files, false);
    add_warnings(&files, warnings);
}

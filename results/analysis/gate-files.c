/* Comparing two results files. */
#include <math.h>
#include <string.h>

#include "results/analysis/gate.h"
#include "results/analysis/machine-load.h"
#include "results/analysis/ranking.h"

/* One of the two files, with its rows by setting. */
struct side {
    const char *name;
    const struct results *results;
    GPtrArray *rankings;
    GHashTable *by_setting; /* to struct ranking */
    GHashTable *lacks;      /* from lack_key to struct unmeasured */
    GPtrArray *figures;     /* the ranking figure of each loop and setting, less the floor's */
    const char *floor, *only_loop; /* each is a label, or NULL unless there is exactly one */
};

struct file_comparison {
    struct side base, new;
    const struct gate_policy *policy;
    double alpha;
    GPtrArray *rows;
    bool is_disturbed; /* the machine was, for either file */
    bool lacks_floor;
};

static bool is_floor(const struct results *results, const char *loop)
{
    return strcmp(results_loop(results, loop)->name, FLOOR_NAME) == 0;
}

static const char *only_loop(const struct results *results, bool floor)
{
    const char *found = NULL;
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (is_floor(results, loop->loop) != floor || loop->plain_of != NULL)
            continue;
        if (found != NULL)
            return NULL;
        found = loop->loop;
    }
    return found;
}

static char *lack_key(const char *loop, const char *setting)
{
    return g_strconcat(loop, "\n", setting, NULL);
}

static struct side side_of(const char *name, const struct results *results)
{
    const struct side side = {
        .name = name,
        .results = results,
        .rankings = rankings_of(results),
        .by_setting = g_hash_table_new(g_str_hash, g_str_equal),
        .lacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .figures = g_ptr_array_new(),
        .floor = only_loop(results, true),
        .only_loop = only_loop(results, false),
    };
    for (guint i = 0; i < side.rankings->len; i++) {
        struct ranking *ranking = side.rankings->pdata[i];
        g_hash_table_insert(side.by_setting, ranking->setting, ranking);
        for (guint j = 0; j < ranking->rows->len; j++)
            if (!is_floor_row(results, ranking->rows->pdata[j]))
                g_ptr_array_add(side.figures, ranking->rows->pdata[j]);
    }
    for (guint i = 0; i < results->unmeasured->len; i++) {
        struct unmeasured *lack = results->unmeasured->pdata[i];
        g_autofree char *setting = SETTING_OF(lack);
        if (lack->metric == NULL)
            g_hash_table_insert(side.lacks, lack_key(lack->loop, setting), lack);
    }
    return side;
}

static void side_clear(struct side *side)
{
    g_hash_table_unref(side->by_setting);
    g_hash_table_unref(side->lacks);
    g_ptr_array_unref(side->figures);
    g_ptr_array_unref(side->rankings);
}

/* Loops are matched by label, unless each file has just one. */
static const char *counterpart(const struct side *from, const struct side *to, const char *loop)
{
    if (from->only_loop == NULL || to->only_loop == NULL)
        return loop;
    if (results_loop(from->results, loop)->plain_of == NULL)
        return to->only_loop;
    for (guint i = 0; i < to->results->loops->len; i++) {
        const struct loop_info *other = to->results->loops->pdata[i];
        if (g_strcmp0(other->plain_of, to->only_loop) == 0)
            return other->loop;
    }
    return loop;
}

/* A NULL `metric` is the one that ranks the setting. NULL if there is none, or `loop` is NULL. */
static const struct measurement *figure_in(const struct side *side, const char *loop,
                                           const char *setting, const char *metric)
{
    const struct ranking *ranking = g_hash_table_lookup(side->by_setting, setting);
    if (ranking == NULL || loop == NULL)
        return NULL;
    return ranking_find(ranking, loop, metric != NULL ? metric : ranking_first(ranking)->metric);
}

static const struct unmeasured *lack_in(const struct side *side, const char *loop,
                                        const char *setting)
{
    g_autofree char *key = lack_key(loop, setting);
    return g_hash_table_lookup(side->lacks, key);
}

static struct comparison *add_row(struct file_comparison *files, const char *base, const char *loop,
                                  const char *workload, int64_t size, const GPtrArray *parameters)
{
    struct comparison *row = gate_comparison(files->policy, workload);
    row->loop = g_strdup(loop);
    row->base = g_strdup(base);
    row->size = size;
    for (guint i = 0; i < parameters->len; i++) {
        const struct pair *pair = parameters->pdata[i];
        pairs_add(row->parameters, pair->key, pair->value);
    }
    g_ptr_array_add(files->rows, row);
    return row;
}

static bool is_positive(const struct measurement *row)
{
    for (guint i = 0; row != NULL && i < row->samples->len; i++)
        if (g_array_index(row->samples, double, i) <= 0)
            return false;
    return row != NULL && row->median > 0;
}

/* Each sample, over the floor's of the same round unless `floor` is NULL. A file without samples
 * has the median as its only one. */
static GArray *costs_of(const struct measurement *row, const struct measurement *floor)
{
    GArray *costs = g_array_new(FALSE, FALSE, sizeof(double));
    const guint count = MIN(row->samples->len, floor != NULL ? floor->samples->len : G_MAXUINT);
    for (guint i = 0; i < count; i++) {
        const double cost = g_array_index(row->samples, double, i) /
                            (floor != NULL ? g_array_index(floor->samples, double, i) : 1);
        g_array_append_val(costs, cost);
    }
    const double median = row->median / (floor != NULL ? floor->median : 1);
    return count > 0 ? costs : g_array_append_val(costs, median);
}

/* Takes over the two arrays. */
static struct estimate ratio_between(GArray *new, GArray *base, double alpha)
{
    const struct estimate ratio =
        estimate_ratio(DOUBLES(new), DOUBLES(base), estimate_median, alpha);
    g_array_unref(new);
    g_array_unref(base);
    return ratio;
}

/* A busy machine does not slow all code alike, so the floor's change is only a guess at the loop's.
 * The row holds the uncorrected verdict, and gets the corrected one. */
static void correct_for_floor(struct comparison *row, struct estimate corrected, double drift)
{
    const enum change uncorrected = row->verdict;
    const double uncorrected_ratio = row->ratio;
    gate_record(row, corrected);
    if (row->verdict != CHANGE_SAME && row->verdict != uncorrected)
        row->verdict = CHANGE_INCONCLUSIVE;
    row->message = g_strdup_printf("corrected for the floor's %.3f, and %.3f without that", drift,
                                   uncorrected_ratio);
}

static void compare_samples(struct file_comparison *files, struct comparison *row,
                            const struct measurement *base, const struct measurement *new)
{
    g_autofree char *setting = SETTING_OF(row);
    const struct measurement *base_floor =
        figure_in(&files->base, files->base.floor, setting, row->metric);
    const struct measurement *new_floor =
        figure_in(&files->new, files->new.floor, setting, row->metric);

    row->support = MAX(base->support, new->support);
    gate_record(row, ratio_between(costs_of(new, NULL), costs_of(base, NULL), files->alpha));
    if (is_positive(base_floor) && is_positive(new_floor))
        correct_for_floor(
            row, ratio_between(costs_of(new, new_floor), costs_of(base, base_floor), files->alpha),
            new_floor->median / base_floor->median);
    else
        files->lacks_floor = true;
    if (isnan(row->low)) {
        g_free(row->message);
        row->message = g_strdup_printf("a verdict needs %d samples of each figure", FEWEST_SAMPLES);
    } else if (files->is_disturbed) {
        /* The interval covers the noise within each run, and not a load that differs between them.
         */
        g_free(row->message);
        row->message = g_strdup("a verdict needs files from a quiet machine");
        row->verdict = CHANGE_INCONCLUSIVE;
    }
}

static void compare_figure(struct file_comparison *files, const struct measurement *base)
{
    const char *loop = counterpart(&files->base, &files->new, base->loop);
    struct comparison *row =
        add_row(files, base->loop, loop, base->workload, base->size, base->parameters);
    row->metric = g_strdup(base->metric);

    g_autofree char *setting = SETTING_OF(base);
    const struct measurement *new = figure_in(&files->new, loop, setting, base->metric);
    if (new == NULL || strcmp(new->unit, base->unit) != 0) {
        const struct unmeasured *lack = lack_in(&files->new, loop, setting);
        row->message = g_strjoin(": ", "the new file has no such figure",
                                 lack != NULL ? lack->message : NULL, NULL);
    } else if (is_positive(base) && is_positive(new)) {
        compare_samples(files, row, base, new);
    } else {
        /* A metric of the user's own, such as a count of errors. */
        row->verdict = base->median == new->median ? CHANGE_SAME : CHANGE_MISSING;
        row->message = g_strdup_printf("%g and then %g; samples of 0 or less have no ratio",
                                       base->median, new->median);
    }
}

static bool is_unsupported(const struct unmeasured *lack)
{
    return lack != NULL && lack->verdict == VERDICT_UNSUPPORTED;
}

/* Lists what one file could not measure, unless that is listed already or neither supports it. */
static void compare_lacks(struct file_comparison *files, const struct side *own)
{
    const bool is_base = own == &files->base;
    const struct side *other = is_base ? &files->new : &files->base;
    for (guint i = 0; i < own->results->unmeasured->len; i++) {
        const struct unmeasured *lack = own->results->unmeasured->pdata[i];
        if (lack->metric != NULL || is_floor(own->results, lack->loop))
            continue;
        g_autofree char *setting = SETTING_OF(lack);
        const char *loop = counterpart(own, other, lack->loop);
        const struct unmeasured *others = lack_in(other, loop, setting);
        const bool is_listed =
            !is_base && (others != NULL || figure_in(other, loop, setting, NULL) != NULL);
        if (is_listed || (is_unsupported(lack) && (!is_base || is_unsupported(others))))
            continue;
        struct comparison *row =
            add_row(files, is_base ? lack->loop : loop, is_base ? loop : lack->loop, lack->workload,
                    lack->size, lack->parameters);
        row->message =
            g_strdup_printf("the %s file has no such figure: %s", own->name, lack->message);
    }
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

static void warn_of_load(const struct side *side, GString *warnings)
{
    g_autofree char *warning = machine_warning(side->results);
    if (warning != NULL)
        g_string_append_printf(warnings, "The %s file: %s\n", side->name, warning);
}

static void add_warnings(const struct file_comparison *files, GString *warnings)
{
    g_autofree char *before = machine_phrase(files->base.results->machine);
    g_autofree char *after = machine_phrase(files->new.results->machine);
    if (strcmp(before, after) != 0)
        g_string_append_printf(warnings, "warning: the machines differ:\n  base: %s\n  new:  %s\n",
                               before, after);
    warn_of_load(&files->base, warnings);
    warn_of_load(&files->new, warnings);
    if (files->lacks_floor)
        g_string_append(warnings,
                        "warning: where a floor row is lacking, drift is not corrected\n");

    guint extra = 0;
    for (guint i = 0; i < files->new.figures->len; i++) {
        const struct measurement *row = files->new.figures->pdata[i];
        g_autofree char *setting = SETTING_OF(row);
        const char *loop = counterpart(&files->new, &files->base, row->loop);
        extra += figure_in(&files->base, loop, setting, row->metric) == NULL;
    }
    if (extra > 0)
        g_string_append_printf(warnings, "warning: the base lacks %u of the new file's figures\n",
                               extra);
}

void gate_files(const struct results *base, const struct results *new,
                const struct gate_policy *policy, GPtrArray *into, GString *warnings)
{
    struct file_comparison files = {side_of("base", base), side_of("new", new), policy,
                                    .rows = into};
    g_autofree char *base_load = machine_warning(base), *new_load = machine_warning(new);
    files.is_disturbed = base_load != NULL || new_load != NULL;
    files.alpha = GATE_ALPHA / MAX(files.base.figures->len, 1);
    for (guint i = 0; i < files.base.figures->len; i++)
        compare_figure(&files, files.base.figures->pdata[i]);
    compare_lacks(&files, &files.base);
    compare_lacks(&files, &files.new);
    add_warnings(&files, warnings);
    side_clear(&files.base);
    side_clear(&files.new);
}

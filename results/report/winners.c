/* Who wins and who loses, as both pages sum it up. */
#include <math.h>

#include "results/report/page.h"

enum {
    FEW_WORKLOADS = 8
};

static char *comparisons_headline(const GPtrArray *comparisons)
{
    static const enum change order[] = {CHANGE_SLOWER, CHANGE_MISSING, CHANGE_FASTER, CHANGE_SAME,
                                        CHANGE_INCONCLUSIVE};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u comparison%s", comparisons->len, plural(comparisons->len));
    const char *separator = ": ";
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        unsigned count = 0;
        for (guint j = 0; j < comparisons->len; j++)
            count += ((struct comparison *)comparisons->pdata[j])->verdict == order[i];
        if (count == 0)
            continue;
        g_string_append_printf(text, "%s%u %s", separator, count, change_names[order[i]]);
        separator = ", ";
    }
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static bool is_same_library(const struct results *results, const struct measurement *a,
                            const struct measurement *b)
{
    return g_str_equal(results_loop(results, a->loop)->name, results_loop(results, b->loop)->name);
}

/* Two builds of one library that tie for the lead must not cost that library its win. */
static struct standing library_standing(const struct results *results,
                                        const struct ranking *ranking)
{
    const struct standing standing = standing_of(results, ranking);
    for (guint i = 0; standing.is_tie && i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (is_ranked(results, row) && row->low <= standing.best->high &&
            !is_same_library(results, row, standing.best))
            return (struct standing){standing.best, row, true};
    }
    for (guint i = 0; standing.is_tie && i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (is_ranked(results, row) && !is_same_library(results, row, standing.best))
            return (struct standing){standing.best, row, false};
    }
    return standing;
}

static bool has_winner(struct standing standing)
{
    return standing.next != NULL && !standing.is_tie;
}

/* The library, unless it won against another build of itself. */
static const char *winner_of(const struct results *results, const struct ranking *ranking)
{
    const struct standing standing = library_standing(results, ranking);
    if (!has_winner(standing))
        return NULL;
    return is_same_library(results, standing.best, standing.next)
               ? standing.best->loop
               : results_loop(results, standing.best->loop)->name;
}

static unsigned wins_of(const GPtrArray *winners, const char *winner)
{
    unsigned wins = 0;
    for (guint i = 0; i < winners->len; i++)
        wins += g_str_equal(winners->pdata[i], winner);
    return wins;
}

static const char *most_frequent(const GPtrArray *winners)
{
    const char *most = winners->pdata[0];
    for (guint i = 1; i < winners->len; i++)
        most =
            wins_of(winners, winners->pdata[i]) > wins_of(winners, most) ? winners->pdata[i] : most;
    return most;
}

char *speed_headline(const struct page *page)
{
    const struct results *results = page->results;
    if (results->comparisons->len > 0)
        return comparisons_headline(results->comparisons);
    g_autoptr(GPtrArray) winners = g_ptr_array_new();
    unsigned ties = 0;
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct ranking *ranking = ((struct sweep *)page->sweeps->pdata[i])->headline;
        const char *winner = winner_of(results, ranking);
        ties += library_standing(results, ranking).is_tie;
        if (winner != NULL)
            g_ptr_array_add(winners, (char *)winner);
    }
    const unsigned unranked = page->sweeps->len - ties - winners->len;

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u workload%s", page->sweeps->len, plural(page->sweeps->len));
    const char *separator = ": ";
    for (; winners->len > 0; separator = ", ") {
        const char *winner = most_frequent(winners);
        unsigned wins = 0;
        for (guint at; g_ptr_array_find_with_equal_func(winners, winner, g_str_equal, &at); wins++)
            g_ptr_array_remove_index(winners, at);
        g_string_append_printf(text, "%s%s%s at %u", separator, winner,
                               *separator == ':' ? " is best" : "", wins);
    }
    separator = *separator == ':' ? separator : "; ";
    if (ties > 0)
        g_string_append_printf(text, "%s%u %s", separator, ties,
                               ties == 1 ? "is a tie" : "are ties");
    if (unranked > 0)
        g_string_append_printf(text, "%s%u %s no ranking", ties > 0 ? ", " : separator, unranked,
                               unranked == 1 ? "has" : "have");
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static char *interval_phrase(struct ratio ratio, const struct ranking *ranking)
{
    g_autofree char *low = figure_phrase(ratio.low);
    g_autofree char *high = figure_phrase(ratio.high);
    return g_strdup_printf("%s to %s, on %s", low, high, ranking_first(ranking)->metric);
}

static void add_winner(struct table table, const struct results *results,
                       const struct ranking *ranking)
{
    const struct standing standing = library_standing(results, ranking);
    if (standing.next == NULL) {
        table_add(table, "no ranking")->style = "faint";
        table_take(table, NULL);
        return;
    }
    if (standing.is_tie)
        table_add(table, "tie")->note = leaders_phrase(results, ranking);
    else
        table_take(table, leaders_phrase(results, ranking))->style = "winner";
    const struct ratio lead = ratio_of(standing.next, standing.best);
    if (isnan(lead.value)) {
        table_take(table, NULL);
        return;
    }
    g_autofree char *times = figure_phrase(lead.value);
    struct cell *cell =
        table_add(table, "%s%s%s× over %s", standing.is_tie ? standing.best->loop : "",
                  standing.is_tie ? " " : "", times, standing.next->loop);
    cell->note = interval_phrase(lead, ranking);
    cell->style = standing.is_tie ? "faint" : NULL;
}

struct table winners_table(const struct page *page, bool foremost)
{
    struct table table = TABLE("Workload", "Best", "Lead");
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        if (foremost != (page->sweeps->len <= FEW_WORKLOADS || sweep_is_main(sweep) ||
                         winner_of(page->results, sweep->headline) != NULL))
            continue;
        struct cell *name = table_add(table, "%s", sweep->name);
        name->note = size_phrase(sweep, sweep->headline);
        name->link = g_strdup_printf("workload-%u", i + 1);
        add_winner(table, page->results, sweep->headline);
    }
    return table;
}

/* How one loop fares over the workloads. */
struct places {
    unsigned best, tied, behind;
    const struct sweep *worst; /* where it is furthest behind, or NULL */
    const char *leader;        /* there */
    struct ratio lag;
};

static struct places places_of(const struct page *page, const char *loop)
{
    struct places places = {0};
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        const struct standing standing = library_standing(page->results, sweep->headline);
        const struct measurement *row =
            ranking_find(sweep->headline, loop, ranking_first(sweep->headline)->metric);
        if (standing.next == NULL || row == NULL || !is_ranked(page->results, row))
            continue;
        if (row->low <= standing.best->high) {
            *(standing.is_tie ? &places.tied : &places.best) += 1;
            continue;
        }
        places.behind++;
        const struct ratio lag = ratio_of(row, standing.best);
        if (lag.value > places.lag.value) {
            places.worst = sweep;
            places.leader = standing.best->loop;
            places.lag = lag;
        }
    }
    return places;
}

struct table places_table(const struct page *page)
{
    struct table table = TABLE("Loop", ">Best", ">Tied", ">Behind", ">Unranked", "Furthest behind");
    for (guint i = 0; page->sweeps->len > 1 && i < page->results->loops->len; i++) {
        const struct loop_info *loop = page->results->loops->pdata[i];
        const struct places places = places_of(page, loop->loop);
        const unsigned ranked = places.best + places.tied + places.behind;
        if (results_loop(page->results, loop->loop) != loop || ranked == 0)
            continue;
        table_add(table, "%s", loop->loop);
        table_add(table, "%u", places.best);
        table_add(table, "%u", places.tied);
        table_add(table, "%u", places.behind);
        table_add(table, "%u", page->sweeps->len - ranked);
        if (places.worst == NULL) {
            table_take(table, NULL);
            continue;
        }
        g_autofree char *lag = figure_phrase(places.lag.value);
        table_add(table, "%s: %s× %s", places.worst->name, lag, places.leader)->note =
            interval_phrase(places.lag, places.worst->headline);
    }
    return table;
}

struct table comparisons_table(const struct results *results)
{
    struct table table = TABLE("Workload", "Loop", "Against its base");
    for (guint i = 0; i < results->comparisons->len; i++) {
        const struct comparison *row = results->comparisons->pdata[i];
        table_take(table, SETTING_OF(row));
        table_add(table, "%s", row->loop);
        table_take(table, comparison_sentence(row))->style =
            row->verdict == CHANGE_SLOWER || row->verdict == CHANGE_MISSING ? "alarm" : NULL;
    }
    return table;
}

/* The charts that have a row for each loop or workload. */
#include <math.h>
#include <string.h>

#include "results/report/charts.h"
#include "results/report/text.h"

enum {
    ROW = 24, /* pixels */
    RACE_ORDERS = 4,
};

#define PALE 0x78000000U /* the transparency of a layered bar */

static void begin_rows(struct plot *plot, double rows)
{
    plot_printf(plot, "set yrange [%g:-0.6]\nset ytics scale 0 ()\nset grid xtics lt 99\n",
                rows - 0.4);
}

#define BARS                                                                                       \
    "plot data using 2:1:(0):2:($1-0.36):($1+0.36):3 with boxxyerror fs solid noborder "           \
    "lc rgb variable"

static double or_median(const struct measurement *row, double bound)
{
    return plot_can_draw(bound) ? bound : row->median;
}

/* The least of 1, 2 and 5 times a power of ten that is no less. */
static double round_step(double step)
{
    const double power = pow(10, floor(log10(step)));
    return power * (step <= power ? 1 : step <= 2 * power ? 2 : step <= 5 * power ? 5 : 10);
}

/* Rows that have no bar still have their name, and the reason. */
static void add_text_row(struct plot *plot, guint position, const char *name, const char *text)
{
    plot_tic(plot, 'y', position, name, PLOT_NAME_LENGTH);
    plot_label(plot, 0, position, text, G_MAXLONG, "offset 0.6,0");
}

static void add_bar(struct plot *plot, const struct results *results, const struct measurement *row,
                    guint position, double edge)
{
    g_autofree char *label = row_label(row);
    g_autofree char *figure = figure_phrase(row->median);
    if (!plot_can_draw(row->median)) {
        add_text_row(plot, position, label, figure);
        return;
    }
    const double high = or_median(row, row->high);
    plot_tic(plot, 'y', position, label, PLOT_NAME_LENGTH);
    plot_label(plot, fmin(high, edge), position, figure, PLOT_NAME_LENGTH,
               high > edge ? "offset 0.6,0.4" : "offset 0.6,0");
    plot_comment(plot, label);
    g_string_append_printf(plot->data, "%u %.12g %u %.12g %.12g\n", position, row->median,
                           look_of(results, row->loop).colour |
                               (row->support == SUPPORT_NATIVE ? 0 : PALE),
                           or_median(row, row->low), high);
}

static unsigned room_for_names(const struct ranking *ranking)
{
    unsigned room = 0;
    for (guint i = 0; i < ranking->rows->len; i++) {
        g_autofree char *label = row_label(ranking->rows->pdata[i]);
        room = MAX(room, plot_room_for(label));
    }
    for (guint i = 0; i < ranking->lacks->len; i++)
        room = MAX(room, plot_room_for(((struct unmeasured *)ranking->lacks->pdata[i])->loop));
    return room;
}

struct plot *chart_bars(const struct results *results, const struct sweep *sweep,
                        const struct ranking *ranking)
{
    double least = 0, most = 0, tallest = -INFINITY;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (!plot_can_draw(row->median))
            continue;
        least = fmin(least, or_median(row, row->low));
        most = fmax(most, or_median(row, row->high));
        tallest = fmax(tallest, row->median);
    }
    if (isinf(tallest))
        return NULL;
    /* One very wide interval must not flatten every bar, so it runs off the edge. */
    const double edge = tallest > 0 ? fmin(most, 3 * tallest) : 1;
    const guint rows = ranking->rows->len + ranking->lacks->len;
    g_autofree char *setting = setting_phrase(sweep, ranking);
    g_autofree char *metric = metric_label(ranking_first(ranking));
    struct plot *plot = plot_new(g_strdup_printf("bars-%s", sweep->name),
                                 g_strdup_printf("%s (%s)", sweep->name, setting),
                                 (struct plot_area){ROW * rows + 6, room_for_names(ranking)}, NULL);
    begin_rows(plot, rows);
    plot_printf(plot, "set xrange [%.12g:%.12g]\nset xtics %.12g\nset format x \"%%.10g\"\n", least,
                edge * 1.25, round_step((edge * 1.25 - least) / 4));
    plot_axis_label(plot, 'x', "%s, %s (less is better)", metric, ranking_first(ranking)->unit);
    plot_comment(plot, "row, median, colour, low, high");
    for (guint i = 0; i < ranking->rows->len; i++)
        add_bar(plot, results, ranking->rows->pdata[i], i, edge);
    for (guint i = 0; i < ranking->lacks->len; i++) {
        const struct unmeasured *lack = ranking->lacks->pdata[i];
        g_autofree char *reason = g_strconcat("no figure: ", verdict_names[lack->verdict], NULL);
        add_text_row(plot, ranking->rows->len + i, lack->loop, reason);
    }
    plot_printf(plot, BARS ", \\\n     data using 2:1:4:5 with xerrorbars pt -1 lc \"black\"\n");
    return plot;
}

/* ---- The overview ---- */

/* NULL if the workload has no ranking, or its ratios mean nothing. */
static const struct measurement *best_of(const struct results *results, const struct sweep *sweep)
{
    const struct standing standing = standing_of(results, sweep->headline, NULL);
    return standing.rival != NULL && has_ratios(standing.best) && standing.best->median > 0
               ? standing.best
               : NULL;
}

static bool is_shown(const struct results *results, const struct measurement *row,
                     const struct measurement *best)
{
    if (row == NULL || !is_ranked(results, row) ||
        results_loop(results, row->loop)->plain_of != NULL)
        return false;
    const struct estimate ratio = ratio_of(row, best);
    return ratio.low > 0 && plot_can_draw(ratio.high);
}

/* Each loop keeps its own height within a row, so that equal figures do not hide each other. */
static void add_overview_loop(struct plot *plot, const struct results *results,
                              const GPtrArray *shown, const GArray *key, guint index)
{
    const struct key_entry *entry = &g_array_index(key, struct key_entry, index);
    plot_comment(plot, entry->loop);
    for (guint i = 0; i < shown->len; i++) {
        const struct sweep *sweep = shown->pdata[i];
        const struct measurement *best = best_of(results, sweep);
        const struct measurement *row = ranking_find(sweep->headline, entry->loop, best->metric);
        if (!is_shown(results, row, best))
            continue;
        const struct estimate ratio = ratio_of(row, best);
        g_string_append_printf(plot->data, "%.3f %.6g %.6g %.6g\n",
                               i + 0.76 * ((index + 0.5) / key->len - 0.5), ratio.value, ratio.low,
                               ratio.high);
    }
    g_string_append(plot->data, "\n\n");
    plot_printf(plot,
                "%s data index %u using 2:1:3:4 with xerrorbars pt %u ps 0.7 lc rgb \"#%06X\"",
                index == 0 ? "plot" : ", \\\n    ", index, entry->look.point, entry->look.colour);
}

struct plot *chart_overview(const struct results *results, const GPtrArray *sweeps)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GArray) key = g_array_new(FALSE, FALSE, sizeof(struct key_entry));
    unsigned left = 0;
    double most = 1.5;
    for (guint i = 0; i < sweeps->len; i++) {
        struct sweep *sweep = sweeps->pdata[i];
        const struct measurement *best = best_of(results, sweep);
        if (best == NULL)
            continue;
        g_ptr_array_add(shown, sweep);
        left = MAX(left, plot_room_for(sweep->name));
        for (guint j = 0; j < sweep->headline->all->len; j++) {
            const struct measurement *row = sweep->headline->all->pdata[j];
            if (strcmp(row->metric, best->metric) != 0 || !is_shown(results, row, best))
                continue;
            key_add(key, results, row->loop, false);
            most = fmax(most, ratio_of(row, best).value);
        }
    }
    if (shown->len < 2)
        return NULL;

    struct plot *plot =
        plot_new(g_strdup("overview"), g_strdup("Each loop against the best, with 95% intervals"),
                 (struct plot_area){MAX(ROW, 4 * key->len + 4) * shown->len, left}, key);
    begin_rows(plot, shown->len);
    plot_log_axis(plot, 'x', 0.9, most * 1.1);
    plot_axis_label(plot, 'x', "times the best loop's cost (less is better)");
    plot_printf(plot, "set errorbars 0\n");
    for (guint i = 0; i < shown->len; i++) {
        plot_tic(plot, 'y', i, ((struct sweep *)shown->pdata[i])->name, PLOT_NAME_LENGTH);
        if (i % 2 == 0)
            plot_printf(plot,
                        "set object rect from graph 0, first %g to graph 1, first %g back "
                        "fc \"#808080\" fs transparent solid 0.1 noborder\n",
                        i - 0.5, i + 0.5);
    }
    plot_comment(plot, "row, ratio, low, high");
    for (guint i = 0; i < key->len; i++)
        add_overview_loop(plot, results, shown, key, i);
    plot_printf(plot, "\n");
    return plot;
}

/* ---- Races ---- */

/* In how many runs the order came, or any order if it is NULL. */
static double runs_with(const struct case_result *cell, const char *order)
{
    double runs = 0;
    for (guint i = 0; cell != NULL && i < cell->outcomes->len; i++) {
        const struct outcome *outcome = cell->outcomes->pdata[i];
        runs += order == NULL || strcmp(outcome->order, order) == 0 ? (double)outcome->count : 0;
    }
    return runs;
}

static void add_order(GPtrArray *orders, char *order)
{
    if (orders->len < RACE_ORDERS &&
        !g_ptr_array_find_with_equal_func(orders, order, g_str_equal, NULL))
        g_ptr_array_add(orders, order);
}

/* Each loop's most frequent order first, then its second, and at last those that never came. */
static GPtrArray *orders_of(const struct case_row *row, const GPtrArray *cells)
{
    GPtrArray *orders = g_ptr_array_new();
    for (guint place = 0; place < RACE_ORDERS; place++)
        for (guint i = 0; i < cells->len; i++) {
            const GPtrArray *outcomes = ((struct case_result *)cells->pdata[i])->outcomes;
            if (place < outcomes->len)
                add_order(orders, ((struct outcome *)outcomes->pdata[place])->order);
        }
    for (guint i = 0; i < row->first->expected->len; i++)
        add_order(orders, row->first->expected->pdata[i]);
    return orders;
}

static void add_race_bars(struct plot *plot, const struct results *results, const GPtrArray *cells,
                          const char *order, guint top)
{
    g_autofree char *phrase = order_phrase(order);
    g_autofree char *heading = g_strconcat("order: ", phrase, NULL);
    plot_label(plot, 1, top + 0.1, heading, 32, "font \",13\"");
    plot_comment(plot, heading);
    for (guint i = 0; i < cells->len; i++) {
        const struct case_result *cell = cells->pdata[i];
        const double runs = runs_with(cell, order), all = runs_with(cell, NULL);
        const bool layered = cell->support == SUPPORT_LAYERED;
        g_autofree char *label = g_strconcat(cell->loop, layered ? " (layered)" : "", NULL);
        g_autofree char *figure = g_strdup_printf("%.0f of %.0f", runs, all);
        plot_tic(plot, 'y', top + 1 + i, label, PLOT_NAME_LENGTH);
        plot_label(plot, 100 * runs / all, top + 1 + i, figure, PLOT_NAME_LENGTH, "offset 0.6,0");
        g_string_append_printf(plot->data, "%u %.6g %u\n", top + 1 + i, 100 * runs / all,
                               look_of(results, cell->loop).colour | (layered ? PALE : 0));
    }
}

struct plot *chart_race(const struct results *results, const struct matrix *matrix,
                        const struct case_row *row)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    unsigned left = 0;
    for (guint i = 0; i < matrix->loops->len; i++) {
        if (runs_with(row->cells[i], NULL) < 2)
            continue;
        g_autofree char *label = g_strconcat(row->cells[i]->loop, " (layered)", NULL);
        left = MAX(left, plot_room_for(label));
        g_ptr_array_add(cells, (void *)row->cells[i]);
    }
    g_autoptr(GPtrArray) orders = orders_of(row, cells);
    if (cells->len == 0 || orders->len < 2)
        return NULL;

    const guint rows = orders->len * (cells->len + 1);
    struct plot *plot = plot_new(g_strdup_printf("race-%s", row->first->name),
                                 g_strdup_printf("%s: how often each order came", row->first->name),
                                 (struct plot_area){18 * rows, left}, NULL);
    begin_rows(plot, rows);
    plot_printf(plot, "set xrange [0:125]\nset xtics 0, 25, 100\n");
    plot_axis_label(plot, 'x', "share of the runs, %% (no order is better)");
    plot_comment(plot, "row, percent, colour");
    for (guint i = 0; i < orders->len; i++)
        add_race_bars(plot, results, cells, orders->pdata[i], i * (cells->len + 1));
    plot_printf(plot, BARS "\n");
    return plot;
}

#include "results/report/charts.h"

#include <math.h>

#include "results/report/input.h"

enum {
    LOG_FROM = 12, /* a range this many times its least value gets a logarithmic axis */
    MOST_TICS = 8,
    DAY = 24 * 3600,
};

struct point {
    guint line;
    double x, y, low, high;
};

struct lines {
    const struct results *results;
    GArray *key, *points;
    double least_x, most_x, least_y, most_y;
};

static struct lines lines_new(const struct results *results)
{
    return (struct lines){results,
                          g_array_new(FALSE, FALSE, sizeof(struct key_entry)),
                          g_array_new(FALSE, FALSE, sizeof(struct point)),
                          INFINITY,
                          -INFINITY,
                          INFINITY,
                          -INFINITY};
}

static void lines_clear(struct lines *lines)
{
    g_array_unref(lines->key);
    g_array_unref(lines->points);
}

#define auto_lines __attribute__((cleanup(lines_clear))) struct lines

static void add_point(struct lines *lines, const char *loop, bool layered, struct point point)
{
    if (!plot_can_draw(point.y))
        return;
    point.line = key_add(lines->key, lines->results, loop, layered);
    point.low = plot_can_draw(point.low) ? point.low : point.y;
    point.high = plot_can_draw(point.high) ? point.high : point.y;
    g_array_append_val(lines->points, point);
    lines->least_x = fmin(lines->least_x, point.x);
    lines->most_x = fmax(lines->most_x, point.x);
    lines->least_y = fmin(lines->least_y, fmax(point.low, fmin(point.y, point.y / 2)));
    lines->most_y = fmax(lines->most_y, fmin(point.high, fabs(point.y) * 2));
}

static void add_measurement(struct lines *lines, double x, const struct measurement *row)
{
    add_point(lines, row->loop, row->support == SUPPORT_LAYERED,
              (struct point){0, x, row->median, row->low, row->high});
}

static bool has_a_line(const struct lines *lines)
{
    return lines->least_x < lines->most_x;
}

static struct plot *begin(const struct lines *lines, char *name, char *title, bool may_be_log)
{
    struct plot *plot = plot_new(name, title, lines->key);
    plot_printf(plot, "set grid ytics lt 99\nset format y \"%%.10g\"\n");
    if (may_be_log && lines->least_y > 0 && lines->most_y > LOG_FROM * lines->least_y)
        plot_log_axis(plot, 'y', lines->least_y, lines->most_y);
    else
        plot_printf(plot, "set yrange [%.12g:%.12g]\n", fmin(lines->least_y, 0),
                    lines->most_y > 0 ? lines->most_y * 1.06 : 1);
    return plot;
}

static struct plot *finish(struct plot *plot, const struct lines *lines, bool has_points)
{
    /* An error bar would hide its point under a white disc, and gnuplot 5.4 takes 0 for 1. */
    plot_printf(plot, "set pointintervalbox 1e-6\n");
    plot_comment(plot, "x, median, low, high");
    for (guint line = 0; line < lines->key->len; line++) {
        const struct key_entry *entry = &g_array_index(lines->key, struct key_entry, line);
        plot_comment(plot, entry->loop);
        for (guint i = 0; i < lines->points->len; i++) {
            const struct point *point = &g_array_index(lines->points, struct point, i);
            if (point->line == line)
                g_string_append_printf(plot->data, "%.12g %.12g %.12g %.12g\n", point->x, point->y,
                                       point->low, point->high);
        }
        g_string_append(plot->data, "\n\n");
        plot_printf(plot, "%s data index %u using 1:2 with ", line == 0 ? "plot" : ", \\\n    ",
                    line);
        if (has_points)
            plot_printf(plot, "linespoints pt %u ps 0.8", entry->look.point);
        else
            plot_printf(plot, "fsteps");
        plot_printf(plot, " lw 1.6 dt %d lc rgb \"#%06X\"", entry->layered ? 2 : entry->look.dashes,
                    entry->look.colour);
        if (has_points)
            plot_printf(plot,
                        ", \"\" index %u using 1:2:3:4 with yerrorbars pt -1 lc rgb \"#%06X\"",
                        line, entry->look.colour);
    }
    plot_printf(plot, "\n");
    return plot;
}

/* A size is drawn on a logarithmic axis. A parameter may be 0, so its values are evenly spaced. */
static void add_axis_tics(struct plot *plot, const struct lines *lines, const struct axis *axis)
{
    if (axis->parameter == NULL) {
        plot_log_axis(plot, 'x', lines->least_x, lines->most_x);
        return;
    }
    plot_printf(plot, "set xrange [-0.3:%g]\nset xtics ()\n", axis->rankings->len - 0.7);
    for (guint i = 0; i < axis->rankings->len; i += 1 + axis->rankings->len / MOST_TICS) {
        g_autofree char *value = axis_value_phrase(axis, axis->rankings->pdata[i]);
        plot_tic(plot, 'x', i, value, G_MAXLONG);
    }
}

static void label_cost_axis(struct plot *plot, const struct measurement *row)
{
    plot_axis_label(plot, 'y', "%s (less is better)", unit_label(row->unit));
}

struct plot *chart_axis(const struct results *results, const struct sweep *sweep,
                        const struct axis *axis)
{
    auto_lines lines = lines_new(results);
    for (guint i = 0; i < axis->rankings->len; i++) {
        const struct ranking *ranking = axis->rankings->pdata[i];
        const double x = axis->parameter != NULL ? i : (double)ranking_first(ranking)->size;
        for (guint j = 0; j < ranking->rows->len && (axis->parameter != NULL || x > 0); j++)
            add_measurement(&lines, x, ranking->rows->pdata[j]);
    }
    if (!has_a_line(&lines))
        return NULL;
    const struct measurement *first = ranking_first(sweep->headline);
    g_autofree char *name = axis_phrase(sweep, axis);
    struct plot *plot =
        begin(&lines, g_strdup_printf("%s-%s", axis->parameter ?: "sizes", sweep->name),
              g_strdup_printf("%s: %s\nby %s", sweep->name,
                              metric_label(first->workload, first->metric).text, name),
              true);
    add_axis_tics(plot, &lines, axis);
    plot_axis_label(plot, 'x', "%s", axis_name(sweep, axis));
    label_cost_axis(plot, first);
    return finish(plot, &lines, true);
}

struct plot *chart_curves(const struct results *results, const struct sweep *sweep,
                          const struct ranking *ranking)
{
    auto_lines lines = lines_new(results);
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        for (guint j = 0; j < row->curve->len; j++)
            add_point(&lines, row->loop, row->support == SUPPORT_LAYERED,
                      (struct point){0, 100.0 * (j + 1) / row->curve->len,
                                     g_array_index(row->curve, double, j), NAN, NAN});
    }
    if (!has_a_line(&lines))
        return NULL;
    g_autofree char *size = setting_phrase(sweep, ranking);
    struct plot *plot =
        begin(&lines, g_strdup_printf("curve-%s-%s", sweep->name, size),
              g_strdup_printf("%s: each time in one sample\nat %s", sweep->name, size), false);
    plot_printf(plot, "set xrange [0:100]\n");
    plot_axis_label(plot, 'x', "share of the operations, %%, the quickest first");
    plot_axis_label(plot, 'y', "µs (less is better)");
    return finish(plot, &lines, false);
}

static void add_dates(struct plot *plot, const struct lines *lines)
{
    const double span = lines->most_x - lines->least_x;
    plot_printf(plot, "set xrange [%.12g:%.12g]\nset xtics ()\n", lines->least_x - span / 10,
                lines->most_x + span / 10);
    double last = -INFINITY;
    for (guint i = 0; i < lines->points->len; i++) {
        const double time = g_array_index(lines->points, struct point, i).x;
        if (time - last < span / 3.5 || (time < lines->most_x && lines->most_x - time < span / 3.5))
            continue;
        g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)time);
        g_autofree char *text = g_date_time_format(date, span > 4 * DAY ? "%F" : "%m-%d %R");
        plot_tic(plot, 'x', time, text, G_MAXLONG);
        last = time;
    }
    plot_axis_label(plot, 'x', "date of the run, UTC");
}

struct plot *chart_trend(const struct results *results, const GArray *trend,
                         const struct sweep *sweep)
{
    const struct measurement *first = sweep != NULL ? ranking_first(sweep->headline) : NULL;
    g_autofree char *series = first != NULL ? trend_series(first) : NULL;
    auto_lines lines = lines_new(results);
    for (guint i = 0; i < trend->len; i++) {
        const struct trend_point *point = &g_array_index(trend, struct trend_point, i);
        if (g_strcmp0(point->series, series) == 0)
            add_point(
                &lines, point->loop, point->layered,
                (struct point){0, (double)point->time, point->value, point->low, point->high});
    }
    if (!has_a_line(&lines))
        return NULL;
    const char *name = sweep != NULL ? sweep->name : "cases";
    struct plot *plot = begin(&lines, g_strdup_printf("trend-%s", name),
                              g_strdup_printf("%s, by date", name), first != NULL);
    add_dates(plot, &lines);
    if (first != NULL)
        label_cost_axis(plot, first);
    else
        plot_axis_label(plot, 'y', "cases that pass (more is better)");
    return finish(plot, &lines, true);
}

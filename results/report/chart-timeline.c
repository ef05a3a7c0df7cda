/* Two loops' callbacks, one above the other, with a lane for each phase. Callbacks are spaced
 * evenly, since microseconds and milliseconds do not fit on one scale; their times stand below. */
#include <string.h>

#include "results/report/charts.h"
#include "results/report/text.h"

enum {
    COLUMNS = 5,
    LEAD = 2, /* callbacks shown before the first difference */
    LANE = 22,
    LEFT = 88,
    LONG_CHAIN = 8, /* alike callbacks in a row, from which on they share a box */
};

static const char *const lanes[] = {"script", "timers", "pending",    "poll",  "check",
                                    "close",  "ticks",  "microtasks", "other", "exit"};
enum {
    LANES = G_N_ELEMENTS(lanes)
};

struct callback {
    const struct step *step; /* NULL if it ran after the part of the history that was kept */
    const char *label;       /* the first thing that it logged, or else what it is */
    unsigned lane;
    unsigned count; /* of alike callbacks in a row, which share a box */
};

/* The callbacks that are drawn, and the lanes that they use. */
struct view {
    guint first, count, difference;
    bool are_aligned, differs;
    bool uses[LANES];
    unsigned lanes;
};

static unsigned lane_of(const char *phase)
{
    for (unsigned i = 0; i < LANES; i++)
        if (g_strcmp0(lanes[i], phase) == 0)
            return i;
    return LANES - 2;
}

static GArray *callbacks_of(const struct case_result *result)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct callback));
    bool wants_label = false;
    for (guint i = 0; result != NULL && i < result->history->len; i++) {
        const struct step *step = result->history->pdata[i];
        const bool is_exit = strcmp(step->event, "exit") == 0;
        if (is_exit || strcmp(step->event, "begin") == 0) {
            const unsigned lane = lane_of(is_exit ? "exit" : step->phase);
            const bool is_named = step->what != NULL && lane != lane_of("script");
            const struct callback callback = {step, is_named ? step->what : lanes[lane], lane, 1};
            g_array_append_val(all, callback);
            wants_label = true;
        } else if (wants_label && step->what != NULL && strcmp(step->event, "log") == 0) {
            g_array_index(all, struct callback, all->len - 1).label = step->what;
            wants_label = false;
        }
    }
    return all;
}

static const struct callback *callback_at(const GArray *all, guint index)
{
    return &g_array_index(all, struct callback, index);
}

static bool are_alike(const struct callback *a, const struct callback *b)
{
    return a->step != NULL && b->step != NULL && a->lane == b->lane &&
           a->step->line == b->step->line && strcmp(a->label, b->label) == 0;
}

static void merge_chains(GArray *all)
{
    for (guint first = 0; first < all->len; first++) {
        guint count = 1;
        while (first + count < all->len &&
               are_alike(callback_at(all, first), callback_at(all, first + count)))
            count++;
        if (count < LONG_CHAIN)
            continue;
        /* The first link keeps its own box, since it is often the one that schedules the victim. */
        g_array_index(all, struct callback, ++first).count = count - 1;
        g_array_remove_range(all, first + 1, count - 2);
    }
}

static const struct callback *find_victim(const GArray *all)
{
    for (guint i = 0; i < all->len; i++)
        if (strcmp(callback_at(all, i)->label, VICTIM_LABEL) == 0)
            return callback_at(all, i);
    return NULL;
}

/* The history of a starvation ends before its victim runs, but the output shows that it did. */
static void add_late_victim(GArray *own, const struct case_result *result, const GArray *reference)
{
    const struct outcome *outcome = result->outcomes->len > 0 ? result->outcomes->pdata[0] : NULL;
    if (outcome == NULL || strcmp(outcome->order, VICTIM_LABEL) != 0 || find_victim(own) != NULL)
        return;
    const struct callback *expected = find_victim(reference);
    const struct callback victim = {NULL, VICTIM_LABEL,
                                    expected != NULL ? expected->lane : lane_of("other"), 1};
    g_array_append_val(own, victim);
}

/* A long history is kept only around the event that broke a rule. */
static bool has_start(const GArray *all)
{
    return all->len == 0 || callback_at(all, 0)->lane == lane_of("script");
}

static struct view view_of(const GArray *reference, const GArray *own)
{
    struct view view = {0};
    const guint shortest = MIN(reference->len, own->len);
    view.are_aligned = has_start(reference) && has_start(own);
    while (view.difference < shortest &&
           are_alike(callback_at(reference, view.difference), callback_at(own, view.difference)))
        view.difference++;
    const guint longest = MAX(reference->len, own->len);
    view.count = MIN(longest, COLUMNS);
    view.differs = view.are_aligned && view.difference < shortest;
    if (view.differs && view.difference > LEAD)
        view.first = MIN(view.difference - LEAD, longest - view.count);
    for (guint i = view.first; i < view.first + view.count; i++) {
        if (i < reference->len)
            view.uses[callback_at(reference, i)->lane] = true;
        if (i < own->len)
            view.uses[callback_at(own, i)->lane] = true;
    }
    for (unsigned i = 0; i < LANES; i++)
        view.lanes += view.uses[i];
    return view;
}

/* The first loop that passed and claims `node`, or else the first that passed. */
static const struct case_result *reference_of(const struct matrix *matrix,
                                              const struct case_row *row)
{
    const struct case_result *reference = NULL;
    for (guint i = 0; i < matrix->loops->len; i++) {
        const struct case_result *result = row->cells[i];
        if (result == NULL || result->verdict != VERDICT_PASS || result->history->len == 0)
            continue;
        if (((struct loop_info *)matrix->loops->pdata[i])->profile == LC_PROFILE_NODE)
            return result;
        reference = reference != NULL ? reference : result;
    }
    return reference;
}

/* A heading, the lanes, and a row of times. */
static void add_panel(struct plot *plot, const struct results *results, const struct view *view,
                      const struct case_result *result, const GArray *callbacks, unsigned panel)
{
    unsigned row = panel * (view->lanes + 2), rows[LANES];
    g_autofree char *heading =
        g_strdup_printf("%s: %s%s", result->loop, verdict_names[result->verdict],
                        has_start(callbacks) ? "" : " (later in its run)");
    plot_label(plot, view->first + 0.5, row + 0.1, heading, 52, "font \",15\"");
    for (unsigned i = 0; i < LANES; i++) {
        rows[i] = row += view->uses[i];
        if (!view->uses[i])
            continue;
        plot_tic(plot, 'y', row, lanes[i], G_MAXLONG);
        plot_printf(plot,
                    "set arrow from graph 0, first %u to graph 1, first %u nohead back lt 99\n",
                    row, row);
    }
    plot_tic(plot, 'y', ++row, "at, ms", G_MAXLONG);

    const long length = (PLOT_WIDTH - LEFT) / (long)view->count / 8;
    plot_comment(plot, result->loop);
    for (guint i = view->first; i < MIN(view->first + view->count, callbacks->len); i++) {
        const struct callback *callback = callback_at(callbacks, i);
        const double ms = callback->step != NULL ? (double)callback->step->time / LC_MS : 0;
        g_autofree char *time = callback->step != NULL
                                    ? g_strdup_printf("%.*f", ms < 100 ? 3 : 1, ms)
                                    : g_strdup("later");
        g_autofree char *label = callback->count > 1 ? g_strdup_printf("%u more", callback->count)
                                                     : g_strdup(callback->label);
        plot_printf(plot,
                    "set object rect center %u, %u size 0.94, 0.86 fc \"#%06X\" "
                    "fs transparent solid 0.4 noborder\n",
                    i + 1, rows[callback->lane], look_of(results, result->loop).colour);
        plot_label(plot, i + 1, rows[callback->lane], label, length, "center font \",14\"");
        plot_label(plot, i + 1, row, time, length, "center font \",14\"");
        g_string_append_printf(plot->data, "%u %u %.6f\n", i + 1, rows[callback->lane], ms);
    }
}

struct plot *chart_timeline(const struct results *results, const struct matrix *matrix,
                            const struct case_row *row, const struct case_result *result)
{
    const struct case_result *reference = reference_of(matrix, row);
    g_autoptr(GArray) own = callbacks_of(result);
    g_autoptr(GArray) other = callbacks_of(reference);
    if (own->len == 0)
        return NULL;
    merge_chains(own);
    merge_chains(other);
    add_late_victim(own, result, other);
    const struct view view = view_of(other, own);
    const unsigned panels = other->len > 0 ? 2 : 1, rows = panels * (view.lanes + 2);

    struct plot *plot =
        plot_new(g_strdup_printf("timeline-%s-%s", result->name, result->loop),
                 g_strdup(result->name), (struct plot_area){LANE * rows, LEFT}, NULL);
    plot_printf(plot,
                "set border 1 lc \"#808080\"\nset xrange [%g:%g]\nset xtics 1\n"
                "set yrange [%g:-0.5]\nset ytics scale 0 ()\n",
                view.first + 0.5, view.first + view.count + 0.5, rows - 0.5);
    if (!view.are_aligned)
        plot_printf(plot, "unset xtics\n");
    plot_axis_label(plot, 'x', "callbacks, in order%s",
                    view.differs ? "; the first difference is shaded" : "");
    if (view.differs)
        plot_printf(plot,
                    "set object rect from %g, graph 0 to %g, graph 1 back fc \"#808080\" "
                    "fs transparent solid 0.15 noborder\n",
                    view.difference + 0.5, view.difference + 1.5);
    plot_comment(plot, "callback, row, ms");
    if (panels == 2)
        add_panel(plot, results, &view, reference, other, 0);
    add_panel(plot, results, &view, result, own, panels - 1);
    plot_printf(plot, "plot data using 1:2 with points pt -1\n");
    return plot;
}

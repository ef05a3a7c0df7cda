/* Measurements that may be compared, and how they rank. Strings are the caller's to free. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "results/format/results.h"

/* The row of bare system calls. It is shown beside the loops, and never ranked. */
#define FLOOR_NAME "floor"

/* The metrics that come from a workload's direct twin. */
#define METRIC_DIRECT "direct"
#define METRIC_ADAPTER_COST "adapter-cost"

#define METRIC_SYSCALLS "syscalls"

/* The measurements of one setting, on the metric that ranks it. */
struct ranking {
    char *setting;
    GPtrArray *rows; /* const struct measurement, the cheapest first */
    GPtrArray *all;  /* those of every metric */
};

/* A new array of struct ranking. */
GPtrArray *rankings_of(const struct results *results);

/* A NULL `loop` is any. NULL if there is no such measurement. */
const struct measurement *ranking_find(const struct ranking *ranking, const char *loop,
                                       const char *metric);

bool is_floor_row(const struct results *results, const struct measurement *row);

/* Native, not the floor, and with an interval. */
bool is_ranked(const struct results *results, const struct measurement *row);

/* The cheapest of the ranked rows, and the next that ties with it, or else the next. Without a
 * `next` there is no ranking. A loop wins only if its interval lies below all the others. */
struct standing {
    const struct measurement *best, *next;
    bool is_tie;
};

struct standing standing_of(const struct results *results, const struct ranking *ranking);

/* The best loop and those that tie with it. */
char *leaders_phrase(const struct results *results, const struct ranking *ranking);

/* Its interval runs between the far ends of the two. It is NAN if `under` may be zero. */
struct ratio {
    double value, low, high;
};

struct ratio ratio_of(const struct measurement *over, const struct measurement *under);

/* Who is fastest, or who ties. */
char *ranking_sentence(const struct results *results, const struct ranking *ranking);

/* The same loop and setting on another metric, or NULL. */
const struct measurement *measurement_on(const struct results *results,
                                         const struct measurement *row, const char *metric);

/* Every metric of the same loop and setting, in a new array. */
GPtrArray *measurements_beside(const struct results *results, const struct measurement *row);

/* Three significant digits, or all of those before the point. */
char *figure_phrase(double value);

/* Such as "623 (618 to 640)". */
char *estimate_phrase(const struct measurement *row);

/* The loop's name, marked if the row is layered. */
char *row_label(const struct measurement *row);

#endif

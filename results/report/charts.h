/* Each chart of the report. A function returns NULL where there is nothing to draw. */
#ifndef RESULTS_CHARTS_H
#define RESULTS_CHARTS_H

#include "results/report/matrix.h"
#include "results/report/plot.h"
#include "results/report/sweep.h"

/* Every workload that has a ranking, as ratios to its best loop. */
struct plot *chart_overview(const struct results *results, const GPtrArray *sweeps);

/* Medians, intervals and the floor. */
struct plot *chart_bars(const struct results *results, const struct sweep *sweep,
                        const struct ranking *ranking);

/* How often each order came, if the case ran several times and has several orders. */
struct plot *chart_race(const struct results *results, const struct matrix *matrix,
                        const struct case_row *row);

/* One metric against the size, or against a parameter. */
struct plot *chart_axis(const struct results *results, const struct sweep *sweep,
                        const struct axis *axis, const char *metric);

/* The metrics PREFIXp50, PREFIXp99 and so on, at the headline's size. */
struct plot *chart_percentiles(const struct results *results, const struct sweep *sweep,
                               const char *prefix);

/* The measurements' curves, such as the waves of a saturated pool. */
struct plot *chart_curves(const struct results *results, const struct sweep *sweep,
                          const struct ranking *ranking);

/* `trend` holds struct trend_point. With a NULL `sweep`, that of the cases that pass. */
struct plot *chart_trend(const struct results *results, const GArray *trend,
                         const struct sweep *sweep);

/* A result's callbacks by phase, below those of a loop that passed. */
struct plot *chart_timeline(const struct results *results, const struct matrix *matrix,
                            const struct case_row *row, const struct case_result *result);

#endif

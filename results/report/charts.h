/* Each chart of the report. A function returns NULL where there is nothing to draw. */
#ifndef RESULTS_CHARTS_H
#define RESULTS_CHARTS_H

#include "results/report/plot.h"
#include "results/report/sweep.h"

/* The ranking metric against the size, or against a parameter. */
struct plot *chart_axis(const struct results *results, const struct sweep *sweep,
                        const struct axis *axis);

/* The measurements' curves, such as the waves of a saturated pool. */
struct plot *chart_curves(const struct results *results, const struct sweep *sweep,
                          const struct ranking *ranking);

/* `trend` holds struct trend_point. With a NULL `sweep`, that of the cases that pass. */
struct plot *chart_trend(const struct results *results, const GArray *trend,
                         const struct sweep *sweep);

#endif

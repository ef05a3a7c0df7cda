/* Finding a loop's best way to do a workload. */
#include <float.h>
#include <math.h>

#include "bench/program/sample.h"

enum {
    PILOT_ROUNDS = 5
};

#define PILOT_DURATION (3 * LC_MS)

/* The cost of a way in which the loop did the work wrongly. It is taken only if no way is correct,
 * and so gives the series its verdict. A way that the loop lacks costs INFINITY. */
#define FAULTY_WAY ((double)FLT_MAX)

/* Lowers each way's cost to that of one more sample. */
static void try_ways(struct series *series, double *costs)
{
    const lb_workload *workload = series->setting.entry->workload;
    /* At its smallest, since the ways differ in what they call and not in how much. */
    struct series pilot = *series;
    pilot.pace.duration = MIN(pilot.pace.duration, PILOT_DURATION);
    pilot.setting.size = workload->size.min;
    for (pilot.way = 0; pilot.way < workload->ways && series->verdict == VERDICT_PASS;
         pilot.way++) {
        double *cost = &costs[pilot.way];
        if (*cost == FAULTY_WAY)
            continue;
        struct sample sample = sample_take(&pilot, 1, SAMPLE_TIME);
        if (sample.verdict == VERDICT_PASS)
            *cost = fmin(*cost, sample_figure(&sample, workload->metric));
        else if (sample.verdict == VERDICT_FAIL)
            *cost = FAULTY_WAY;
        else if (sample.verdict != VERDICT_UNSUPPORTED)
            series_fail(series, sample.verdict, g_steal_pointer(&sample.message));
        g_free(sample.message);
    }
}

/* A way that the partner alone gets wrong is taken, so that the change does not go unseen. */
static double cost_for_both(double own, double partners)
{
    return own < FAULTY_WAY && partners == FAULTY_WAY ? -1 : own + partners;
}

void series_pilot(struct series *series, struct series *partner)
{
    const unsigned ways = series->setting.entry->workload->ways;
    if (ways < 2)
        return;
    g_autofree double *own = g_new(double, 2 * (size_t)ways);
    double *others = own + ways;
    for (unsigned way = 0; way < ways; way++) {
        own[way] = INFINITY;
        others[way] = partner != NULL ? INFINITY : 0;
    }
    for (unsigned round = 0; round < PILOT_ROUNDS; round++) {
        try_ways(series, own);
        if (partner != NULL)
            try_ways(partner, others);
    }
    for (unsigned way = 0; way < ways; way++)
        if (cost_for_both(own[way], others[way]) <
            cost_for_both(own[series->way], others[series->way]))
            series->way = way;
    if (partner != NULL)
        partner->way = series->way;
}

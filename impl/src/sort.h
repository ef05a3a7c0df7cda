/* Sorting a list of timers by deadline. */
#ifndef PL_SORT_H
#define PL_SORT_H

#include "list.h"

static inline uint64_t deadline_of(const pl_link *link)
{
    return PL_OWNER(const pl_timer, link)->deadline;
}

/* A stable sort. Every deadline must be less than `start` + 2^`span_bits`, and it is fastest if few
 * are less than `start`. Returns the number of timers. */
size_t pl_sort_timers(pl_link *timers, uint64_t start, unsigned span_bits);

#endif

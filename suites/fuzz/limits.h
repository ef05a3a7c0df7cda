#ifndef FUZZ_LIMITS_H
#define FUZZ_LIMITS_H

#include "spec/lang/program.h"

/* What a loop can be asked to do. */
struct generator_limits {
    capabilities available;
    uint64_t min_delay;
    uint64_t max_timers; /* or 0 */
    unsigned features;
    bool is_simulated; /* a program that can run on that clock then asks for it */
    bool lacks[OP_COUNT];
};

#endif

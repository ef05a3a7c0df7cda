#ifndef FUZZ_GENERATE_H
#define FUZZ_GENERATE_H

#include "spec/lang/program.h"
#include "suites/fuzz/choices.h"

/* What a loop can be asked to do. */
struct generator_limits {
    capabilities available;
    uint64_t min_delay;
    uint64_t max_timers; /* or 0 */
    unsigned features;
    bool is_simulated; /* a program that can run on that clock then asks for it */
    bool lacks[OP_COUNT];
};

/* The source of a program that ends on any loop that keeps the `core` rules, and that stays within
 * the limits. The same arguments always give the same program. */
char *generate_from(struct choices *choices, const struct generator_limits *limits);
char *generate_program(uint32_t seed, uint32_t index, const struct generator_limits *limits);

#endif

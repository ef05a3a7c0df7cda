#ifndef FUZZ_GENERATE_H
#define FUZZ_GENERATE_H

#include "spec/lang/program.h"

/* What a loop can be asked to do. */
struct generator_limits {
    capabilities available;
    uint64_t min_delay;
    bool is_simulated; /* delays may then be of any length */
    bool lacks[OP_COUNT];
};

/* The source of a program that ends on any loop that keeps the `core` rules, and that stays within
 * the limits. The same three arguments always give the same program. */
char *generate_program(uint32_t seed, uint32_t index, const struct generator_limits *limits);

#endif

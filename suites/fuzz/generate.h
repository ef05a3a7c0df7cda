#ifndef FUZZ_GENERATE_H
#define FUZZ_GENERATE_H

#include "suites/fuzz/choices.h"
#include "suites/fuzz/limits.h"

/* The source of a program that ends on any loop that keeps the `core` rules, and that stays within
 * the limits. The same arguments always give the same program. */
char *generate_from(struct choices *choices, const struct generator_limits *limits);
char *generate_program(uint32_t seed, uint32_t index, const struct generator_limits *limits);

#endif

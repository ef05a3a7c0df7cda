#ifndef FUZZ_GENERATE_H
#define FUZZ_GENERATE_H

#include "spec/lang/program.h"

/* The source of a program that ends on any loop that keeps the `core` rules, and that uses only
 * those capabilities. The same three arguments always give the same program. */
char *generate_program(uint32_t seed, uint32_t index, capabilities available);

#endif

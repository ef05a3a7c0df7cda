#ifndef FUZZ_SHRINK_H
#define FUZZ_SHRINK_H

#include "spec/lang/program.h"

/* Whether a program, which is known to parse, still shows the fault. */
typedef bool shows_fn(const char *source, void *data);

/* The source of a program that shows it, and from which no one step of shrinking does. */
char *shrink(const char *source, shows_fn *shows, void *data);

/* Statements as they are written: a body of one label does not count. */
unsigned written_statements(const struct program *program);

#endif

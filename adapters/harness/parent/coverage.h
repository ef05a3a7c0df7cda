/* The blocks that many runs have reached, in libraries that were built for that. Any thread may
 * add to it. */
#ifndef PARENT_COVERAGE_H
#define PARENT_COVERAGE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "adapters/harness/common/blocks.h"

struct coverage;

struct coverage *coverage_new(void);
void coverage_free(struct coverage *coverage);

/* Returns how many of the blocks are new. */
unsigned coverage_add(struct coverage *coverage, const struct blocks *blocks);

unsigned coverage_count(struct coverage *coverage);

/* Writes an lcov tracefile, unless `path` is NULL, and tells `out` how much was reached. A line's
 * count is that of the runs that reached it, and each block is a branch of its line. It needs
 * binutils and elfutils. */
bool coverage_write(const struct coverage *coverage, const char *path, FILE *out, GError **error);

/* clang-format off */
#define COVERAGE_OPTION(path) \
    {"coverage", 0, 0, G_OPTION_ARG_FILENAME, &(path), \
     "Write an lcov tracefile of a library built with -fsanitize-coverage=trace-pc", "FILE"}
/* clang-format on */

#endif

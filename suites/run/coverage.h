/* The blocks that many runs have reached, in libraries that were built for that. Any thread may
 * add to it. */
#ifndef RUN_COVERAGE_H
#define RUN_COVERAGE_H

#include <glib.h>
#include <stdbool.h>

#include "adapters/harness/common/blocks.h"

struct coverage;

struct coverage *coverage_new(void);
void coverage_free(struct coverage *coverage);

/* Returns how many of the blocks are new. */
unsigned coverage_add(struct coverage *coverage, const struct blocks *blocks);

unsigned coverage_count(struct coverage *coverage);

/* An lcov tracefile, in a new string. A line's count is that of the runs that reached it, and each
 * block is a branch of its line. `total` gets the number of all blocks. It needs binutils. */
char *coverage_to_lcov(const struct coverage *coverage, unsigned *total, GError **error);

#endif

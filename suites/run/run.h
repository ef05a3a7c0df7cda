/* One run of one case on one loop, and its verdict. Any thread may call this. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "suites/run/setup.h"

/* The loop is judged by the profile in its description. */
struct run run_case(const struct test_case *test_case, const struct target *target,
                    const struct run_options *options);

/* Why the loop cannot run the case on any clock, in a new string; or NULL. */
char *run_why_unsupported(const struct test_case *test_case, const struct target *target);

/* The loop's support, less each capability whose simplest scenario turns out to be unsupported. For
 * example, immediates cannot be layered on a loop whose every turn may block. */
struct support_table run_find_support(const struct target *target);

#endif

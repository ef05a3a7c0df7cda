/* A case that stands for generated programs, the same ones each time. */
#ifndef FUZZ_SEARCH_H
#define FUZZ_SEARCH_H

#include "suites/fuzz/faults.h"

/* Makes `result` a pass, or the run of the first program that fails, shrunk. The project's known
 * deviations of the fuzzer are passed over, since each has a case of its own. */
void search_programs(struct run *result, run_fn *run_case, const struct run_setup *setup);

#endif

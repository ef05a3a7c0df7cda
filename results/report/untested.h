/* The rules that a loop claims and that a run did not test. A rule is tested if a case that names
 * it or breaks it was judged, which a case that is unsupported or could not be run was not. */
#ifndef RESULTS_UNTESTED_H
#define RESULTS_UNTESTED_H

#include "results/format/results.h"

/* The names of a loop's untested rules in a new string, or NULL. Those about which the run has no
 * case at all are for left_out_sentence, and such a partial run names only a few of the others. */
char *untested_names(const struct results *results, const struct loop_info *loop);

/* For a partial run, such as a shard, a new string that says what it left out. Otherwise NULL. */
char *left_out_sentence(const struct results *results);

#endif

/* Shrinking a program without running it. */
#ifndef FUZZ_PRUNE_H
#define FUZZ_PRUNE_H

#include "suites/check/check.h"

/*
 * Leaves out each statement without whose events the history still has a finding of this rule and
 * pattern, and returns the source of the rest. That is a guess at what the loop would do, so the
 * caller must run it. Returns NULL if the first finding of the history is another, or if the
 * history is too long for this to be quicker than runs.
 */
char *prune_by_history(const char *source, struct history history, struct facts facts,
                       const char *rule, const char *pattern);

#endif

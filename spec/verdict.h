/* How a verdict is decided: from how a run ended, and from what was found in it. No GLib here. */
#ifndef SPEC_VERDICT_H
#define SPEC_VERDICT_H

#include <stdbool.h>

/* How the child of one run, or of one sample, ended. */
enum ending {
    ENDING_COMPLETE,
    ENDING_UNSUPPORTED, /* the library cannot do what was asked */
    ENDING_FAILED,      /* the work could not be done, which is not the loop's fault */
    ENDING_REJECTED,    /* the adapter is not valid input */
    ENDING_WRONG,       /* the child saw the loop misbehave, and could not go on */
    ENDING_CRASHED,     /* it died, or exited before its record was complete */
    ENDING_TIMED_OUT,
    /* It timed out idle in its wait, in a case that declares that a legal loop may wait for ever.
     */
    ENDING_WAITING,
    ENDING_REPORTED, /* the loop reported a failure that had been injected, which ended the run */
};

/* The most serious finding of a run. */
enum severity {
    SEVERITY_NONE,
    SEVERITY_UNCLAIMED, /* a rule was broken that is not in the loop's profile */
    SEVERITY_CLAIMED,
};

/* From best to worst. */
enum verdict {
    VERDICT_PASS,
    VERDICT_DIFFERS,
    VERDICT_UNSUPPORTED,
    VERDICT_FAIL,
    VERDICT_TIMEOUT,
    VERDICT_CRASH,
    VERDICT_ERROR, /* the harness could not run it */
    VERDICT_COUNT
};

/* Indexed by verdict, and terminated by NULL. */
extern const char *const verdict_names[];

enum verdict verdict_of(enum ending ending, enum severity severity);

/* True for fail, timeout and crash. */
bool verdict_is_failure(enum verdict verdict);

#endif

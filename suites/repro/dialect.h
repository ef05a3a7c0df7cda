/*
 * How the statements of a scenario are written in C, on one API. In each text, these stand for:
 *
 *     @F   the callback                 @MS   the delay in milliseconds, such as 1.5
 *     @H   the handle that is acted on  @WHOLE_MS   the same, with its fraction cut off
 *     @STATUS   that of a child         @US, @NS    the delay in microseconds and nanoseconds
 */
#ifndef REPRO_DIALECT_H
#define REPRO_DIALECT_H

#include "spec/lang/statement.h"

enum {
    ACTIONS = OP_HANG_UP - OP_CLEAR + 1
};

#define ACTION(op) ((op)-OP_CLEAR)

/* One kind of handle. `start` is NULL if the API lacks the kind. In `helper`, @TRY begins each line
 * whose call returns 0 unless it reports an injected failure. */
struct dialect_handle {
    const char *helper;           /* definitions that `start` needs; kinds may share them */
    const char *start;            /* an expression that gives the handle */
    const char *type;             /* of that expression, up to the name of a variable */
    const char *parameters;       /* of the callback */
    const char *prologue;         /* the callback's first lines, or NULL */
    const char *actions[ACTIONS]; /* by ACTION(op); NULL if the API lacks one */
};

struct dialect {
    const char *library;     /* as its adapter names it; NULL for the adapter dialect */
    const char *preamble;    /* includes, and the variable that holds the loop */
    const char *loop_ms;     /* the body of a function that gives the loop's own time */
    const char *spin;        /* keeps the loop's thread for the delay */
    const char *update_time; /* makes the loop read its clock */
    const char *release_all; /* NULL if the API lacks it */
    const char *open, *run;
    const char *loop; /* the variable that `open` sets, to NULL if it fails */
    struct dialect_handle handles[SCHEDULING_OPS];
};

#endif

/*
 * The memory that a parent shares with one child. It outlives the child, however that ends. The
 * loop under test can scribble on it, so the parent trusts no length or index in it.
 */
#ifndef COMMON_RECORD_H
#define COMMON_RECORD_H

#include <stdalign.h>
#include <stdbool.h>

enum {
    RECORD_FD = 3, /* where the child finds it */
};

enum record_state {
    RECORD_OPEN,        /* the child did not get to say how it ended */
    RECORD_COMPLETE,    /* the only state that is a result */
    RECORD_UNSUPPORTED, /* the library cannot do what was asked */
    RECORD_FAILED,      /* the work could not be done */
    RECORD_REJECTED,    /* the adapter is not valid input */
    RECORD_WRONG,       /* the child saw the loop misbehave, and could not go on */
    RECORD_BROKEN,      /* the loop gave up, though it lacked nothing */
};

struct record {
    int parent;         /* 0 if a wrapper stands between the two */
    bool describe_only; /* the payload is a struct description, which the child fills in */
    enum record_state state;
    char message[1024];
    alignas(64) unsigned char payload[]; /* the request and its results: each program's own */
};

#endif

/*
 * What the child saw of the adapter during one run, apart from the history. It lives in the shared
 * record, so the parent can still read it after a crash or a hang. No GLib here.
 */
#ifndef SPEC_OBSERVATIONS_H
#define SPEC_OBSERVATIONS_H

#include "spec/capability.h"

enum {
    CALL_NAME_SIZE = 24,
    CALL_LOG_SIZE = 256,
};

/* The names of the entries that are not calls to the adapter. */
#define CALL_CALLBACK "callback"
#define CALL_WORK "work"
#define CALL_SLEEP "sleep"

/* A call to the adapter, or a callback from it. */
struct call {
    char name[CALL_NAME_SIZE]; /* a member of lc_adapter, or one of the names above; or empty */
    uint64_t time;
    uint64_t argument; /* a delay, a descriptor, a flag or a callback's events */
    uint64_t timeout;  /* of the wait in which the loop slept */
    uint32_t handle;   /* handles are numbered from 1, and 0 is none */
    int32_t result;
    uint8_t kind; /* the handle's enum capability */
    uint8_t depth;
    uint8_t returned;
};

#define OWED_NOTICE_MESSAGE                                                                        \
    "a stop answered LC_LATER or LC_TOO_LATE, but the notice that this promises never came"

struct observations {
    struct call current;      /* the innermost call or callback on the loop's thread */
    struct call other_thread; /* a call that another thread is in */
    capabilities layered;     /* what the layer did in place of the library */
    /* Stops that answered LC_LATER or LC_TOO_LATE, and whose notice has not come. */
    uint32_t owed_notices;

    /* The last calls, if they were asked for. Call N is at index N % CALL_LOG_SIZE. */
    uint64_t began;
    uint32_t call_count;
    struct call log[CALL_LOG_SIZE];
};

#endif

/*
 * Where the child was, apart from its history. It lives in the shared record, so the parent can
 * still read it after a crash or a hang. No GLib here.
 */
#ifndef SPEC_OBSERVATIONS_H
#define SPEC_OBSERVATIONS_H

#include "spec/kind.h"

enum {
    CALL_NAME_SIZE = 24
};

enum call_type {
    CALL_NONE,
    CALL_MEMBER,
    CALL_WAIT, /* `run` or `turn` */
    CALL_CALLBACK,
};

/* A call to the adapter, or a callback from it. */
struct call {
    char member[CALL_NAME_SIZE]; /* of lc_adapter; empty for a callback */
    uint32_t handle;             /* of a callback, as the history numbers it */
    uint8_t kind;                /* that handle's enum kind */
    uint8_t type;                /* an enum call_type */
};

struct observations {
    struct call current;      /* the innermost call or callback on the loop's thread */
    struct call other_thread; /* a call that another thread is in */
    capabilities layered;     /* what the layer did in place of the library */
    /* Stops that answered LC_LATER or LC_TOO_LATE, and whose notice has not come. */
    uint32_t owed_notices;
    _Atomic uint32_t event_count;
};

#endif

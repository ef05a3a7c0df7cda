/*
 * Handles that are told results: streams, listeners, write requests, signal watchers and children.
 * The layer never supplies these. It passes each call and notice on, and tracks what is awaited.
 */
#ifndef CHILD_NOTICE_H
#define CHILD_NOTICE_H

#include "adapters/harness/child/loop.h"

struct reporter;

/* Whatever the loop sends arrives as one of these, right or wrong: the case judges it. */
struct notice {
    lc_notice kind;
    int64_t result;
    const void *bytes; /* of an LC_READ with data; they last until the callback returns */
    bool is_expected;  /* the handle awaited it, or the library had said that it might still come */
    bool is_nested;    /* it came within another callback, or within a call to the adapter */
};

typedef void notice_fn(struct reporter *reporter, const struct notice *notice);

/* A set of notices. */
#define NOTICE(name) (1U << LC_##name)

/* It is never freed, so a late notice finds it intact. */
struct reporter {
    struct loop *loop;
    struct reporter *older; /* the one that was made before it */
    notice_fn *callback;    /* may be NULL */
    void *data;

    unsigned awaited;   /* while there is any, the handle keeps the loop alive */
    unsigned tolerated; /* these may follow a late stop */
    bool is_closed;     /* a stream has been closed, or a signal watcher stopped */
    int number;         /* a watcher's signal, or a child's process ID */

    struct reporter *stream;      /* of a write request */
    struct reporter *older_write; /* from a stream, this leads through all of its requests */

    alignas(max_align_t) lc_report_header header; /* the adapter's part of the handle follows */
};

/* Optional: sees each notice ahead of the handle's callback, on whichever thread it came. */
extern notice_fn *notice_observer;

/* ---- For stream.c and process.c ---- */

struct reporter *reporter_new(struct loop *loop, size_t native_size, notice_fn *callback,
                              void *data);

static inline void *reporter_native(struct reporter *reporter)
{
    return &reporter->header + 1;
}

/* Replaces the set of notices that the handle awaits. */
void reporter_await(struct reporter *reporter, unsigned notices);

/* These two enclose a call to the adapter, so that a notice within it is known to be nested. */
void reporter_enter(const char *member);
int reporter_leave(int result);
#define REPORTER_CALL(member, expression) (reporter_enter(member), reporter_leave(expression))

#endif

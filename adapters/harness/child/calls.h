/*
 * Every call to the adapter, and every callback from it, passes through here. A case's child
 * observes them, so that a crash or a hang can name the call that it happened in. A benchmark's
 * child does not, and pays one branch.
 */
#ifndef CHILD_CALLS_H
#define CHILD_CALLS_H

#include "spec/observations.h"

/* NULL unless calls_observe has been called. */
extern struct observations *observations;

/* Call this once, on the loop's thread. */
void calls_observe(struct observations *destination);

/* Unless it is NULL, this is called just before a call to the adapter, and before a job's work
 * returns to it. */
extern void (*calls_on_entering_library)(void);

/* These nest, on any thread. A member's name must outlive the call. */
void calls_push_member(const char *member, enum call_type type);
void calls_push_callback(enum kind kind, uint32_t handle);
void calls_pop(void);

static inline void call_enter(const char *member, enum call_type type)
{
    if (observations != NULL)
        calls_push_member(member, type);
}

static inline void callback_enter(enum kind kind, uint32_t handle)
{
    if (observations != NULL)
        calls_push_callback(kind, handle);
}

static inline int call_leave(int result)
{
    if (observations != NULL)
        calls_pop();
    return result;
}

/* Evaluates a call to the adapter: one that returns an int, one that returns nothing, and `run` or
 * `turn`. */
#define CALL(member, expression) (call_enter(member, CALL_MEMBER), call_leave(expression))
#define CALL_VOID(member, expression)                                                              \
    (call_enter(member, CALL_MEMBER), (expression), (void)call_leave(0))
#define CALL_WAITING(member, expression) (call_enter(member, CALL_WAIT), call_leave(expression))

/* Whether this thread is running the adapter's or the library's code, and not the harness's. */
bool calls_in_library(void);

bool calls_on_loop_thread(void);

/* Whether the loop's thread is in `run` or `turn`, and not in a callback. Any thread may ask. */
bool calls_loop_is_waiting(void);

/* How many callbacks have begun, on any thread. */
uint64_t calls_callback_count(void);
/* The same without prepare and check hooks, which run even when the loop has woken for nothing. */
uint64_t calls_progress_count(void);

/* Records that the layer has done something in place of the library. */
static inline void calls_note_layered(enum capability capability)
{
    if (observations != NULL)
        observations->layered |= (capabilities)1 << capability;
}

#endif

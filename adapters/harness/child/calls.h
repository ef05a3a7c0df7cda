/*
 * Every call to the adapter, and every callback from it, passes through here. A case's child
 * observes them, so that a crash or a hang can name the call that it happened in, and a probe has a
 * trace. A benchmark's child does not, and pays one branch.
 */
#ifndef CHILD_CALLS_H
#define CHILD_CALLS_H

#include "spec/observations.h"

struct handle;

/* NULL unless calls_observe has been called. */
extern struct observations *observations;

/* Call this once, on the loop's thread. */
void calls_observe(struct observations *destination, bool keeps_log);

/* These two nest, on any thread. `name` must outlive the call, and `handle` may be NULL. */
void calls_push(const char *name, const struct handle *handle, uint64_t argument);
void calls_pop(int result);

static inline void call_enter(const char *name, const struct handle *handle, uint64_t argument)
{
    if (observations != NULL)
        calls_push(name, handle, argument);
}

static inline int call_leave(int result)
{
    if (observations != NULL)
        calls_pop(result);
    return result;
}

/* Evaluates a call to the adapter that returns an int, or nothing. */
#define CALL(name, handle, argument, expression)                                                   \
    (call_enter(name, handle, argument), call_leave(expression))
#define CALL_VOID(name, handle, argument, expression)                                              \
    (call_enter(name, handle, argument), (expression), (void)call_leave(0))

/* Whether this thread is running the adapter's or the library's code, and not the harness's. */
bool calls_in_library(void);

bool calls_on_loop_thread(void);

/* Adds a sleep of the loop to the log. Any thread may call this while the loop waits. */
void calls_log_sleep(uint64_t duration, uint64_t timeout);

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

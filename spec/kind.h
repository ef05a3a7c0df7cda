/* The kinds of handle, as the language, the layer and the checker all know them. No GLib here. */
#ifndef SPEC_KIND_H
#define SPEC_KIND_H

#include "spec/capability.h"

/* A row has the kind, its name, the capability that it needs, and where Node calls it back. */
#define KINDS(X)                                                                                   \
    X(SCRIPT, "script", TIMEOUT, "script")                                                         \
    X(TICK, "tick", TICK, "ticks")                                                                 \
    X(MICROTASK, "microtask", MICROTASK, "microtasks")                                             \
    X(TIMEOUT, "timeout", TIMEOUT, "timers")                                                       \
    X(INTERVAL, "interval", INTERVAL, "timers")                                                    \
    X(PENDING, "pending", PENDING, "pending")                                                      \
    X(IO, "io", IO, "poll") /* a watcher for one call, of a descriptor that is ready */            \
    X(JOB, "job", JOB, "poll")                                                                     \
    X(SLOW_JOB, "slow job", SLOW_JOB, "poll")                                                      \
    X(IMMEDIATE, "immediate", IMMEDIATE, "check")                                                  \
    X(CLOSE, "close", CLOSE, "close")                                                              \
    X(BEFORE_EXIT, "before-exit hook", BEFORE_EXIT, "exit")                                        \
    X(IDLE, "idle hook", IDLE, "idle")                                                             \
    X(PREPARE, "prepare hook", PREPARE, "prepare")                                                 \
    X(CHECK, "check hook", CHECK, "check")                                                         \
    X(WAKE, "wake-up", WAKE, "poll")                                                               \
    X(WATCHER, "watcher", IO, "poll")                                                              \
    X(STREAM, "stream", STREAM, "poll")                                                            \
    X(LISTENER, "listener", STREAM, "poll")                                                        \
    X(CONNECT, "connect", STREAM, "poll")                                                          \
    X(WRITE, "write", STREAM, "pending")                                                           \
    X(SHUTDOWN, "shutdown", SHUTDOWN, "pending")                                                   \
    X(SIGNAL, "signal watcher", SIGNAL, "poll")                                                    \
    X(CHILD, "child", CHILD, "poll")

#define KIND_ENUMERATOR(id, ...) KIND_##id,
enum kind {
    KINDS(KIND_ENUMERATOR) KIND_COUNT
};

/* A set of kinds. */
typedef uint32_t kind_set;
#define KIND(name) ((kind_set)1 << KIND_##name)

#define CHECKPOINT_KINDS (KIND(TICK) | KIND(MICROTASK))
#define TIMER_KINDS (KIND(TIMEOUT) | KIND(INTERVAL))
#define JOB_KINDS (KIND(JOB) | KIND(SLOW_JOB))
#define WATCHER_KINDS (KIND(IO) | KIND(WATCHER))
/* These never keep a loop alive, as an idle hook does. */
#define HOOK_KINDS (KIND(PREPARE) | KIND(CHECK) | KIND(BEFORE_EXIT))
#define SOCKET_KINDS (KIND(STREAM) | KIND(LISTENER))
#define REQUEST_KINDS (KIND(CONNECT) | KIND(WRITE) | KIND(SHUTDOWN))
/* These are called when something has happened outside the loop. */
#define INPUT_KINDS (KIND(WAKE) | KIND(WATCHER) | SOCKET_KINDS | KIND(SIGNAL) | KIND(CHILD))

static inline bool kind_in(enum kind kind, kind_set kinds)
{
    return (kinds >> kind & 1) != 0;
}

struct kind_info {
    const char *name;
    enum capability capability;
    const char *phase;
};

extern const struct kind_info kind_info[KIND_COUNT];

#endif

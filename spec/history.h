/* What happened in one run. Each event can be understood without the program. No GLib here. */
#ifndef SPEC_HISTORY_H
#define SPEC_HISTORY_H

#include <stddef.h>

#include "spec/kind.h"

/* A row has the event, its name in traces and for drivers, and the kinds of handle that it is of.
 * The script's handle stands in where an event concerns none. */
#define EVENT_TYPES(X)                                                                             \
    /* Not written yet: the history ends here. */                                                  \
    X(NONE, NULL, 0)                                                                               \
                                                                                                   \
    /* ---- What the program does to a handle ---- */                                              \
    /* Before the first start. For a timer, `value` is the loop's own time and `argument` the      \
     * delay. For other kinds, `value` is a handle that it belongs to or is connected to, and      \
     * `argument` is a write's size, a signal's number, a child's status, or else variant bits. */ \
    X(SCHEDULE, "schedule", ~KIND(SCRIPT))                                                         \
    /* Likewise, before a later start. */                                                          \
    X(START, "start", TIMER_KINDS | JOB_KINDS)                                                     \
    X(REFRESH, "refresh", TIMER_KINDS)                                                             \
    /* The library's call that started or refreshed a timer has returned. */                       \
    X(ARMED, "armed", TIMER_KINDS)                                                                 \
    /* The call that started it gave the last word itself. `argument` is the outcome. */           \
    X(ANSWERED, "answered", INPUT_KINDS | REQUEST_KINDS)                                           \
    /* These two come after the call, and `value` is its lc_answer. */                             \
    X(CLEAR, "clear", ~(KIND(SCRIPT) | CHECKPOINT_KINDS | REQUEST_KINDS | KIND(CHILD)))            \
    X(PAUSE, "pause", KIND(WATCHER) | KIND(STREAM))                                                \
    /* `argument` is what a watcher now waits for. */                                              \
    X(RESUME, "resume", KIND(WATCHER) | SOCKET_KINDS)                                              \
    X(REF, "ref", ~KIND(SCRIPT))                                                                   \
    X(UNREF, "unref", ~KIND(SCRIPT))                                                               \
    X(FREE, "free", ~KIND(SCRIPT))                                                                 \
    /* A stream has taken `value` bytes with no request. */                                        \
    X(TRY_WRITE, "try-write", KIND(STREAM))                                                        \
                                                                                                   \
    /* ---- What happens outside the loop ---- */                                                  \
    X(RELEASE, "release", JOB_KINDS)                                                               \
    /* Before `value` bytes, signals or wake-ups are sent, and `argument` descriptors. */          \
    X(SEND, "send", KIND(WAKE) | KIND(WATCHER) | KIND(STREAM) | KIND(SIGNAL))                      \
    /* Another thread has finished its send of `value`. */                                         \
    X(SENT, "sent", KIND(WAKE) | KIND(WATCHER) | KIND(STREAM) | KIND(SIGNAL))                      \
    /* `value` is an enum hang_up. */                                                              \
    X(HANG_UP, "hang-up", KIND(WATCHER) | KIND(STREAM) | KIND(CHILD))                              \
    /* The peer reads from now on. */                                                              \
    X(DRAIN, "peer-read", KIND(WATCHER) | KIND(STREAM))                                            \
    /* A peer has connected, or has failed with the errno in `value`. */                           \
    X(DIAL, "peer-connect", KIND(LISTENER))                                                        \
    /* Before the signal in `value` is sent. */                                                    \
    X(KILL, "kill", KIND(CHILD))                                                                   \
    /* All other threads and all children have come to rest. */                                    \
    X(SETTLED, "settle", KIND(SCRIPT))                                                             \
    /* `value` is an enum disturbance. */                                                          \
    X(DISTURB, "disturb", KIND(SCRIPT))                                                            \
                                                                                                   \
    /* ---- Callbacks ---- */                                                                      \
    /* `argument` is the outcome. For a timer `value` is the loop's own time, for a child its      \
     * status, and for an input how much it got. */                                                \
    X(BEGIN, "begin", ~(kind_set)0)                                                                \
    X(END, "end", ~KIND(SCRIPT))                                                                   \
    X(LOG, "log", ~(kind_set)0)                                                                    \
    /* `value` is the processor time, or for `on-time` the loop's promise. */                      \
    X(MEASURE, "measure", ~(kind_set)0)                                                            \
    /* The last notice of a handle that has been cleared. */                                       \
    X(CLOSED, "closed", SOCKET_KINDS | KIND(SIGNAL))                                               \
    /* A call of a watcher whose descriptor was not ready. */                                      \
    X(SPURIOUS, "spurious", KIND(WATCHER))                                                         \
    X(WORK_BEGIN, "work-begin", JOB_KINDS)                                                         \
    X(WORK_END, "work-end", JOB_KINDS)                                                             \
    X(WRONG_THREAD, "wrong-thread", ~(kind_set)0)                                                  \
                                                                                                   \
    /* ---- Loops and processes. The script runs whenever no loop does. ---- */                    \
    /* `value` is an enum run_mode. */                                                             \
    X(RUN, "run", KIND(SCRIPT))                                                                    \
    /* `value` is 1 if a turn has said that nothing is left. */                                    \
    X(RETURN, "return", KIND(SCRIPT))                                                              \
    X(STOP, "stop", KIND(SCRIPT))                                                                  \
    /* New handles, runs and stops are now of the loop whose number is `value`. */                 \
    X(SWITCH, NULL, KIND(SCRIPT))                                                                  \
    /* The program has ended. What follows is the closing of what it left. */                      \
    X(EXIT, "exit", KIND(SCRIPT))                                                                  \
    /* It calls exit(), whatever is left. */                                                       \
    X(QUIT, "quit", KIND(SCRIPT))                                                                  \
    /* The child could not go on after the event before this. */                                   \
    X(CUT, NULL, KIND(SCRIPT))                                                                     \
    /* The events from FORKED to JOIN are those of the new process, for which the old one waits.   \
     * The `value` of JOIN is its wait status. */                                                  \
    X(FORK, "fork", KIND(SCRIPT))                                                                  \
    X(FORKED, "forked", KIND(SCRIPT))                                                              \
    X(JOIN, "join", KIND(SCRIPT))                                                                  \
                                                                                                   \
    /* ---- What the harness has seen ---- */                                                      \
    /* `value` is an enum sighting. */                                                             \
    X(SEEN, NULL, ~(kind_set)0)                                                                    \
    /* The peer has read `value` right bytes, and `argument` is what else it got. */               \
    X(PEER_GOT, NULL, KIND(STREAM))                                                                \
    /* The library holds `value` bytes of heap, and `argument` handles are not yet freed. */       \
    X(HEAP, NULL, KIND(SCRIPT))                                                                    \
    /* The loop is destroyed, and has left `value` bytes of heap and `argument` descriptors. */    \
    X(RESIDUE, NULL, KIND(SCRIPT))                                                                 \
                                                                                                   \
    /* ---- From the waits of the loop ---- */                                                     \
    /* Before a sleep or a spin. `value` is the wait's timeout, or UINT64_MAX. */                  \
    X(WAIT, NULL, KIND(SCRIPT))                                                                    \
    /* The loop is about to sleep. `value` is for how long, or UINT64_MAX. `argument` is the set   \
     * of kinds that the library does not know to be ready, as the layer keeps them. */            \
    X(SLEEP, "sleep", KIND(SCRIPT))                                                                \
    /* The process is then suspended for `value` more. */                                          \
    X(SUSPEND, "pause", KIND(SCRIPT))                                                              \
    /* It has polled hundreds of times, with no sleep and no callback. */                          \
    X(SPIN, "spin", KIND(SCRIPT))

#define EVENT_ENUMERATOR(id, ...) EVENT_##id,
enum event_type {
    EVENT_TYPES(EVENT_ENUMERATOR) EVENT_TYPE_COUNT
};

struct event_info {
    const char *name; /* NULL for one that no trace shows */
    kind_set kinds;
};

extern const struct event_info event_info[EVENT_TYPE_COUNT];

/* Handle 0 is the script. The others count up from 1 as they are scheduled. */
struct event {
    uint64_t time; /* nanoseconds on the monotonic clock, from any epoch */
    uint64_t value, argument;
    uint32_t handle : 24;
    uint32_t kind : 8;
    uint32_t statement : 24; /* 0 in a probe */
    uint32_t type : 7;
    uint32_t is_from_thread : 1; /* and not from the loop's */
};

enum {
    EVENT_LIMIT = 1 << 24,
    FORK_LIMIT = 100,
    STATUS_KILLED = 256, /* a child's status is this plus the signal that ended it */
    STATUS_MISSING = 512 /* that of a child whose program does not exist */
};

/* As a delay: the library's own largest, which may be far more nanoseconds. */
#define LARGEST_DELAY UINT64_MAX

/* How a handle differs from the plain one of its kind. The low bits are the lc_event values that a
 * watcher waits for. */
enum variant {
    IS_HELD = 1 << 2,      /* a job whose work waits for its release */
    IS_TCP = 1 << 3,       /* what is sent to it may take a moment */
    IS_UNTRACKED = 1 << 4, /* the history does not show what is sent to it */
    IS_AWKWARD = 1 << 5,   /* a watcher of a regular file, or of a descriptor that has one */
    IS_FULL = 1 << 6,      /* a watcher that cannot write until its peer reads, or at all */
    IS_CONNECTING = 1 << 7,
    IS_UNREACHABLE = 1 << 8, /* nobody will answer its connect */
    IS_READING = 1 << 9,     /* a stream that reads at once, and is closed at its end */
    IS_PIPE = 1 << 10,       /* the writing end of one */
    IS_FILE = 1 << 11,       /* a watcher of a regular file, which is always ready */
    IS_REUSED = 1 << 12,     /* a watcher whose descriptor has the number of an earlier one's */
};

/* In the `argument` of a write that takes a descriptor along, and of a child that waits for the end
 * of its input. */
#define WITH_DESCRIPTOR (UINT64_C(1) << 32)
#define WAITS_FOR_INPUT (UINT64_C(1) << 33)
#define ECHOES (UINT64_C(1) << 34) /* such a child copies its input to its output */

/* What a callback is told. The low bits are those of lc_event. */
enum outcome_bit {
    GOT_SUCCESS = 1 << 7,
    GOT_ERROR = 1 << 8,
    GOT_DATA = 1 << 9,
    GOT_END = 1 << 10,
    GOT_DESCRIPTOR = 1 << 11,
    GOT_WRONG_BYTES = 1 << 12,
    GOT_CONNECT = 1 << 13,       /* the success or the error is that of the connect */
    GOT_ACCEPT_STOP = 1 << 14,   /* the listener now waits to be resumed */
    GOT_ONE_DIRECTION = 1 << 15, /* a watcher was not told of a direction that is ready */
};

/* In the `argument` of EVENT_PEER_GOT, the number of descriptors is shifted by this. */
enum {
    PEER_DESCRIPTORS_SHIFT = 32
};

enum hang_up {
    HANG_UP_CLOSE,
    HANG_UP_SHUTDOWN,
    HANG_UP_RESET,
};

enum run_mode {
    RUN_TO_THE_END,
    RUN_ONE_TURN,
    RUN_ONE_TURN_NOWAIT,
};

/* Something that a loop must put up with. What goes wrong afterwards is put down to it. */
enum disturbance {
    DISTURBANCE_WALL_CLOCK,
    DISTURBANCE_INTERRUPT,
    DISTURBANCE_CLOSED_DESCRIPTOR,
    DISTURBANCE_AWKWARD_DESCRIPTOR,
    DISTURBANCE_FORK,         /* as the process that has forked sees it */
    DISTURBANCE_BEING_FORKED, /* and as the new one does */
    DISTURBANCE_COUNT
};

/* What only the process itself can see. The event's `argument` is in parentheses. */
enum sighting {
    SEEN_READY,          /* a watcher's descriptor is ready while the loop sleeps (the events) */
    SEEN_FREED_MEMORY,   /* the memory of a handle was used after it was freed */
    SEEN_INPUT_TAKEN,    /* from the kernel, for a stream that was not reading (the bytes) */
    SEEN_ZOMBIE,         /* once every child had been reported */
    SEEN_CHILD_REAPED,   /* one that the loop was never told of */
    SEEN_SIGNAL_CAUGHT,  /* or ignored, with no watcher left (the signal) */
    SEEN_SIGNAL_BLOCKED, /* likewise */
    SEEN_NO_STDIO,       /* a child does not have the input and output that it was given */
    SEEN_STDIO_NONBLOCK, /* or those do not block */
    SEEN_CHILD_FILE,     /* a child has a descriptor of the loop (its number) */
    SEEN_CHILD_SIGNAL,   /* a child blocks or ignores a signal that the loop does (the signal) */
    SEEN_CHILD_MASK,     /* a child blocks a signal that the program does (the signal) */
    SEEN_CREATE_LEAK,    /* a `create` failed, and left descriptors open (how many) */
    SEEN_BUSY,           /* the loop used processor time while it had only to wait (how much) */
    SIGHTING_COUNT
};

static inline bool event_is_of_clock(const struct event *event)
{
    return event->type >= EVENT_WAIT && event->type <= EVENT_SPIN;
}

struct history {
    const struct event *events; /* the first is the script's EVENT_BEGIN */
    uint32_t length;
};

#endif

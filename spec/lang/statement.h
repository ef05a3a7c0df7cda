/* The statements, and one of them in a flat program as the parent hands it to a child. No GLib. */
#ifndef LANG_STATEMENT_H
#define LANG_STATEMENT_H

#include "spec/history.h"

enum argument {
    ARGUMENT_NONE,
    ARGUMENT_MS,
    ARGUMENT_COUNT,
    ARGUMENT_STATUS,
    ARGUMENT_SIZE,
    ARGUMENT_LABEL,
    ARGUMENT_DEF,
    ARGUMENT_CHOICE,
};

enum statement_trait {
    HAS_BODY = 1 << 0,     /* every statement that makes a handle has one too */
    IS_OPTIONAL = 1 << 1,  /* a driver must declare it */
    IN_THREADS = 1 << 2,   /* it may stand in the body of a `thread` */
    SCRIPT_ONLY = 1 << 3,  /* it may not stand in a callback or a `def` */
    IS_REAL_TIME = 1 << 4, /* it cannot run on the simulated clock */
    MEASURES = 1 << 5,
    IS_PEERS = 1 << 6, /* loopcheck does it for a driver */
};

/* A word that a statement takes, and the number that it stands for. A list ends with a null word.
 */
struct choice {
    const char *word;
    unsigned number;
};

enum channel {
    CHANNEL_UNIX,
    CHANNEL_TCP,
    CHANNEL_PIPE,
    CHANNEL_PASSING,
    CHANNEL_ABSTRACT,
    CHANNEL_FULL, /* a Unix socket that listens, with a full backlog */
};

/* A statement is written as [NAME =] KEYWORD [TARGET] [ARGUMENT] [BODY]. */
struct syntax {
    const char *keyword;
    enum argument argument;
    unsigned traits;
    enum kind makes;    /* KIND_SCRIPT if it makes no handle */
    kind_set acts_on;   /* what its target may be, or 0 if it has none */
    unsigned variant;   /* of what it makes */
    capabilities needs; /* besides that of what it makes */
    const struct choice *choices;
};

#define REFERABLE_KINDS (TIMER_KINDS | KIND(IMMEDIATE) | KIND(IO) | INPUT_KINDS)
#define FREEABLE_KINDS                                                                             \
    (TIMER_KINDS | WATCHER_KINDS | JOB_KINDS | KIND(IMMEDIATE) | KIND(WAKE) | KIND(IDLE))
#define CLEARABLE_KINDS (FREEABLE_KINDS | HOOK_KINDS | SOCKET_KINDS | KIND(SIGNAL))
#define PEERED_KINDS (KIND(WATCHER) | KIND(STREAM))

/* A row has the op, and then the members of its struct syntax. spec/scenarios.md has its meaning.
 */
/* clang-format off */
#define STATEMENTS(X)                                                                              \
    X(TICK, "tick", .makes = KIND_TICK)                                                            \
    X(MICRO, "micro", .makes = KIND_MICROTASK)                                                     \
    X(TIMEOUT, "timeout", ARGUMENT_MS, .makes = KIND_TIMEOUT)                                      \
    X(INTERVAL, "interval", ARGUMENT_MS, .makes = KIND_INTERVAL)                                   \
    X(PENDING, "pending", .makes = KIND_PENDING)                                                   \
    X(IO, "io", .makes = KIND_IO, .variant = LC_READABLE)                                          \
    X(WORK, "work", .makes = KIND_JOB)                                                             \
    X(HOLD, "hold", .makes = KIND_JOB, .variant = IS_HELD)                                         \
    X(IMMEDIATE, "immediate", .makes = KIND_IMMEDIATE)                                             \
    X(CLOSE, "close", .makes = KIND_CLOSE)                                                         \
    X(BEFORE_EXIT, "before-exit", .makes = KIND_BEFORE_EXIT)                                       \
    X(TIMEOUT_LONGEST, "timeout-longest", ARGUMENT_NONE, IS_OPTIONAL, KIND_TIMEOUT,                \
      .needs = NEEDS(LARGEST_DELAY))                                                               \
    X(HOLD_SLOW, "hold-slow", ARGUMENT_NONE, IS_OPTIONAL, KIND_SLOW_JOB, .variant = IS_HELD)       \
    X(IDLE, "idle", ARGUMENT_NONE, IS_OPTIONAL, KIND_IDLE)                                         \
    X(PREPARE, "prepare", ARGUMENT_NONE, IS_OPTIONAL, KIND_PREPARE)                                \
    X(CHECK, "check", ARGUMENT_NONE, IS_OPTIONAL, KIND_CHECK)                                      \
    X(WAKE, "wake", ARGUMENT_NONE, IS_OPTIONAL, KIND_WAKE)                                         \
                                                                                                   \
    X(CLEAR, "clear", .acts_on = CLEARABLE_KINDS)                                                  \
    X(FREE, "free", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = FREEABLE_KINDS, .needs = NEEDS(RELEASE))\
    X(REFRESH, "refresh", .acts_on = TIMER_KINDS, .needs = NEEDS(RESTART))                         \
    X(RESTART, "restart", ARGUMENT_MS, IS_OPTIONAL, .acts_on = KIND(TIMEOUT),                      \
      .needs = NEEDS(RESTART))                                                                     \
    X(START, "start", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = KIND(TIMEOUT) | JOB_KINDS)            \
    X(REF, "ref", .acts_on = REFERABLE_KINDS, .needs = NEEDS(UNREF))                               \
    X(UNREF, "unref", .acts_on = REFERABLE_KINDS, .needs = NEEDS(UNREF))                           \
    X(RELEASE, "release", ARGUMENT_NONE, IN_THREADS, .acts_on = JOB_KINDS)                         \
    X(RELEASE_ALL, "release-all", ARGUMENT_NONE, IS_OPTIONAL)                                      \
    X(POOL_ENV, "pool-env", ARGUMENT_COUNT, IS_OPTIONAL)                                           \
                                                                                                   \
    X(WATCH, "watch", ARGUMENT_NONE, IS_OPTIONAL, KIND_WATCHER, .variant = LC_READABLE)            \
    X(WATCH_PIPE, "watch-pipe", ARGUMENT_NONE, IS_OPTIONAL, KIND_WATCHER,                          \
      .variant = (unsigned)LC_READABLE | IS_FULL)                                                  \
    X(WATCH_FILE, "watch-file", ARGUMENT_NONE, IS_OPTIONAL, KIND_WATCHER,                          \
      .variant = (unsigned)LC_READABLE | IS_AWKWARD | IS_UNTRACKED | IS_FILE)                      \
    X(WATCH_FULL, "watch-full", ARGUMENT_NONE, IS_OPTIONAL, KIND_WATCHER,                          \
      .variant = (unsigned)LC_WRITABLE | IS_FULL)                                                  \
    X(WATCH_SAME, "watch-same", ARGUMENT_CHOICE, IS_OPTIONAL, KIND_WATCHER, KIND(WATCHER),         \
      IS_AWKWARD | IS_UNTRACKED, .choices = direction_choices)                                     \
    X(WATCH_REUSE, "watch-reuse", ARGUMENT_NONE, IS_OPTIONAL, KIND_WATCHER, KIND(WATCHER),         \
      (unsigned)LC_READABLE | IS_REUSED)                                                           \
    X(WANT, "want", ARGUMENT_CHOICE, IS_OPTIONAL, .acts_on = KIND(WATCHER),                        \
      .choices = direction_choices)                                                                \
    X(PAUSE, "pause", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = PEERED_KINDS)                         \
    X(RESUME, "resume", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = PEERED_KINDS | KIND(LISTENER))      \
    X(SEND, "send", ARGUMENT_NONE, IN_THREADS,                                                     \
      .acts_on = PEERED_KINDS | KIND(SIGNAL) | KIND(WAKE))                                         \
    X(SEND_LATER, "send-later", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = KIND(WATCHER))              \
    X(HANG_UP, "hang-up", .acts_on = PEERED_KINDS | KIND(CHILD))                                   \
                                                                                                   \
    X(STREAM, "stream", .makes = KIND_STREAM, .variant = IS_READING)                               \
    X(OPEN, "open", ARGUMENT_CHOICE, IS_OPTIONAL | IS_PEERS, KIND_STREAM, .choices = open_choices) \
    X(OPEN_PEER, "open-peer", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS, KIND_STREAM,                  \
      KIND(STREAM) | KIND(CHILD))                                                                  \
    X(LISTEN, "listen", ARGUMENT_CHOICE, IS_OPTIONAL | IS_PEERS, KIND_LISTENER,                    \
      .choices = listen_choices)                                                                   \
    X(BIND, "bind", ARGUMENT_CHOICE, IS_OPTIONAL, KIND_LISTENER, .needs = NEEDS(BIND),             \
      .choices = listen_choices)                                                                   \
    X(ACCEPT, "accept", ARGUMENT_NONE, IS_OPTIONAL, KIND_STREAM)                                   \
    X(CONNECT, "connect", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS, KIND_STREAM, KIND(LISTENER),      \
      IS_CONNECTING)                                                                               \
    X(CONNECT_NOWHERE, "connect-nowhere", ARGUMENT_CHOICE, IS_OPTIONAL | IS_PEERS, KIND_STREAM,    \
      .variant = IS_CONNECTING | IS_UNREACHABLE, .choices = nowhere_choices)                       \
    X(WRITE, "write", ARGUMENT_SIZE, IS_OPTIONAL, KIND_WRITE, KIND(STREAM))                        \
    X(PASS, "pass", ARGUMENT_SIZE, IS_OPTIONAL, KIND_WRITE, KIND(STREAM), .needs = NEEDS(PASSING)) \
    X(TRY_WRITE, "try-write", ARGUMENT_SIZE, IS_OPTIONAL, .acts_on = KIND(STREAM),                 \
      .needs = NEEDS(TRY_WRITE))                                                                   \
    X(SHUTDOWN, "shutdown", ARGUMENT_NONE, IS_OPTIONAL, KIND_SHUTDOWN, KIND(STREAM))               \
    X(PEER_WRITE, "peer-write", ARGUMENT_SIZE, IS_OPTIONAL | IS_PEERS, .acts_on = KIND(STREAM))    \
    X(PEER_PASS, "peer-pass", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = KIND(STREAM),                 \
      .needs = NEEDS(PASSING))                                                                     \
    X(PEER_PASS_MANY, "peer-pass-many", ARGUMENT_NONE, IS_OPTIONAL, .acts_on = KIND(STREAM),       \
      .needs = NEEDS(PASSING_MANY))                                                                \
    X(PEER_READ, "peer-read", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS, .acts_on = PEERED_KINDS)      \
    X(PEER_SHUTDOWN, "peer-shutdown", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS,                       \
      .acts_on = KIND(STREAM))                                                                     \
    X(PEER_RESET, "peer-reset", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS, .acts_on = KIND(STREAM))    \
    X(PEER_CONNECT, "peer-connect", ARGUMENT_NONE, IS_OPTIONAL | IS_PEERS,                         \
      .acts_on = KIND(LISTENER))                                                                   \
                                                                                                   \
    X(SIGNAL, "signal", .makes = KIND_SIGNAL)                                                      \
    X(SIGNAL_OF, "signal-of", ARGUMENT_CHOICE, IS_OPTIONAL, KIND_SIGNAL, .choices = signal_choices)\
    X(CHILD, "child", ARGUMENT_STATUS, IS_REAL_TIME, KIND_CHILD)                                   \
    X(CHILD_WAITING, "child-waiting", ARGUMENT_STATUS, IS_OPTIONAL | IS_REAL_TIME, KIND_CHILD)     \
    X(CHILD_CAT, "child-cat", ARGUMENT_NONE, IS_OPTIONAL | IS_REAL_TIME, KIND_CHILD)               \
    X(CHILD_MISSING, "child-missing", ARGUMENT_NONE, IS_OPTIONAL | IS_REAL_TIME, KIND_CHILD,       \
      .needs = NEEDS(SPAWN))                                                                       \
    X(KILL, "kill", ARGUMENT_CHOICE, IS_OPTIONAL | IN_THREADS, .acts_on = KIND(CHILD),             \
      .choices = kill_choices)                                                                     \
    X(FORK, "fork", ARGUMENT_NONE, HAS_BODY | IS_OPTIONAL | IS_REAL_TIME, .needs = NEEDS(FORK))    \
    X(EXIT, "exit", ARGUMENT_NONE, IS_OPTIONAL | IS_REAL_TIME)                                     \
                                                                                                   \
    X(THREAD, "thread", ARGUMENT_NONE, HAS_BODY | IS_OPTIONAL)                                     \
    X(RACE, "race", ARGUMENT_NONE, HAS_BODY | IS_OPTIONAL | SCRIPT_ONLY)                           \
    X(WORK_ON_OWN_LOOP, "work-on-own-loop", ARGUMENT_NONE, IS_OPTIONAL | IN_THREADS,               \
      .needs = NEEDS(SECOND_LOOP) | NEEDS(JOB))                                                    \
    X(AWAIT, "await", ARGUMENT_NONE, IS_OPTIONAL | IN_THREADS,                                     \
      .acts_on = PEERED_KINDS | KIND(SIGNAL) | KIND(WAKE))                                         \
    X(INTERRUPT, "interrupt", ARGUMENT_NONE, IS_OPTIONAL | IN_THREADS | IS_REAL_TIME)              \
    X(JOIN, "join", ARGUMENT_NONE, IS_OPTIONAL)                                                    \
    X(SETTLE, "settle", ARGUMENT_NONE, IS_OPTIONAL)                                                \
                                                                                                   \
    X(RUN, "run", ARGUMENT_NONE, IS_OPTIONAL | SCRIPT_ONLY)                                        \
    X(TURN, "turn", ARGUMENT_NONE, IS_OPTIONAL | SCRIPT_ONLY, .needs = NEEDS(TURN))                \
    X(TURN_NOWAIT, "turn-nowait", ARGUMENT_NONE, IS_OPTIONAL | SCRIPT_ONLY, .needs = NEEDS(TURN))  \
    X(STOP, "stop", ARGUMENT_NONE, IS_OPTIONAL, .needs = NEEDS(STOP))                              \
    X(OTHER_LOOP, "other-loop", ARGUMENT_NONE, HAS_BODY | IS_OPTIONAL | SCRIPT_ONLY,               \
      .needs = NEEDS(SECOND_LOOP))                                                                 \
                                                                                                   \
    X(WITHIN, "within", ARGUMENT_MS, IS_OPTIONAL | MEASURES)                                       \
    X(BEYOND, "beyond", ARGUMENT_MS, IS_OPTIONAL | MEASURES)                                       \
    X(ON_TIME, "on-time", ARGUMENT_NONE, IS_OPTIONAL | MEASURES)                                   \
    X(PROMPT, "prompt", ARGUMENT_NONE, IS_OPTIONAL | MEASURES)                                     \
    X(CPU_START, "cpu-start", ARGUMENT_NONE, IS_OPTIONAL | MEASURES)                               \
    X(CPU_UNDER, "cpu-under", ARGUMENT_MS, IS_OPTIONAL | MEASURES)                                 \
                                                                                                   \
    X(LOG, "log", .argument = ARGUMENT_LABEL)                                                      \
    X(SPIN, "spin", ARGUMENT_MS, .traits = IN_THREADS)                                             \
    X(DEF, "def", ARGUMENT_DEF, .traits = HAS_BODY)                                                \
    X(CALL, "call", .argument = ARGUMENT_DEF)                                                      \
    X(REPEAT, "repeat", ARGUMENT_COUNT, .traits = HAS_BODY | IN_THREADS)                           \
    X(FIRST, "first", ARGUMENT_COUNT, .traits = HAS_BODY)                                          \
    X(AT, "at", ARGUMENT_COUNT, .traits = HAS_BODY)                                                \
    X(ON, "on", ARGUMENT_CHOICE, HAS_BODY | IS_OPTIONAL, .choices = outcome_choices)               \
    /* Statement 0, whose body is the whole program. */                                            \
    X(SCRIPT, "the script", .traits = HAS_BODY)
/* clang-format on */

#define OP_ENUMERATOR(id, ...) OP_##id,
enum op {
    STATEMENTS(OP_ENUMERATOR) OP_COUNT
};

extern const struct syntax syntax[OP_COUNT];

enum {
    NO_WORD = 0,
    DEPTH_LIMIT = 100000,  /* bodies that are open at once, through `call` too */
    SIZE_LIMIT = 16 << 20, /* bytes of one write */
};

/* Statements are in source order. A body is those from the next one up to `end`. */
struct statement {
    uint64_t number; /* nanoseconds, a count, a choice, or the index of the `def` that is called */
    enum op op;
    uint32_t end;
    /* These two are indexes into the program's words. */
    uint32_t word;   /* a label, a def, or the name that it gives to its handle */
    uint32_t target; /* the name that it acts on */
    uint32_t line, column;
};

static inline bool op_has(enum op op, enum statement_trait trait)
{
    return (syntax[op].traits & trait) != 0;
}

/* Whether it makes a handle, whose callback is its body. */
static inline bool op_schedules(enum op op)
{
    return syntax[op].makes != KIND_SCRIPT;
}

static inline bool op_makes(enum op op, kind_set kinds)
{
    return op_schedules(op) && kind_in(syntax[op].makes, kinds);
}

static inline capabilities op_needs(enum op op)
{
    const enum capability own = kind_info[syntax[op].makes].capability;
    return syntax[op].needs | (capabilities)op_schedules(op) << own;
}

static inline bool op_can_act_on(enum op action, enum op maker)
{
    return op_makes(maker, syntax[action].acts_on) &&
           (action != OP_RELEASE || (syntax[maker].variant & IS_HELD));
}

/* What it needs besides, because of what its target may be. */
static inline capabilities op_needs_for_target(enum op op, kind_set kinds)
{
    if (op == OP_CLEAR && (kinds & JOB_KINDS))
        return NEEDS(JOB_CANCEL);
    return (op == OP_REF || op == OP_UNREF) && (kinds & INPUT_KINDS) ? NEEDS(UNREF_INPUT) : 0;
}

static inline bool op_starts_thread(enum op op)
{
    return op == OP_THREAD || op == OP_RACE;
}

static inline bool op_has_body(enum op op)
{
    return op_schedules(op) || op_has(op, HAS_BODY);
}

/* Whether it makes a TCP socket. */
bool statement_is_tcp(const struct statement *statement);

/* The `argument` of the EVENT_SCHEDULE of what it makes, as far as the statement alone decides. */
uint64_t statement_argument(const struct statement *statement);

#endif

/* The conditions that a case can ask to run under. No GLib here. */
#ifndef SPEC_CONDITIONS_H
#define SPEC_CONDITIONS_H

enum clock_choice {
    CHOOSE_NO_CLOCK, /* the real one, unless the command says otherwise */
    CHOOSE_REAL,
    CHOOSE_SIMULATED,
    CHOOSE_SIMULATED_IF_POSSIBLE,
};

/* How a system call of the library is made to fail. */
enum injection {
    INJECTION_NONE,
    INJECTION_EINTR,
    INJECTION_EMFILE,
    INJECTION_ENOMEM,
    INJECTION_ENOSPC,
    INJECTION_IO_URING,
    INJECTION_IO_URING_TRAP,
    INJECTION_EAGAIN,
    INJECTION_SHORT,
    INJECTION_COUNT
};

/* The words for each clock from CHOOSE_REAL on, and for each injection but INJECTION_NONE. Both
 * are terminated by NULL. */
extern const char *const clock_names[];
extern const char *const injection_names[];

/* The parts of the language that a generated program draws from, besides timers. */
enum feature {
    FEATURE_QUEUES = 1 << 0,
    FEATURE_JOBS = 1 << 1,
    FEATURE_HOOKS = 1 << 2,
    FEATURE_WATCHERS = 1 << 3,
    FEATURE_STREAMS = 1 << 4,
    FEATURE_SIGNALS = 1 << 5,
    FEATURE_WAKE_UPS = 1 << 6,
    FEATURE_THREADS = 1 << 7,
    FEATURE_TURNS = 1 << 8,
    FEATURE_FREE = 1 << 9,
    FEATURE_MANY = 1 << 10,
    FEATURE_FAILURES = 1 << 11,
    FEATURE_TCP = 1 << 12,
    FEATURE_CHILDREN = 1 << 13,
    FEATURE_FORK = 1 << 14,
    FEATURE_RACE = 1 << 15,
    ALL_FEATURES = (1 << 16) - 1,
};

extern const char *const feature_names[]; /* by the number of the bit */

#endif

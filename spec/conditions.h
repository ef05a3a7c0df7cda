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
    INJECTION_COUNT
};

/* The words for each clock from CHOOSE_REAL on, and for each injection but INJECTION_NONE. Both
 * are terminated by NULL. */
extern const char *const clock_names[];
extern const char *const injection_names[];

#endif

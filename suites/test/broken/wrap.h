/*
 * Broken loops: phaseloop's adapter behind a wrapper that adds one fault. $BROKEN_LOOP names it.
 * With $BROKEN_RELEASE it passes for that version of phaseloop.
 *
 * The wrapper knows the contract and nothing of phaseloop. Each of the host's handles is a shadow,
 * which holds the sound adapter's handle at its end. A fault steps in between the two.
 */
#ifndef BROKEN_WRAP_H
#define BROKEN_WRAP_H

#include <loopcheck/adapter.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "adapters/harness/common/clock.h"

enum kind {
    TIMER,
    INTERVAL,
    IO,
    JOB,
    SLOW_JOB,
    WAKE,
    TICK,
    MICROTASK,
    PENDING,
    IMMEDIATE,
    CLOSE,
    IDLE,
    PREPARE,
    CHECK,
    BEFORE_EXIT,
    KINDS
};

struct shadow {
    TAILQ_ENTRY(shadow) link; /* among those of its kind that wait, oldest first */
    void *loop;
    enum kind kind, started_as;
    bool waits, unreferenced;
    bool muted;              /* its callback has been run ahead of time */
    atomic_bool worked;      /* a job's work has returned */
    unsigned origin;         /* which callback started it, counted from 0 for the script */
    uint64_t delay, due;     /* of a timer */
    int fd;                  /* of a watcher */
    unsigned events;         /* likewise */
    uint64_t mark;           /* the fault's own */
    void (*own)(void *loop); /* the callback of a handle that the host does not know */
    alignas(max_align_t) lc_header header;
};

/* Each function takes the place of the sound one, and may be left out. */
struct fault {
    const char *name;
    /* The rule that it is made to break, and then any others that it cannot help breaking. */
    const char *rules;
    bool escapes_fuzzer; /* no generated program can show it */
    bool releases; /* it takes care not to use a shadow that the host has freed, or means to */
    int (*start)(struct shadow *shadow);
    int (*stop)(struct shadow *shadow);
    void (*deliver)(struct shadow *shadow, unsigned events);
    void (*work)(struct shadow *job); /* on a pool thread */
    void (*before_poll)(void *loop), (*after_check)(void *loop);
    void (*alter)(lc_adapter *table); /* changes the finished table */
    lc_adapter calls; /* create, turn, run, stop, set_ref, wake_send and pool_configure */
};

#define FAULT(id, ...)                                                                             \
    static const struct fault id##_fault = {#id, .rules = __VA_ARGS__};                            \
    __attribute__((used, section("faults"))) static const struct fault *const id##_entry =         \
        &id##_fault

extern const struct fault *const faults_begin[] __asm__("__start_faults");
extern const struct fault *const faults_end[] __asm__("__stop_faults");

/* adapters/phaseloop/adapter.c, under another name. */
const lc_adapter *sound_adapter(void);

extern const lc_adapter *sound;
extern const struct shadow *running; /* whose callback it is, or NULL */
extern bool in_run, is_stopping;
extern unsigned referenced_count; /* of those that wait, and keep the loop alive */

/* What the wrapper does where the fault does not step in. */
int start_as(struct shadow *shadow, enum kind kind);
int start_soundly(struct shadow *shadow);
int stop_soundly(struct shadow *shadow);
void call_back(struct shadow *shadow, unsigned events);
void do_work(struct shadow *job);
void set_ref_soundly(struct shadow *shadow, bool referenced);
void send_soundly(struct shadow *wake);

/* Takes it from the sound loop and calls it back. The second adds the checkpoint. */
void call_ahead(struct shadow *shadow);
void run_ahead(struct shadow *shadow);

/* Starts a handle of the fault's own. The callback may be NULL. */
struct shadow *start_own(void *loop, enum kind kind, void (*callback)(void *loop));

/* Each is NULL if none waits. A sibling is the next of its kind that the same callback started. */
struct shadow *oldest(enum kind kind);
struct shadow *sibling_of(const struct shadow *shadow);

/* The timer that is all that a run has to wait for, or NULL. */
const struct shadow *lone_timer(void);

#endif

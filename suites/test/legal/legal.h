/*
 * Legal loops: one small loop that can take each freedom that the contract or `core` leaves.
 * $LEGAL_LOOP names one of them, or is a number from which a mix of freedoms is drawn. No case and
 * no generated program may fail on any of them.
 */
#ifndef LEGAL_LEGAL_H
#define LEGAL_LEGAL_H

#include <loopcheck/adapter.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum freedom {
    CANCELS_LATER,
    CANCELS_TOO_LATE,
    CANNOT_STOP_IMMEDIATES,
    ONE_SHOT_IO,
    ONE_CALLBACK_A_TURN,
    REVERSED_ORDER,
    SPURIOUS_READINESS,
    COARSE_CLOCK,
    CACHED_CLOCK,
    ROUNDS_DELAYS_UP,
    SLEEPS_BRIEFLY,
    ONLY_TURN,
    ONLY_RUN_AND_STOP,
    ONLY_BLOCKING_TURNS,
    SLEEPS_AFTER_CALLBACKS,
    NEVER_ENDS,
    NO_UNREF,
    NO_IMMEDIATES,
    NO_HOOKS,
    NO_THREADS,
    ONE_THREAD,
    ONE_LOOP,
    SHORTEST_DELAY,
    FEW_TIMERS,
    FEW_DESCRIPTORS,
    GATHERS_EVENTS,
    HOUSEKEEPING_THREAD,
    FILLS_A_CACHE,
    FREEDOMS
};

/* A set of freedoms, as a bit for each. */
typedef uint32_t freedoms;

struct legal_loop {
    const char *name;
    freedoms taken;
};

/* Ends with a null name. */
extern const struct legal_loop legal_loops[];

/* False if the name is neither one of those nor a number. */
bool freedoms_choose(const char *name);
bool takes(enum freedom freedom);

enum source_kind {
    SOURCE_TIMER,
    SOURCE_IO,
    SOURCE_WAKE,
    SOURCE_JOB,
    SOURCE_IMMEDIATE,
    SOURCE_CLOSE,
    SOURCE_IDLE,
    SOURCE_PREPARE,
    SOURCE_CHECK,
};

/* The handle of every kind. */
struct source {
    TAILQ_ENTRY(source) link;       /* among the loop's active sources */
    TAILQ_ENTRY(source) ready_link; /* among those that will be called back */
    TAILQ_ENTRY(source) pool_link;
    struct plain_loop *loop;
    enum source_kind kind;
    bool active, unreferenced, ready;
    bool is_last_notice; /* it has been stopped, and is called once more */
    bool in_pool_queue;
    atomic_bool signalled; /* a wake-up has been sent, or a job has ended */
    uint64_t due, period;
    int fd;
    unsigned wanted, events;
};

TAILQ_HEAD(sources, source);

struct plain_loop {
    struct sources active, ready;
    size_t referenced;
    uint64_t cached_now;
    int wake_fd;
    bool stopped;
};

#define COARSE_TICK (4 * LC_MS)

/* loop.c */
int loop_create(void **result, unsigned flags);
void loop_destroy(void *data);
int loop_turn_once(void *data, bool block);
uint64_t loop_read_clock(void);
void source_start(struct plain_loop *loop, struct source *source, enum source_kind kind);
int source_stop(void *loop, void *handle);
void source_set_ref(void *loop, void *handle, lc_ref_kind kind, bool referenced);
void source_signal(void *loop, void *source); /* from any thread */

/* pool.c */
int job_queue(void *loop, void *handle);
int job_cancel(void *loop, void *handle);
/* Returns once no thread is still touching the loop of a job that has been called back. */
void pool_synchronize(void);

#endif

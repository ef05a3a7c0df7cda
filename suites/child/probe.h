/*
 * Probes: cases in C, for what the scenario language cannot say. Each runs in its own child.
 *
 * A probe that hangs in the loop's wait breaks ends-when-idle if nothing referenced is left.
 * Otherwise it breaks the rule in `if_hung`, or else the one that watchdog.h finds, or else the
 * first of its rules.
 *
 * A probe's callbacks are spared two things that a legal loop may do: a spurious call of a watcher,
 * and the notice that follows a late stop of anything but a job.
 */
#ifndef CHILD_PROBE_H
#define CHILD_PROBE_H

#include <stdnoreturn.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"
#include "suites/child/request.h"

struct probe {
    void (*run)(struct loop *loop);
    const char *suite, *name;
    const char *file;
    unsigned line;
    const char *rules; /* separated by spaces */
    const char *title;
    capabilities needs;
    unsigned pool;      /* its size, or 0 for the default */
    bool default_clock; /* the loop is created without LC_NEEDS_PRECISION */
    const char *if_hung;
    const char *if_crashed; /* the rule that a crash breaks, where that is not one of `rules` */
    /* Unlike a scenario, a probe that chooses the real or the simulated clock has no use on the
     * other. */
    enum clock_choice clock;
    uint64_t uptime; /* at which the simulated clock starts, or 0 */
    enum injection injection;
    bool may_wait; /* as the heading of a scenario */
};

/* Defines a probe; its body follows. In the case's name each _ of `id` is a hyphen. */
#define PROBE(suite_name, id, ...)                                                                 \
    static void id(struct loop *loop);                                                             \
    static const struct probe id##_probe = {id,       suite_name, #id,                             \
                                            __FILE__, __LINE__,   .rules = __VA_ARGS__};           \
    __attribute__((used, section("probes"))) static const struct probe *const id##_entry =         \
        &id##_probe;                                                                               \
    static void id(struct loop *loop)

/* The linker gathers them between these two. */
extern const struct probe *const probes_begin[] __asm__("__start_probes");
extern const struct probe *const probes_end[] __asm__("__stop_probes");

/* By the name of its function. */
const struct probe *probe_find(const char *name);

void probe_run(const lc_adapter *adapter, const struct probe *probe, struct request *request);

/* Adds to the output. */
void probe_log(const char *label);

/* Unless the output so far is `order`, the probe ends, having broken its first rule. */
void probe_expect(const char *order);

/* Ends the probe, from any thread. A null `rule` is its first. */
noreturn void probe_fail(const char *rule, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define probe_require(condition, ...) ((condition) ? (void)0 : probe_fail(NULL, __VA_ARGS__))

/* For a callback that another thread has a hand in: it ends the probe if loop-thread is broken. */
void require_right_thread(const struct handle *handle, unsigned events);

/* Says what was measured, for a probe that passes. */
void probe_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- Shorthands. Each starts what it makes. ---- */

struct handle *start(struct loop *loop, enum capability kind, handle_fn *callback,
                     const void *data);
struct handle *after(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data);
/* As `after`, on a loop that has first been told to read its clock. */
struct handle *after_now(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data);
struct handle *every(struct loop *loop, uint64_t period, handle_fn *callback, const void *data);
struct handle *watch(struct loop *loop, int fd, unsigned events, handle_fn *callback,
                     const void *data);

/* For `on_stopped`. */
void close_descriptor_of(struct handle *io);

/* Callbacks. The data of the first two is a label, and that of the third an handle. */
handle_fn logs, logs_and_stops, stops_other, stops, does_nothing;

/* Those of its events that are ready now, by poll(2), with LC_HANGUP and LC_ERROR. */
unsigned readiness_of(const struct handle *io);

/* A descriptor that is readable, and one that never will be. */
int ready_descriptor(void);
int quiet_descriptor(void);

/* Two connected sockets that do not block. */
void socket_pair(int fds[2]);

pthread_t start_thread(void *(*body)(void *), void *argument);
void sleep_for(uint64_t duration);

static inline double in_ms(uint64_t ns)
{
    return (double)ns / LC_MS;
}

#endif

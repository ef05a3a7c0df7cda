/*
 * Probes: cases in C, for what the scenario language cannot say. A probe calls the layer, which
 * records its history, and the checker judges that as it does a scenario's.
 */
#ifndef CHILD_PROBE_H
#define CHILD_PROBE_H

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"
#include "spec/conditions.h"

struct probe {
    void (*run)(struct loop *loop);
    const char *suite, *name;
    const char *file;
    unsigned line;
    const char *rules; /* separated by spaces */
    const char *title;
    const char *reason; /* why it is not a scenario */
    capabilities needs;
    const char *if_crashed; /* the rule that a crash breaks, where that is not one of `rules` */
    /* Unlike a scenario, a probe that chooses the real or the simulated clock has no use on the
     * other. */
    enum clock_choice clock;
    uint64_t uptime; /* at which the simulated clock starts, or 0 */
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

/* ---- Shorthands. Each starts what it makes. ---- */

/* The loop is first told to read its clock. */
struct handle *after(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data);
struct handle *watch(struct loop *loop, int fd, unsigned events, handle_fn *callback,
                     const void *data);
struct handle *watch_signal(struct loop *loop, int number, handle_fn *callback, const void *data);

/* Callbacks. The data of the last is a handle. */
handle_fn does_nothing, stops, stops_other;

/* A descriptor that is readable, and one that is not until it is written to. */
int ready_descriptor(void);
int quiet_descriptor(void);

/* Records that the loop has used processor time, if it does so in each of several waits that it
 * makes now. It then calls back with a timer that has this data. */
void check_sleep(struct loop *loop, handle_fn *then, void *data);

#endif

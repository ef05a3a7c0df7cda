#include "adapters/harness/child/scheduler/scheduler.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/scheduler/code.h"
#include "adapters/harness/child/scheduler/rest.h"
#include "adapters/harness/child/scheduler/trap.h"
#include "adapters/harness/child/simulation/simulation.h"

/* A thread that has used this much of the processor is taken to spin. Stepping takes far more. */
#define SPIN_TIME (5 * LC_MS)
#define STEPPED_SPIN_TIME (300 * LC_MS)
/* A thread that waits must sleep for long enough to be seen at rest. */
#define WAITING_NAP (300 * LC_US)

enum {
    NAPS_BETWEEN_LOOKS = 8,
    /* A call that sleeps for fewer looks may be waiting for a child process to start. */
    LOOKS_AT_A_BLOCKED_CALL = 500
};

bool scheduler_is_on;

static struct race_record *race;
static uintptr_t addresses[PREEMPTION_LIMIT];
static bool has_begun;
static _Thread_local bool is_race_thread;

static atomic_bool second_may_start, second_has_started, first_has_gone_on;
static atomic_uint threads_held;

/* Sets up the preemption with that index, or else records where it could come. */
static void arrange(unsigned index)
{
    const enum side side = side_held_in(&race->schedule, index);
    if (index < race->schedule.count)
        trap_set_breakpoint(side, addresses[index], race->schedule.preemptions[index].occurrence);
    else if (race->records)
        trap_record_points(side);
}

static void hold_this_thread(void)
{
    const unsigned index = race->hold_count++;
    struct hold *hold = &race->holds[index];
    hold->is_of_race_thread = is_race_thread;
    hold->first_event = observations->event_count;
    threads_held++;
    simulation_stop_time();
    if (index == 0) {
        arrange(1);
        second_may_start = true;
    }
    while (!(index == 0 ? second_has_started : first_has_gone_on))
        rest_nap(index == 0 ? 0 : WAITING_NAP);

    struct rest rest = {.spin_time = race->records ? STEPPED_SPIN_TIME : SPIN_TIME};
    rest_await(&rest);
    hold->others_spun = rest.has_seen_a_spin;
    hold->end_event = observations->event_count;

    trap_stop();
    first_has_gone_on = true;
    simulation_restart_time();
    threads_held--;
}

static uintptr_t locate(const struct preemption *preemption, struct stack_frame *place)
{
    const struct code_object *object = code_object_named(preemption->object);
    const uintptr_t address = object != NULL ? object->base + preemption->offset : 0;
    Dl_info symbol;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives the base as an integer */
    if (code_object_at(address) == NULL || dladdr((void *)address, &symbol) == 0)
        host_fail(0, "find the code of %s at which a thread is to be held", preemption->object);
    snprintf(place->object, sizeof place->object, "%s", symbol.dli_fname);
    snprintf(place->symbol, sizeof place->symbol, "%s", symbol.dli_sname ?: "");
    place->offset = preemption->offset;
    return address;
}

void scheduler_prepare(struct race_record *new_race, const lc_adapter *adapter)
{
    if (dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != NULL)
        host_unsupported("under a sanitizer, most instructions are its own checks");
    race = new_race;
    code_find_objects((uintptr_t)adapter->create);
    for (unsigned i = 0; race->records && i < code_object_count; i++)
        snprintf(race->objects[i], sizeof race->objects[i], "%s", code_objects[i].name);
    for (unsigned i = 0; i < race->schedule.count; i++)
        addresses[i] = locate(&race->schedule.preemptions[i], &race->holds[i].place);
    trap_install(race, hold_this_thread);
    scheduler_is_on = true;
}

bool scheduler_begin(void)
{
    if (!scheduler_is_on || has_begun)
        return false;
    has_begun = true;
    simulation_stop_time();
    rest_await(&(struct rest){.spin_time = SPIN_TIME});
    arrange(0);
    return true;
}

void scheduler_await_turn(void)
{
    is_race_thread = !calls_on_loop_thread();
    if (race->schedule.first == (is_race_thread ? SIDE_OTHER : SIDE_LOOP))
        return;
    struct rest rest = {.spin_time = STEPPED_SPIN_TIME};
    for (unsigned naps = 1, looks = 0; !second_may_start; naps++) {
        rest_nap(0);
        if (naps % NAPS_BETWEEN_LOOKS != 0 || race->hold_count > 0)
            continue;
        looks = rest_is_reached(&rest) ? looks + 1 : 0;
        const bool is_in_call = is_race_thread && observations->current.type == CALL_MEMBER;
        if (looks > (is_in_call ? LOOKS_AT_A_BLOCKED_CALL : 0) && race->hold_count == 0) {
            trap_stop();
            break;
        }
    }
    second_has_started = true;
    simulation_restart_time();
}

void scheduler_finish(void)
{
    if (!scheduler_is_on || race->hold_count == 0)
        return;
    while (threads_held > 0)
        rest_nap(WAITING_NAP);
    rest_await(&(struct rest){.spin_time = SPIN_TIME});
}

#include "adapters/harness/child/turn_trial.h"

#include <sys/param.h>

#include "adapters/harness/child/loop.h"
#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"

#define DISTANT (40 * LC_MS)

enum {
    TRIES = 5
};

static void note_time(struct handle *handle, unsigned events)
{
    *(uint64_t *)handle->data = clock_now();
}

/* Whether the turn returned straight after the callback, with the distant timer still far off. */
static bool returns_at_once(struct loop *loop, enum kind kind)
{
    const lc_adapter *adapter = loop->adapter;
    const uint64_t delay = MAX(adapter->min_delay, LC_MS);
    static uint64_t ran_at, distant_ran_at; /* a handle may outlive this call */
    ran_at = distant_ran_at = 0;
    struct handle *distant = handle_new(loop, KIND_TIMEOUT, note_time, &distant_ran_at);
    const uint64_t halfway = clock_now() + delay + DISTANT / 2;
    loop_update_time(loop);
    handle_start_timer(distant, delay + DISTANT);
    struct handle *handle = handle_new(loop, kind, note_time, &ran_at);
    handle->argument = delay;
    handle_start(handle);

    while (ran_at == 0 && distant_ran_at == 0)
        loop_turn(loop, true);
    const bool is_prompt =
        ran_at != 0 && ran_at < halfway && clock_now() - ran_at <= LONGEST_PAUSE_US * LC_US;
    handle_stop(distant);
    return is_prompt;
}

/* A library may limit its sleeps, so a short one counts too. A busy machine can give a false yes,
 * which costs the layer only a needless timer. */
static bool sleeps_after(struct loop *loop, enum kind kind)
{
    for (unsigned try = 0; try < TRIES; try++)
        if (returns_at_once(loop, kind))
            return false;
    return true;
}

bool try_blocking_turn(const lc_adapter *adapter)
{
    static const enum kind kinds[] = {KIND_TIMEOUT, KIND_PENDING, KIND_IMMEDIATE, KIND_CLOSE};
    struct loop *loop = loop_open(adapter, 0, LC_NEEDS_PRECISION);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (is_native(loop, kind_info[kinds[i]].capability) && sleeps_after(loop, kinds[i]))
            return true;
    return false;
}

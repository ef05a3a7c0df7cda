#include "adapters/harness/child/turn_trial.h"

#include <sys/param.h>

#include "adapters/harness/child/loop.h"
#include "adapters/harness/common/clock.h"

#define DISTANT (200 * LC_MS)

static void note_time(struct handle *handle, unsigned events)
{
    *(uint64_t *)handle->data = clock_now();
}

/* A busy machine can give a false yes, which costs the layer only a needless timer. */
static bool sleeps_after(struct loop *loop, enum kind kind)
{
    const lc_adapter *adapter = loop->adapter;
    const uint64_t delay = MAX(adapter->min_delay, LC_MS);
    static uint64_t ran_at, distant_ran_at; /* a handle may outlive this call */
    ran_at = distant_ran_at = 0;
    struct handle *distant = handle_new(loop, KIND_TIMEOUT, note_time, &distant_ran_at);
    loop_update_time(loop);
    handle_start_timer(distant, delay + DISTANT);
    struct handle *handle = handle_new(loop, kind, note_time, &ran_at);
    handle->argument = delay;
    handle_start(handle);

    while (ran_at == 0 && distant_ran_at == 0)
        loop_turn(loop, true);
    const bool slept = ran_at != 0 && clock_now() - ran_at > DISTANT / 2;
    handle_stop(distant);
    return slept;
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

/* Which member of the adapter serves each kind of handle. */
#include <errno.h>
#include <inttypes.h>

#include "adapters/harness/child/layer.h"

struct member_names {
    const char *start, *stop;
    size_t source; /* the offset of its lc_source in the table, or 0 */
};

#define SOURCE(member)                                                                             \
    {                                                                                              \
#member ".start", #member ".stop", offsetof(lc_adapter, member)                            \
    }

static const struct member_names members[CAP_COUNT] = {
    [CAP_TIMEOUT] = {"timer_start", "timer_cancel", 0},
    [CAP_INTERVAL] = {"interval_start", "timer_cancel", 0},
    [CAP_IO] = {"io_start", "io_stop", 0},
    [CAP_JOB] = {"job_queue", "job_cancel", 0},
    [CAP_SLOW_JOB] = {"slow_job_queue", "job_cancel", 0},
    [CAP_WAKE] = SOURCE(wake),
    [CAP_TICK] = SOURCE(tick),
    [CAP_MICROTASK] = SOURCE(microtask),
    [CAP_PENDING] = SOURCE(pending),
    [CAP_IMMEDIATE] = SOURCE(immediate),
    [CAP_CLOSE] = SOURCE(close),
    [CAP_IDLE] = SOURCE(idle),
    [CAP_PREPARE] = SOURCE(prepare),
    [CAP_CHECK] = SOURCE(check),
    [CAP_BEFORE_EXIT] = SOURCE(before_exit),
};

/* Timers and watchers have no `start` here, as theirs take arguments. */
static lc_source source_of(const lc_adapter *adapter, enum capability kind)
{
    switch (kind) {
    case CAP_TIMEOUT:
    case CAP_INTERVAL:
        return (lc_source){adapter->timer_size, NULL, adapter->timer_cancel};
    case CAP_IO:
        return (lc_source){adapter->io_size, NULL, adapter->io_stop};
    case CAP_JOB:
        return (lc_source){adapter->job_size, adapter->job_queue, adapter->job_cancel};
    case CAP_SLOW_JOB:
        return (lc_source){adapter->job_size, adapter->slow_job_queue, adapter->job_cancel};
    default:
        return *(const lc_source *)(const void *)((const char *)adapter + members[kind].source);
    }
}

size_t native_size(const lc_adapter *adapter, enum capability kind)
{
    return source_of(adapter, kind).size;
}

void native_require_within_limits(const struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    if (handle->kind == CAP_IO && adapter->descriptor_limit > 0 &&
        (uint64_t)handle->fd >= adapter->descriptor_limit)
        host_unsupported("the library watches only descriptors below %" PRIu64,
                         adapter->descriptor_limit);
    if (!is_among(handle, TIMER_KINDS))
        return;
    if (handle->delay == LARGEST_DELAY && adapter->timer_start_largest == NULL)
        host_unsupported("the adapter has no timer_start_largest");
    if (handle->delay < adapter->min_delay)
        host_unsupported("the library's shortest delay is %g ms",
                         (double)adapter->min_delay / LC_MS);
    if (adapter->max_timers > 0 && handle->loop->timers > adapter->max_timers)
        host_unsupported("the library holds at most %zu timers", adapter->max_timers);
}

const char *native_start_name(const struct handle *handle)
{
    const bool is_largest = handle->kind == CAP_TIMEOUT && handle->delay == LARGEST_DELAY;
    return is_largest ? "timer_start_largest" : members[handle->kind].start;
}

int native_start(struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    const char *name = native_start_name(handle);
    void *loop = handle->loop->native, *native = native_of(handle);
    const enum capability kind = handle->kind;
    switch (kind) {
    case CAP_TIMEOUT:
        if (handle->delay == LARGEST_DELAY)
            return CALL(name, handle, 0, adapter->timer_start_largest(loop, native));
        return CALL(name, handle, handle->delay, adapter->timer_start(loop, native, handle->delay));
    case CAP_INTERVAL:
        return CALL(name, handle, handle->delay,
                    adapter->interval_start(loop, native, handle->delay));
    case CAP_IO:
        return CALL(name, handle, (uint64_t)handle->fd << 8 | handle->events,
                    adapter->io_start(loop, native, handle->fd, handle->events));
    default:
        return CALL(name, handle, 0, source_of(adapter, kind).start(loop, native));
    }
}

bool native_can_stop(const struct handle *handle)
{
    return source_of(handle->loop->adapter, handle->kind).stop != NULL;
}

enum lc_answer native_stop(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    const char *name = members[handle->kind].stop;
    const lc_source source = source_of(loop->adapter, handle->kind);
    const int answer = CALL(name, handle, 0, source.stop(loop->native, native_of(handle)));
    return (enum lc_answer)host_require_of_loop(answer > LC_LATER ? -EPROTO : answer, name);
}

static lc_ref_kind ref_kind_of(const struct handle *handle)
{
    switch (handle->kind) {
    case CAP_IO:
        return LC_REF_IO;
    case CAP_WAKE:
        return LC_REF_WAKE;
    case CAP_IMMEDIATE:
        return LC_REF_IMMEDIATE;
    default:
        return LC_REF_TIMER;
    }
}

void native_set_ref(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    CALL_VOID("set_ref", handle, handle->referenced,
              loop->adapter->set_ref(loop->native, native_of(handle), ref_kind_of(handle),
                                     handle->referenced));
}

int native_release(struct handle *handle)
{
    static const struct {
        capabilities kinds;
        lc_handle_kind name;
    } releasable[] = {
        {TIMER_KINDS, LC_HANDLE_TIMER},
        {NEEDS(IO), LC_HANDLE_IO},
        {NEEDS(IMMEDIATE), LC_HANDLE_IMMEDIATE},
        {NEEDS(WAKE), LC_HANDLE_WAKE},
        {JOB_KINDS, LC_HANDLE_JOB},
        {NEEDS(IDLE), LC_HANDLE_IDLE},
    };
    const struct loop *loop = handle->loop;
    int answer = -ENOTSUP;
    for (size_t i = 0; i < sizeof releasable / sizeof *releasable; i++)
        if (is_among(handle, releasable[i].kinds) && loop->adapter->release != NULL)
            answer =
                CALL("release", handle, 0,
                     loop->adapter->release(loop->native, native_of(handle), releasable[i].name));
    return answer == -ENOTSUP ? answer : host_require_of_loop(answer, "release");
}

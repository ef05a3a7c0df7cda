#include "adapters/harness/child/native.h"

#include <errno.h>
#include <inttypes.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"

struct members {
    const char *start, *stop;
    size_t source; /* the offset of its lc_source in the table, or 0 */
    lc_ref_kind ref_kind;
    lc_handle_kind handle_kind;
};

#define SOURCE(member) #member ".start", #member ".stop", .source = offsetof(lc_adapter, member)

static const struct members members[KIND_COUNT] = {
    [KIND_TIMEOUT] = {"timer_start", "timer_cancel", 0, LC_REF_TIMER, LC_HANDLE_TIMER},
    [KIND_INTERVAL] = {"interval_start", "timer_cancel", 0, LC_REF_TIMER, LC_HANDLE_TIMER},
    [KIND_IO] = {"io_start", "io_stop", 0, LC_REF_IO, LC_HANDLE_IO},
    [KIND_WATCHER] = {"io_start", "io_stop", 0, LC_REF_IO, LC_HANDLE_IO},
    [KIND_JOB] = {"job_queue", "job_cancel", .handle_kind = LC_HANDLE_JOB},
    [KIND_SLOW_JOB] = {"slow_job_queue", "job_cancel", .handle_kind = LC_HANDLE_JOB},
    [KIND_WAKE] = {SOURCE(wake), LC_REF_WAKE, LC_HANDLE_WAKE},
    [KIND_IMMEDIATE] = {SOURCE(immediate), LC_REF_IMMEDIATE, LC_HANDLE_IMMEDIATE},
    [KIND_IDLE] = {SOURCE(idle), .handle_kind = LC_HANDLE_IDLE},
    [KIND_TICK] = {SOURCE(tick)},
    [KIND_MICROTASK] = {SOURCE(microtask)},
    [KIND_PENDING] = {SOURCE(pending)},
    [KIND_CLOSE] = {SOURCE(close)},
    [KIND_PREPARE] = {SOURCE(prepare)},
    [KIND_CHECK] = {SOURCE(check)},
    [KIND_BEFORE_EXIT] = {SOURCE(before_exit)},
};

/* Timers and watchers have no `start` here, as theirs take arguments. */
static lc_source source_of(const lc_adapter *adapter, enum kind kind)
{
    switch (kind) {
    case KIND_TIMEOUT:
    case KIND_INTERVAL:
        return (lc_source){adapter->timer_size, NULL, adapter->timer_cancel};
    case KIND_IO:
    case KIND_WATCHER:
        return (lc_source){adapter->io_size, NULL, adapter->io_stop};
    case KIND_JOB:
        return (lc_source){adapter->job_size, adapter->job_queue, adapter->job_cancel};
    case KIND_SLOW_JOB:
        return (lc_source){adapter->slow_job_size > 0 ? adapter->slow_job_size : adapter->job_size,
                           adapter->slow_job_queue, adapter->job_cancel};
    default:
        return *(const lc_source *)(const void *)((const char *)adapter + members[kind].source);
    }
}

static size_t size(const lc_adapter *adapter, enum kind kind)
{
    return source_of(adapter, kind).size;
}

static void require_within_limits(const struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    if (is_among(handle, WATCHER_KINDS) && adapter->descriptor_limit > 0 &&
        (uint64_t)handle->fd >= adapter->descriptor_limit)
        host_unsupported("the library watches only descriptors below %" PRIu64,
                         adapter->descriptor_limit);
    if (!is_among(handle, TIMER_KINDS))
        return;
    if (handle->argument < adapter->min_delay)
        host_unsupported("the library's shortest delay is %g ms",
                         (double)adapter->min_delay / LC_MS);
    if (adapter->max_timers > 0 && handle->loop->timer_count > adapter->max_timers)
        host_unsupported("the library holds at most %zu timers", adapter->max_timers);
}

static bool has_largest_delay(const struct handle *handle)
{
    return handle->id.kind == KIND_TIMEOUT && handle->argument == LARGEST_DELAY;
}

const char *native_start_name(const struct handle *handle)
{
    return has_largest_delay(handle) ? "timer_start_largest" : members[handle->id.kind].start;
}

static int start(struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    const char *name = native_start_name(handle);
    void *loop = handle->loop->native, *native = native_of(handle);
    require_within_limits(handle);
    if (has_largest_delay(handle))
        return CALL(name, adapter->timer_start_largest(loop, native));
    if (handle->id.kind == KIND_TIMEOUT)
        return CALL(name, adapter->timer_start(loop, native, handle->argument));
    if (handle->id.kind == KIND_INTERVAL)
        return CALL(name, adapter->interval_start(loop, native, handle->argument));
    if (is_among(handle, WATCHER_KINDS))
        return CALL(name, adapter->io_start(loop, native, handle->fd,
                                            handle->argument & (LC_READABLE | LC_WRITABLE)));
    return CALL(name, source_of(adapter, handle->id.kind).start(loop, native));
}

void native_restart(struct handle *timer)
{
    const struct loop *loop = timer->loop;
    require_within_limits(timer);
    host_require_accepted(
        CALL("timer_restart",
             loop->adapter->timer_restart(loop->native, native_of(timer), timer->argument)),
        "timer_restart");
}

static int stop(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    const char *name = members[handle->id.kind].stop;
    const lc_source source = source_of(loop->adapter, handle->id.kind);
    if (source.stop == NULL)
        return -ENOTSUP;
    const int answer = CALL(name, source.stop(loop->native, native_of(handle)));
    return host_require_of_loop(answer > LC_LATER ? -EPROTO : answer, name);
}

static bool set_ref(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    if (!is_native(loop, CAP_UNREF)) {
        calls_note_layered(CAP_UNREF);
        return false;
    }
    CALL_VOID("set_ref", loop->adapter->set_ref(loop->native, native_of(handle),
                                                members[handle->id.kind].ref_kind,
                                                handle->reference == REFERENCED));
    return true;
}

static int release(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    if (loop->adapter->release == NULL)
        return -ENOTSUP;
    const int answer =
        CALL("release", loop->adapter->release(loop->native, native_of(handle),
                                               members[handle->id.kind].handle_kind));
    return answer == -ENOTSUP ? answer : host_require_of_loop(answer, "release");
}

const struct source native_source = {false, start, stop, set_ref, size, release};

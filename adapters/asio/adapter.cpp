/*
 * Asio, without Boost. Every wait completes once, and a cancelled one still calls its handler.
 *
 * Asio's objects are constructed in the host's handles, and destructed when those are released. One
 * that is idle owns nothing, so it does no harm if the host never releases it.
 */
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/version.hpp>
#include <cstdio>
#include <utility>

#include "loop.hpp"

namespace
{

/* Constructs a T in the handle at its first use. */
template <typename T> T &object_in(void *handle, void *loop)
{
    if (*lc_scratch(handle) == 0) {
        new (handle) T(loop_of(loop).context);
        *lc_scratch(handle) = 1;
    }
    return *std::launder(static_cast<T *>(handle));
}

/* Asio is all headers, so the version that was compiled is the one that runs. */
const char *version()
{
    static char text[32];
    std::snprintf(text, sizeof text, "%d.%d.%d", ASIO_VERSION / 100000, ASIO_VERSION / 100 % 1000,
                  ASIO_VERSION % 100);
    return text;
}

const char *backend()
{
#if defined(ASIO_HAS_IO_URING_AS_DEFAULT)
    return "io_uring";
#elif defined(ASIO_HAS_EPOLL)
    return "epoll";
#else
    return "select";
#endif
}

int create(void **result, unsigned flags)
{
    *result = new asio_loop;
    return 0;
}

void destroy(void *loop)
{
    delete &loop_of(loop);
}

/* A context that has run out of work counts as stopped, and needs a restart before it runs. */
asio::io_context &restarted(void *data)
{
    asio_loop &loop = loop_of(data);
    if (!loop.is_stop_requested && loop.context.stopped())
        loop.context.restart();
    return loop.context;
}

/* A turn runs one handler, because poll() goes on for as long as any is ready. */
int turn(void *loop, bool block)
{
    asio::io_context &context = restarted(loop);
    if (block)
        context.run_one();
    else
        context.poll_one();
    return std::exchange(loop_of(loop).is_stop_requested, false) || !context.stopped();
}

int run(void *loop)
{
    restarted(loop).run();
    loop_of(loop).is_stop_requested = false;
    return 0;
}

void stop(void *loop)
{
    loop_of(loop).is_stop_requested = true;
    loop_of(loop).context.stop();
}

int on_fork(void *loop, lc_fork_stage stage)
{
    static const asio::execution_context::fork_event events[] = {asio::io_context::fork_prepare,
                                                                 asio::io_context::fork_parent,
                                                                 asio::io_context::fork_child};
    loop_of(loop).context.notify_fork(events[stage]);
    return 0;
}

/* ---- Timers ---- */

int timer_start(void *loop, void *handle, uint64_t delay)
{
    if (delay > INT64_MAX)
        return -ENOTSUP;
    auto &timer = object_in<asio::steady_timer>(handle, loop);
    timer.expires_after(std::chrono::nanoseconds(delay));
    timer.async_wait(
        [handle](const std::error_code &error) { lc_notify(handle, error ? LC_CANCELLED : 0); });
    return 0;
}

int timer_start_largest(void *loop, void *handle)
{
    return timer_start(loop, handle, INT64_MAX);
}

int timer_cancel(void *loop, void *handle)
{
    return object_in<asio::steady_timer>(handle, loop).cancel() > 0 ? LC_LATER : LC_TOO_LATE;
}

/* ---- Watchers ---- */

/* Each direction is a wait of its own. The first to complete cancels the other, and the host is
 * notified once both handlers have run. */
struct watcher {
    asio::posix::stream_descriptor descriptor;
    unsigned waits = 0, events = 0;

    explicit watcher(asio::io_context &context) : descriptor(context)
    {
    }
};

void on_ready(asio_loop &loop, watcher &io, unsigned direction, const std::error_code &error)
{
    if (error != asio::error::operation_aborted)
        io.events |= error ? unsigned{LC_ERROR} : direction;
    if (--io.waits > 0) {
        if (io.descriptor.is_open())
            io.descriptor.cancel();
        return;
    }
    loop.fired = io.descriptor.is_open() ? &io.descriptor : nullptr;
    lc_notify(&io, io.events != 0 ? std::exchange(io.events, 0) : unsigned{LC_CANCELLED});
    loop.release_fired();
}

void wait_for(asio_loop &loop, watcher &io, unsigned direction)
{
    io.descriptor.async_wait(direction == LC_READABLE ? asio::posix::descriptor_base::wait_read
                                                      : asio::posix::descriptor_base::wait_write,
                             [&loop, &io, direction](const std::error_code &error) {
                                 on_ready(loop, io, direction, error);
                             });
    io.waits++;
}

int io_start(void *data, void *handle, int fd, unsigned events)
{
    asio_loop &loop = loop_of(data);
    auto &io = object_in<watcher>(handle, data);
    if (loop.fired == &io.descriptor) {
        loop.fired = nullptr;
    } else {
        loop.release_fired();
        io.descriptor.assign(fd);
    }
    for (const unsigned direction : {LC_READABLE, LC_WRITABLE})
        if (events & direction)
            wait_for(loop, io, direction);
    return 0;
}

/* The descriptor is the host's. To release it also cancels its waits. */
int io_stop(void *loop, void *handle)
{
    object_in<watcher>(handle, loop).descriptor.release();
    return LC_LATER;
}

/* ---- Posted handlers: immediates, wake-ups and jobs ---- */

int immediate_start(void *loop, void *handle)
{
    asio::post(loop_of(loop).context, [handle] { lc_notify(handle, 0); });
    return 0;
}

struct wake_up {
    asio::executor_work_guard<asio::io_context::executor_type> work;

    explicit wake_up(asio::io_context &context) : work(context.get_executor())
    {
    }
};

int wake_start(void *loop, void *handle)
{
    object_in<wake_up>(handle, loop);
    return 0;
}

int wake_stop(void *loop, void *handle)
{
    object_in<wake_up>(handle, loop).work.reset();
    return LC_STOPPED;
}

void wake_send(void *loop, void *handle)
{
    asio::post(loop_of(loop).context, [loop, handle] {
        if (object_in<wake_up>(handle, loop).work.owns_work())
            lc_notify(handle, 0);
    });
}

/* No verdict may depend on the machine, so this is the default of asio::thread_pool on 4 cores. */
constexpr unsigned default_threads = 8;
unsigned pool_threads = default_threads;

void pool_configure(unsigned threads)
{
    pool_threads = threads > 0 ? threads : default_threads;
}

int job_queue(void *loop, void *job)
{
    /* As with Asio's own pool for the process, system_context, exit() stops it and joins it. */
    static asio::thread_pool pool(pool_threads);
    asio::post(pool, [job, work = asio::make_work_guard(loop_of(loop).context)]() mutable {
        lc_notify(job, LC_WORK);
        const auto executor = work.get_executor();
        asio::post(executor, [job, held = std::move(work)] { lc_notify(job, 0); });
    });
    return 0;
}

/* A send that is still queued will look at its wake-up. */
int release(void *loop, void *handle, lc_handle_kind kind)
{
    if (kind == LC_HANDLE_TIMER)
        std::destroy_at(&object_in<asio::steady_timer>(handle, loop));
    if (kind == LC_HANDLE_IO) {
        loop_of(loop).release_fired();
        std::destroy_at(&object_in<watcher>(handle, loop));
    }
    return kind == LC_HANDLE_WAKE ? -ENOTSUP : LC_STOPPED;
}

const lc_note notes[] = {
    {"unmapped", "none"},
    {"options", "an io_context with a concurrency hint of 1"},
    {"timer", "steady_timer::expires_after and async_wait"},
    {"turn", "io_context::poll_one"},
    {"io", "posix::stream_descriptor::async_wait, once for each event"},
    {"wake", "asio::post from the other thread"},
    {"pool", "asio::post to a static thread_pool, of 8 threads unless told otherwise"},
    {"immediate", "asio::post"},
    {"stream", "async_read_some into a buffer for each stream; write_some, then async_write"},
    {nullptr, nullptr},
};

} // namespace

const lc_adapter *loopcheck_adapter(void)
{
    static lc_adapter table;
    table.contract = LC_CONTRACT;
    table.size = sizeof table;
    table.name = "asio";
    table.version = version;
    table.traits = LC_EXITS_WHEN_IDLE | LC_MANY_LOOPS | LC_ONE_SHOT_IO;
    table.notes = notes;
    table.create = guarded<create>::call;
    table.destroy = destroy;
    table.turn = guarded<turn>::call;
    table.run = guarded<run>::call;
    table.stop = stop;
    table.timer_size = sizeof(asio::steady_timer);
    table.timer_start = guarded<timer_start>::call;
    table.timer_cancel = guarded<timer_cancel>::call;
    table.io_size = sizeof(watcher);
    table.io_start = guarded<io_start>::call;
    table.io_stop = guarded<io_stop>::call;
    table.wake = {sizeof(wake_up), wake_start, wake_stop};
    table.wake_send = wake_send;
    table.job_queue = guarded<job_queue>::call;
    table.pool_configure = pool_configure;
    table.immediate = {0, guarded<immediate_start>::call, nullptr};
    table.backend = backend;
#if !defined(ASIO_HAS_IO_URING_AS_DEFAULT) && !defined(ASIO_HAS_EPOLL)
    table.descriptor_limit = FD_SETSIZE;
#endif
    table.streams = &asio_streams;
    table.signals = &asio_signals;
    table.on_fork = guarded<on_fork>::call;
    table.release = release;
    table.timer_start_largest = guarded<timer_start_largest>::call;
    table.stream_bind = asio_bind;
    return &table;
}

// SPDX-License-Identifier: MIT
// An adapter for loopcheck, over a stand-in loop. To make it your own, replace each use of tiny::
// with your loop's. <loopcheck/adapter.h> says what each function must do.
//
// Only translate: a fault that the adapter repairs is one that the suite cannot show you.
#include <loopcheck/adapter.h>
#include <new>

#include "tinyloop.hpp"

namespace
{

tiny::Loop &loop_at(void *loop)
{
    return *static_cast<tiny::Loop *>(loop);
}

// No exception may reach loopcheck, which expects a negative errno.
template <typename Call> int guarded(int success, Call call) noexcept
{
    try {
        call();
        return success;
    } catch (const std::bad_alloc &) {
        return -ENOMEM;
    } catch (const std::system_error &error) {
        return -error.code().value();
    }
}

// What goes into `result` comes back as `loop` in every other call.
int create(void **result, unsigned /* flags */)
{
    return guarded(0, [&] { *result = new tiny::Loop; });
}

// One turn, which may sleep only if `block`. If your loop has a run and a stop instead, or as well,
// supply those.
int turn(void *loop, bool block)
{
    return guarded(1, [&] { loop_at(loop).turn(block); });
}

// `timer` points to `timer_size` bytes that loopcheck owns, and it runs no destructor on them. Hand
// lc_notify the same pointer.
int timer_start(void *loop, void *timer, uint64_t delay)
{
    return guarded(0, [&] {
        auto callback = [timer] { lc_notify(timer, 0); };
        new (timer)
            tiny::Loop::Timer(loop_at(loop).after(std::chrono::nanoseconds(delay), callback));
    });
}

// Called only for a timer or a watcher that is active.
template <typename Handle> int cancel(void *loop, void *handle)
{
    loop_at(loop).cancel(*static_cast<Handle *>(handle));
    return LC_STOPPED;
}

void on_io(void *io, short got)
{
    const auto event_if = [got](short bit, unsigned event) { return got & bit ? event : 0U; };
    lc_notify(io, event_if(POLLIN, LC_READABLE) | event_if(POLLOUT, LC_WRITABLE) |
                      event_if(POLLHUP, LC_HANGUP) | event_if(POLLERR, LC_ERROR));
}

// Optional, but it lets loopcheck layer wake-ups and a thread pool on your loop.
int io_start(void *loop, void *io, int fd, unsigned events)
{
    const int wanted = (events & LC_READABLE ? POLLIN : 0) | (events & LC_WRITABLE ? POLLOUT : 0);
    return guarded(0, [&] {
        auto callback = [io](short got) { on_io(io, got); };
        new (io) tiny::Loop::Watcher(loop_at(loop).watch(fd, static_cast<short>(wanted), callback));
    });
}

lc_adapter make_table()
{
    lc_adapter table{};
    table.contract = LC_CONTRACT;
    table.size = sizeof table;
    table.name = "tinypoll";
    // Ask the library if it can tell. Known deviations are matched against this.
    table.version = [] { return "1"; };
    table.profile = LC_PROFILE_CORE;

    // Drop this if your watchers stay on until they are stopped. Add LC_EXITS_WHEN_IDLE if your
    // loop knows when nothing is left.
    table.traits = LC_ONE_SHOT_IO;
    // How early a timer may be. A loop that counts in whole milliseconds needs LC_MS or more.
    table.timer_resolution = 0;

    table.create = create;
    table.destroy = [](void *loop) { delete &loop_at(loop); };
    table.turn = turn;

    table.timer_size = sizeof(tiny::Loop::Timer);
    table.timer_start = timer_start;
    table.timer_cancel = cancel<tiny::Loop::Timer>;

    table.io_size = sizeof(tiny::Loop::Watcher);
    table.io_start = io_start;
    table.io_stop = cancel<tiny::Loop::Watcher>;

    // If your delays count from a cached clock, supply `now` next, or timers will seem early. The
    // header lists the rest: intervals, ref and unref, wake-ups, a pool, queues and hooks.
    return table;
}

} // namespace

const lc_adapter *loopcheck_adapter()
{
    static const lc_adapter table = make_table();
    return &table;
}

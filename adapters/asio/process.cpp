/* Asio's signal_set. It has no watcher for child processes. */
#include <asio/signal_set.hpp>

#include "loop.hpp"

namespace
{

struct signal_watcher {
    asio::signal_set set;
    bool is_stopped = false;

    signal_watcher(asio::io_context &context, int number) : set(context, number)
    {
    }
};

void wait_for_signal(signal_watcher &watcher)
{
    watcher.set.async_wait([&watcher](const std::error_code &error, int number) {
        if (!error)
            lc_report(&watcher, LC_SIGNALLED, number);
        if (!watcher.is_stopped)
            return wait_for_signal(watcher);
        void *handle = &watcher;
        watcher.~signal_watcher();
        lc_report(handle, LC_CLOSED, 0);
    });
}

int signal_start(void *loop, void *handle, int number)
{
    loop_of(loop).release_fired();
    wait_for_signal(*new (handle) signal_watcher(loop_of(loop).context, number));
    return 0;
}

int signal_stop(void *loop, void *handle)
{
    signal_watcher &watcher = *std::launder(static_cast<signal_watcher *>(handle));
    watcher.is_stopped = true;
    watcher.set.clear();
    watcher.set.cancel();
    return LC_LATER;
}

} // namespace

const lc_signals asio_signals = {
    sizeof(signal_watcher),
    false,
    guarded<signal_start>::call,
    guarded<signal_stop>::call,
};

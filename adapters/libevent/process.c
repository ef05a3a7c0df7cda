/* libevent's signal events. It has no watcher for child processes. */
#include <event2/event.h>
#include <event2/event_struct.h>
#include <loopcheck/adapter.h>

#include "errors.h"

static void on_signal(evutil_socket_t number, short what, void *watcher)
{
    lc_report(watcher, LC_SIGNALLED, number);
}

static int signal_start(void *base, void *watcher, int number)
{
    evsignal_assign(watcher, base, number, on_signal, watcher);
    return evsignal_add(watcher, NULL) == 0 ? 0 : last_error();
}

static int signal_stop(void *base, void *watcher)
{
    return evsignal_del(watcher) == 0 ? LC_STOPPED : last_error();
}

const lc_signals libevent_signals = {
    .size = sizeof(struct event),
    .start = signal_start,
    .stop = signal_stop,
};

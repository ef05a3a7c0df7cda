/* tevent's signal events. It has no watcher for child processes. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <talloc.h>
#include <tevent.h>

struct signal_event {
    struct tevent_signal *event;
};

static void on_signal(struct tevent_context *loop, struct tevent_signal *event, int number,
                      int count, void *info, void *watcher)
{
    lc_report(watcher, LC_SIGNALLED, number);
}

static int signal_start(void *loop, void *data, int number)
{
    struct signal_event *watcher = data;
    errno = EINVAL; /* unless a system call gives another cause */
    watcher->event = tevent_add_signal(loop, loop, number, 0, on_signal, watcher);
    return watcher->event != NULL ? 0 : -errno;
}

static int signal_stop(void *loop, void *data)
{
    struct signal_event *watcher = data;
    TALLOC_FREE(watcher->event);
    return LC_STOPPED;
}

const lc_signals tevent_signals = {
    .size = sizeof(struct signal_event),
    .start = signal_start,
    .stop = signal_stop,
};

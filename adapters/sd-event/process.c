/* sd-event's signal and child sources. */
#include <loopcheck/adapter.h>
#include <signal.h>
#include <systemd/sd-event.h>

struct signal_reference {
    sd_event_source *source;
};

static int stop_source(void *loop, void *data)
{
    struct signal_reference *handle = data;
    handle->source = sd_event_source_disable_unref(handle->source);
    return LC_STOPPED;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *watcher)
{
    lc_report(watcher, LC_SIGNALLED, info->ssi_signo);
    return 0;
}

static int signal_start(void *loop, void *data, int number)
{
    struct signal_reference *watcher = data;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return sd_event_add_signal(loop, &watcher->source, number, on_signal, watcher);
}

const lc_signals sd_event_signals = {
    .size = sizeof(struct signal_reference),
    .needs_blocking = true,
    .start = signal_start,
    .stop = stop_source,
};

/* The library reaps the child once this returns. */
static int on_child(sd_event_source *source, const siginfo_t *info, void *child)
{
    lc_report(child, info->si_code == CLD_EXITED ? LC_EXITED : LC_KILLED, info->si_status);
    return 0;
}

/* With no reference asked for, the loop owns the source. */
static int child_watch(void *loop, void *child, int pid)
{
    return sd_event_add_child(loop, NULL, pid, WEXITED, on_child, child);
}

const lc_children sd_event_children = {
    .watch = child_watch,
};

/* sd-event's signal and child sources. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <signal.h>
#include <systemd/sd-event.h>

/* Releases before 252 lack this flag. It is tried anyway, since a newer one may be loaded. */
#ifndef SD_EVENT_SIGNAL_PROCMASK
#define SD_EVENT_SIGNAL_PROCMASK (1 << 30)
#endif

struct signal_reference {
    sd_event_source *source;
    int blocked; /* the signal, if the adapter has blocked it and not the library */
};

/* Returns whether the signal was blocked before. */
static bool change_mask(int how, int number)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(how, &only, &before);
    return sigismember(&before, number) == 1;
}

static int signal_stop(void *loop, void *data)
{
    struct signal_reference *watcher = data;
    watcher->source = sd_event_source_disable_unref(watcher->source);
    if (watcher->blocked != 0)
        change_mask(SIG_UNBLOCK, watcher->blocked);
    return LC_STOPPED;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *watcher)
{
    lc_report(watcher, LC_SIGNALLED, info->ssi_signo);
    return 0;
}

/* With the flag, the library blocks the signal, and unblocks it when the source is freed. A release
 * that refuses the flag leaves both to its user. */
static int signal_start(void *loop, void *data, int number)
{
    struct signal_reference *watcher = data;
    int result = sd_event_add_signal(loop, &watcher->source, number | SD_EVENT_SIGNAL_PROCMASK,
                                     on_signal, watcher);
    if (result != -EINVAL)
        return result;
    watcher->blocked = change_mask(SIG_BLOCK, number) ? 0 : number;
    result = sd_event_add_signal(loop, &watcher->source, number, on_signal, watcher);
    if (result < 0)
        signal_stop(loop, watcher);
    return result;
}

const lc_signals sd_event_signals = {
    .size = sizeof(struct signal_reference),
    .needs_blocking = true,
    .start = signal_start,
    .stop = signal_stop,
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

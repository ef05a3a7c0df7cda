/* Signals. The handler writes to an eventfd. A signalfd would need every thread to block the
 * signal. */
#include <phaseloop/signal.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "module.h"

struct destination {
    pid_t owner; /* 0 if there is none; another process if it was inherited */
    int fd;
};

static struct signal_entry {
    _Atomic struct destination watch;
    atomic_int handlers; /* how many may be about to write to the descriptor */
    struct sigaction before;
} table[NSIG];

/* What an active pl_signal holds. It is the library's memory, because the handle may be gone by the
 * time that its loop is freed. */
struct registration {
    pl_signal *signal;
    int number, fd;
    pl_hook before_free, after_adopt;
};

static void on_signal(int number)
{
    struct signal_entry *entry = &table[number];
    int saved_errno = errno;
    entry->handlers++;
    struct destination watch = entry->watch;
    if (watch.owner == getpid()) {
        eventfd_write(watch.fd, 1);
    } else if (watch.owner != 0) {
        /* A forked child must not wake its parent: it gets what it would have got unwatched. */
        sigaction(number, &entry->before, NULL);
        raise(number);
    }
    entry->handlers--;
    errno = saved_errno;
}

static int claim(int number, int fd)
{
    struct signal_entry *entry = &table[number];
    struct destination old = entry->watch, mine = {getpid(), fd};
    if (old.owner == mine.owner || !atomic_compare_exchange_strong(&entry->watch, &old, mine))
        return -EBUSY;
    if (old.owner != 0)
        entry->handlers = 0; /* they were the parent's threads */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, before;
    if (sigaction(number, &action, &before) < 0) {
        entry->watch = old;
        return -errno;
    }
    if (before.sa_handler != on_signal)
        entry->before = before;
    return 0;
}

static void restore_action(int number, int fd)
{
    struct signal_entry *entry = &table[number];
    struct destination watch = entry->watch;
    if (watch.owner != getpid() || watch.fd != fd)
        return;
    sigaction(number, &entry->before, NULL);
    entry->watch = (struct destination){0};
    while (entry->handlers > 0)
        sched_yield();
}

static void on_readable(pl_loop *loop, pl_io *io, unsigned events)
{
    const struct registration *registration = io->data;
    pl_signal *signal = registration->signal;
    eventfd_t count;
    if (eventfd_read(registration->fd, &count) == 0)
        signal->callback(loop, signal, registration->number);
}

/* Opens a descriptor, watches it, and sends the signal there. */
static int attach(pl_loop *loop, struct registration *registration)
{
    pl_io *io = &registration->signal->io;
    const int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return -errno;
    int error = pl_io_start(loop, io, fd, PL_READABLE, on_readable);
    if (error == 0)
        error = claim(registration->number, fd);
    if (error != 0) {
        pl_io_stop(loop, io);
        close(fd);
        return error;
    }
    registration->fd = fd;
    registration->signal->fd = fd;
    return 0;
}

static void release(pl_loop *loop, struct registration *registration)
{
    restore_action(registration->number, registration->fd);
    close(registration->fd);
    pl_hook_stop(loop, &registration->before_free);
    free(registration);
}

static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    release(loop, hook->data);
}

/* The descriptor is shared with the parent, so the child needs a new one. */
static void on_loop_adopted(pl_loop *loop, pl_hook *hook)
{
    struct registration *registration = hook->data;
    const int inherited = registration->fd;
    pl_io_stop(loop, &registration->signal->io);
    if (attach(loop, registration) == 0) {
        close(inherited);
    } else {
        pl_hook_stop(loop, hook);
        release(loop, registration);
    }
}

/* To return from the handler of one of these is to run the faulty instruction again. */
static bool reports_a_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
}

int pl_signal_start(pl_loop *loop, pl_signal *signal, int number, pl_signal_fn *callback)
{
    if (number <= 0 || number >= NSIG || reports_a_fault(number))
        return -EINVAL;
    if (pl_is_active(&signal->io.handle))
        return -EBUSY;
    struct registration *registration = malloc(sizeof *registration);
    if (registration == NULL)
        return -ENOMEM;
    *registration = (struct registration){.signal = signal, .number = number};
    const int error = attach(loop, registration);
    if (error != 0) {
        free(registration);
        return error;
    }
    release_with_loop(loop, &registration->before_free, on_loop_freed, registration);
    call_when_adopted(loop, &registration->after_adopt, on_loop_adopted, registration);
    signal->io.data = registration;
    signal->number = number;
    signal->callback = callback;
    return 0;
}

void pl_signal_stop(pl_loop *loop, pl_signal *signal)
{
    if (!pl_is_active(&signal->io.handle))
        return;
    struct registration *registration = signal->io.data;
    pl_io_stop(loop, &signal->io);
    pl_hook_stop(loop, &registration->after_adopt);
    release(loop, registration);
}

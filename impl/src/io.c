/* Descriptor watchers, and the poll phase. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "loop.h"

enum {
    FIRST_CAPACITY = 64,
    SPIN_POLL_INTERVAL_NS = 4000,
    STREAM_OF_MESSAGES = 16,
    BATCH_NS = SPIN_SAVING_NS,
};

/* The kernel gets a number, not a pointer: by the time an event is read, its watcher may have been
 * freed, and its descriptor given to another. */
static uint64_t token_of(int fd, uint32_t serial)
{
    return (uint64_t)serial << 32 | (uint32_t)fd;
}

static pl_io *watcher_of(const pl_loop *loop, uint64_t token)
{
    pl_io *io = loop->watchers[(uint32_t)token];
    return io != NULL && io->serial == token >> 32 ? io : NULL;
}

/* False if the descriptor was closed and a newer watcher has its number, or if the watcher belongs
 * to another loop. */
static bool is_registered(const pl_loop *loop, const pl_io *io)
{
    return (size_t)io->fd < loop->watcher_capacity && loop->watchers[io->fd] == io;
}

static int make_room(pl_loop *loop, int fd)
{
    size_t old = loop->watcher_capacity;
    if ((size_t)fd < old)
        return 0;
    /* An invalid descriptor must not cost gigabytes. */
    if (fcntl(fd, F_GETFD) < 0)
        return -errno;

    size_t capacity = old > 0 ? old : FIRST_CAPACITY;
    while (capacity <= (size_t)fd)
        capacity *= 2;
    int error = pl_backend_reserve(loop->backend, capacity);
    if (error != 0)
        return error;
    pl_io **watchers = reallocarray(loop->watchers, capacity, sizeof(pl_io *));
    if (watchers == NULL)
        return -ENOMEM;
    memset(watchers + old, 0, (capacity - old) * sizeof(pl_io *));
    loop->watchers = watchers;
    loop->watcher_capacity = capacity;
    return 0;
}

static int add(pl_loop *loop, pl_io *io, int fd, unsigned events)
{
    uint32_t serial = ++loop->watcher_serial;
    int error = make_room(loop, fd);
    if (error == 0)
        error = pl_backend_add(loop->backend, fd, events, token_of(fd, serial));
    if (error != 0)
        return error;
    io->fd = fd;
    io->serial = serial;
    loop->watchers[fd] = io;
    handle_start(loop, &io->handle, 0);
    return 0;
}

static int change(pl_loop *loop, const pl_io *io, int fd, unsigned events)
{
    if (fd != io->fd)
        return -EBUSY;
    if (!is_registered(loop, io))
        return -EBADF;
    if (events == io->events)
        return 0;
    return pl_backend_change(loop->backend, fd, events, token_of(fd, io->serial));
}

int pl_io_start(pl_loop *loop, pl_io *io, int fd, unsigned events, pl_io_fn *callback)
{
    if (events == 0 || (events & ~(unsigned)(PL_READABLE | PL_WRITABLE)) != 0)
        return -EINVAL;
    if (is_inherited(loop))
        return -ECHILD;

    int error =
        handle_is_active(&io->handle) ? change(loop, io, fd, events) : add(loop, io, fd, events);
    if (error != 0)
        return error;
    io->events = events;
    io->callback = callback;
    return 0;
}

void pl_io_stop(pl_loop *loop, pl_io *io)
{
    if (!handle_is_active(&io->handle))
        return;
    if (is_registered(loop, io)) {
        loop->watchers[io->fd] = NULL;
        if (!is_inherited(loop))
            pl_backend_remove(loop->backend, io->fd);
    }
    handle_stop(loop, &io->handle);
}

int pl_copy_watchers(const pl_loop *loop, struct backend *backend)
{
    int error = pl_backend_reserve(backend, loop->watcher_capacity);
    for (size_t fd = 0; fd < loop->watcher_capacity && error == 0; fd++) {
        const pl_io *io = loop->watchers[fd];
        if (io != NULL)
            error = pl_backend_add(backend, io->fd, io->events, token_of(io->fd, io->serial));
    }
    return error;
}

/* Watches the inbox without a system call, which would delay the answer to a message. */
static uint64_t spin_on_inbox(const pl_loop *loop)
{
    const uint64_t end = pl_read_clock() + SPIN_POLL_INTERVAL_NS;
    uint64_t now;
    do
        now = pl_read_clock();
    while (!inbox_is_filled(loop) && now < end);
    return now;
}

/* Polls until something arrives, or for about `limit` ns. */
static int spin(pl_loop *loop, uint64_t limit, uint64_t deadline)
{
    const uint64_t began = pl_read_clock();
    uint64_t now;
    int count;
    bool has_arrived;
    do {
        count = pl_backend_wait(loop->backend, BACKEND_AT_ONCE);
        now = count == 0 ? spin_on_inbox(loop) : pl_read_clock();
        has_arrived = count != 0 || inbox_is_filled(loop);
    } while (!has_arrived && now - began < limit && now < deadline);
    spin_record_spin(&loop->spin, now - began, has_arrived);
    return count;
}

static void wait_for_a_batch(void)
{
    for (const uint64_t end = pl_read_clock() + BATCH_NS; pl_read_clock() < end;)
        continue;
}

/* A single message suggests a thread that alternates with the loop, and whose next message may come
 * sooner than the loop could sleep and wake. Many suggest one that sends continuously, and that
 * would have to interrupt the sleep at once. */
static int spin_or_sleep(pl_loop *loop, uint64_t deadline)
{
    const uint64_t messages = loop->messages;
    loop->messages = 0;
    if (messages >= STREAM_OF_MESSAGES && loop->jobs == 0)
        wait_for_a_batch();
    /* A message that is already here does not show that spinning pays: on one core, its sender
     * has preempted the loop. */
    if (messages != 1 || loop->jobs > 1 || inbox_is_filled(loop) ||
        spin_is_backing_off(&loop->spin))
        return pl_inbox_sleep(loop, deadline);
    const uint64_t limit = spin_limit(&loop->spin);
    if (limit > 0)
        return spin(loop, limit, deadline);
    const uint64_t began = pl_read_clock();
    const int count = pl_inbox_sleep(loop, deadline);
    spin_record_sleep(&loop->spin, pl_read_clock() - began);
    return count;
}

/* The wait goes on after a signal, and after a deadline whose timer has been stopped. */
static int wait_for_events(pl_loop *loop)
{
    uint64_t deadline = pl_sleep_deadline(loop);
    if (deadline == BACKEND_AT_ONCE)
        return pl_backend_wait(loop->backend, BACKEND_AT_ONCE);
    int count;
    do
        count = spin_or_sleep(loop, deadline);
    while (count == 0 && !inbox_is_filled(loop) && !is_inherited(loop) &&
           (deadline = pl_sleep_deadline(loop)) != BACKEND_AT_ONCE);
    return count;
}

static void dispatch(pl_loop *loop, struct backend_event event)
{
    pl_io *io = watcher_of(loop, event.token);
    if (io == NULL)
        return;
    unsigned failure = event.events & (PL_HANGUP | PL_ERROR);
    unsigned events = failure != 0 ? failure | io->events : event.events & io->events;
    if (events == 0)
        return;
    io->callback(loop, io, events);
    checkpoint(loop, PL_SPAN_POLL);
}

int pl_run_poll(pl_loop *loop, bool may_sleep)
{
    if (is_inherited(loop))
        return -ECHILD;
    const unsigned generation = pl_generation;
    int count = may_sleep ? wait_for_events(loop) : pl_backend_wait(loop->backend, BACKEND_AT_ONCE);
    loop->now = 0;
    if (may_sleep)
        end_span(loop, PL_SPAN_SLEEP);
    if (inbox_is_filled(loop) && !is_inherited(loop))
        pl_run_inbox(loop);
    /* After a fork these events are the parent's, even if the child has adopted the loop. */
    for (int i = 0; i < count && generation == pl_generation; i++)
        dispatch(loop, pl_backend_event(loop->backend, i));
    return count < 0 ? count : 0;
}

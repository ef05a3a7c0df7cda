/* An epoll set. On the io_uring back end, a ring in front of it skips the empty polls. */
#include "backend.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "ring.h"

#define NS_PER_SECOND 1000000000

/* No descriptor is negative, so no watcher has one of these. */
#define ALARM_TOKEN UINT64_MAX
#define INTERRUPT_TOKEN (UINT64_MAX - 1)

enum {
    OWN_DESCRIPTORS = 2,
    /* Arming the ring, and the event that disarms it, cost about as much as this many polls. */
    BREAK_EVEN_POLLS = 8,
    /* The ring is armed after a number of empty polls in a row. That number doubles each time that
     * arming did not pay, and halves each time that it did. */
    MIN_ARMING_DELAY = 2,
    MAX_ARMING_DELAY = 512,
};

struct backend {
    uint64_t ring_set; /* the number by which a ring knows this set; 0 on the epoll back end */
    bool is_armed;
    unsigned empty_polls, arming_delay;
    uint64_t skipped_polls; /* since the ring was armed */

    int epoll_fd, interrupt_fd;
    /* A timerfd, because the kernel lets a timeout of epoll's run late by 50 us or more. */
    int alarm_fd;
    uint64_t alarm; /* what it is set to, until its event is seen */
    bool was_busy;  /* the last wait had an event for a watcher */

    int capacity;
    struct epoll_event *events;
};

/* Edge-triggered, so that it never has to be read. */
static int open_own(const struct backend *backend, int *own, int fd, uint64_t token)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = token};
    *own = fd;
    return fd < 0 || epoll_ctl(backend->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int open_all(struct backend *backend, pl_backend kind)
{
    backend->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    int error = backend->epoll_fd < 0 ? -errno : pl_backend_reserve(backend, 0);
    if (error == 0)
        error = open_own(backend, &backend->interrupt_fd, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                         INTERRUPT_TOKEN);
    if (error == 0)
        error = open_own(backend, &backend->alarm_fd, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                         ALARM_TOKEN);
    if (error != 0 || kind == PL_BACKEND_EPOLL)
        return error;
    static _Atomic uint64_t last_set;
    backend->ring_set = ++last_set;
    backend->arming_delay = MIN_ARMING_DELAY;
    return pl_ring_open();
}

int pl_backend_new(struct backend **result, pl_backend kind)
{
    struct backend *backend = malloc(sizeof *backend);
    if (backend == NULL)
        return -ENOMEM;
    *backend = (struct backend){.interrupt_fd = -1, .alarm_fd = -1, .alarm = BACKEND_FOREVER};
    int error = open_all(backend, kind);
    if (error != 0) {
        pl_backend_free(backend);
        return error;
    }
    *result = backend;
    return 0;
}

void pl_backend_free(struct backend *backend)
{
    if (backend->ring_set != 0)
        pl_ring_forget(backend->ring_set);
    const int own[] = {backend->epoll_fd, backend->interrupt_fd, backend->alarm_fd};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (own[i] >= 0)
            close(own[i]);
    free(backend->events);
    free(backend);
}

pl_backend pl_backend_kind(const struct backend *backend)
{
    return backend->ring_set != 0 ? PL_BACKEND_IO_URING : PL_BACKEND_EPOLL;
}

int pl_backend_reserve(struct backend *backend, size_t count)
{
    count += OWN_DESCRIPTORS;
    if (count > INT_MAX / sizeof(struct epoll_event))
        return -ENOMEM;
    struct epoll_event *events = reallocarray(backend->events, count, sizeof *events);
    if (events == NULL)
        return -ENOMEM;
    backend->events = events;
    backend->capacity = (int)count;
    return 0;
}

static int control(const struct backend *backend, int operation, int fd, unsigned events,
                   uint64_t token)
{
    struct epoll_event event = {
        .events = (events & PL_READABLE ? EPOLLIN : 0) | (events & PL_WRITABLE ? EPOLLOUT : 0),
        .data.u64 = token,
    };
    return epoll_ctl(backend->epoll_fd, operation, fd, &event) < 0 ? -errno : 0;
}

int pl_backend_add(struct backend *backend, int fd, unsigned events, uint64_t token)
{
    return control(backend, EPOLL_CTL_ADD, fd, events, token);
}

int pl_backend_change(struct backend *backend, int fd, unsigned events, uint64_t token)
{
    return control(backend, EPOLL_CTL_MOD, fd, events, token);
}

void pl_backend_remove(struct backend *backend, int fd)
{
    /* This fails only if the descriptor was closed first, and then nothing can be done. */
    control(backend, EPOLL_CTL_DEL, fd, 0, 0);
}

/* Leaves only the watchers' events, in their order. */
static int drop_own_events(struct backend *backend, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (backend->events[i].data.u64 == ALARM_TOKEN)
            backend->alarm = BACKEND_FOREVER;
        else if (backend->events[i].data.u64 != INTERRUPT_TOKEN)
            backend->events[kept++] = backend->events[i];
    }
    return kept;
}

static void adjust_arming_delay(struct backend *backend)
{
    const bool has_paid = backend->skipped_polls >= BREAK_EVEN_POLLS;
    if (has_paid && backend->arming_delay > MIN_ARMING_DELAY)
        backend->arming_delay /= 2;
    else if (!has_paid && backend->arming_delay < MAX_ARMING_DELAY)
        backend->arming_delay *= 2;
}

static void update_ring(struct backend *backend, bool was_empty)
{
    if (backend->is_armed)
        adjust_arming_delay(backend);
    backend->empty_polls = was_empty ? backend->empty_polls + 1 : 0;
    backend->is_armed = backend->empty_polls >= backend->arming_delay;
    if (backend->is_armed) {
        backend->empty_polls = 0;
        backend->skipped_polls = 0;
        pl_ring_arm(backend->ring_set, backend->epoll_fd);
    }
}

/* `count` is what epoll_wait gave. */
static int take_events(struct backend *backend, int count)
{
    if (count < 0)
        return errno == EINTR ? 0 : -errno;
    if (backend->ring_set != 0)
        update_ring(backend, count == 0);
    count = drop_own_events(backend, count);
    backend->was_busy = count > 0;
    return count;
}

static int ask_epoll(struct backend *backend, int timeout_ms)
{
    return take_events(
        backend, epoll_wait(backend->epoll_fd, backend->events, backend->capacity, timeout_ms));
}

/* An alarm that is too early is left alone: one needless wake costs less than moving it each time
 * that a timeout is extended. Setting it costs more than a poll, so a busy loop first finds out
 * whether it would sleep at all. */
static int sleep_until(struct backend *backend, uint64_t deadline)
{
    if (deadline < backend->alarm && backend->was_busy) {
        const int count = epoll_wait(backend->epoll_fd, backend->events, backend->capacity, 0);
        if (count != 0)
            return take_events(backend, count);
    }
    if (deadline < backend->alarm) {
        const struct itimerspec setting = {
            .it_value = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)}};
        if (timerfd_settime(backend->alarm_fd, TFD_TIMER_ABSTIME, &setting, NULL) < 0)
            return -errno;
        backend->alarm = deadline;
    }
    return ask_epoll(backend, -1);
}

int pl_backend_wait(struct backend *backend, uint64_t deadline)
{
    if (deadline != BACKEND_AT_ONCE)
        return sleep_until(backend, deadline);
    if (!backend->is_armed || !pl_ring_is_quiet(backend->ring_set))
        return ask_epoll(backend, 0);
    backend->skipped_polls++;
    return 0;
}

void pl_backend_interrupt(const struct backend *backend)
{
    eventfd_write(backend->interrupt_fd, 1);
}

struct backend_event pl_backend_event(const struct backend *backend, int index)
{
    uint32_t got = backend->events[index].events;
    return (struct backend_event){
        .token = backend->events[index].data.u64,
        .events = (got & EPOLLIN ? PL_READABLE : 0U) | (got & EPOLLOUT ? PL_WRITABLE : 0U) |
                  (got & EPOLLHUP ? PL_HANGUP : 0U) | (got & EPOLLERR ? PL_ERROR : 0U),
    };
}

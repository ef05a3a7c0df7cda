#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "bench/floor/floor.h"

enum {
    SLOTS = 1 << 17, /* one for each millisecond */
    EVENTS_AT_ONCE = 1024,
};

struct slot_link {
    LIST_ENTRY(slot_link) link;
};

union timer {
    struct slot_link in_slot;
    struct floor_source timerfd;
};

static LIST_HEAD(slot, slot_link) slots[SLOTS];
static uint64_t now_ms, cursor; /* every slot before the cursor is empty */
static size_t timers;

static int epoll;
static bool precise;
static struct queue ticks, immediates;

static const char *version(void)
{
    return LOOPCHECK_VERSION;
}

static uint64_t now(void *loop)
{
    return now_ms * LC_MS;
}

static void update_time(void *loop)
{
    now_ms = clock_now() / LC_MS;
}

static int create(void **result, unsigned flags)
{
    precise = (flags & LC_NEEDS_PRECISION) != 0;
    update_time(NULL);
    epoll = epoll_create1(EPOLL_CLOEXEC);
    *result = &epoll;
    return epoll < 0 ? -errno : 0;
}

static void destroy(void *loop)
{
}

int floor_control(struct floor_source *source, int operation, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = source}};
    return epoll_ctl(epoll, operation, source->fd, &event) != 0 ? -errno : 0;
}

static int watch(struct floor_source *source, int fd, uint32_t events)
{
    source->fd = fd;
    source->active = true;
    return fd < 0 ? -errno : floor_control(source, EPOLL_CTL_ADD, events);
}

static int io_start(void *loop, void *io, int fd, unsigned events)
{
    return watch(io, fd,
                 (events & LC_READABLE ? EPOLLIN : 0U) | (events & LC_WRITABLE ? EPOLLOUT : 0U));
}

static int io_stop(void *loop, void *handle)
{
    struct floor_source *source = handle;
    source->active = false;
    return floor_control(source, EPOLL_CTL_DEL, 0);
}

/* Edge-triggered, so that neither this nor a timerfd has to be read. */
int floor_wake_start(void *loop, void *wake)
{
    return watch(wake, eventfd(0, EFD_CLOEXEC), EPOLLIN | EPOLLET);
}

void floor_wake_send(void *loop, void *handle)
{
    struct floor_source *wake = handle;
    if (!wake->signalled && !atomic_exchange(&wake->signalled, true))
        eventfd_write(wake->fd, 1);
}

static int set_timerfd(struct floor_source *timer, uint64_t deadline)
{
    const struct itimerspec setting = {
        .it_value = {(time_t)(deadline / LC_SECOND), (long)(deadline % LC_SECOND)}};
    return timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &setting, NULL) != 0 ? -errno : 0;
}

static int start_timerfd(struct floor_source *timer, uint64_t delay)
{
    const uint64_t deadline = clock_now() + delay;
    int error = timer->active
                    ? 0
                    : watch(timer, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), EPOLLIN | EPOLLET);
    return error != 0 ? error : set_timerfd(timer, deadline);
}

static int timer_start(void *loop, void *timer, uint64_t delay)
{
    if (precise)
        return start_timerfd(timer, delay);
    if (delay >= SLOTS / 2 * LC_MS) /* the other half is for a loop that has fallen behind */
        return -ENOTSUP;
    const uint64_t due = now_ms + delay / LC_MS;
    if (timers++ == 0 || due < cursor)
        cursor = due;
    LIST_INSERT_HEAD(&slots[due % SLOTS], (struct slot_link *)timer, link);
    return 0;
}

static int timer_cancel(void *loop, void *timer)
{
    if (precise)
        return set_timerfd(timer, 0);
    LIST_REMOVE((struct slot_link *)timer, link);
    timers--;
    return LC_STOPPED;
}

static int timer_restart(void *loop, void *timer, uint64_t delay)
{
    timer_cancel(loop, timer);
    return timer_start(loop, timer, delay);
}

static int queue_tick(void *loop, void *handle)
{
    queue_push(&ticks, handle);
    return 0;
}

static int queue_immediate(void *loop, void *handle)
{
    queue_push(&immediates, handle);
    return 0;
}

static int refuse(void *loop, void *handle)
{
    return -ENOTSUP;
}

/* Leaves the cursor on the next timer. */
static void run_timers(void)
{
    while (timers > 0) {
        struct slot_link *timer = LIST_FIRST(&slots[cursor % SLOTS]);
        if (timer == NULL) {
            cursor++;
        } else if (cursor <= now_ms) {
            timer_cancel(NULL, timer);
            lc_notify(timer, 0);
        } else {
            return;
        }
    }
}

static int poll_sources(int timeout)
{
    static struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(epoll, events, EVENTS_AT_ONCE, timeout);
    if (count < 0 && errno != EINTR)
        return -errno;
    if (timers > 0)
        update_time(NULL);
    for (int i = 0; i < count; i++) {
        struct floor_source *source = events[i].data.ptr;
        if (source->signalled)
            source->signalled = false;
        if (source->active)
            lc_notify(source, (events[i].events & EPOLLIN ? LC_READABLE : 0U) |
                                  (events[i].events & EPOLLOUT ? LC_WRITABLE : 0U));
    }
    return 0;
}

static int turn(void *loop, bool block)
{
    floor_flush_jobs();
    int timeout = !block || immediates.head != NULL ? 0
                  : timers == 0                     ? -1
                  : cursor > now_ms                 ? (int)(cursor - now_ms)
                                                    : 0;
    int error = poll_sources(timeout);
    run_timers();
    notify_each(queue_take_all(&immediates), 0);
    while (ticks.head != NULL)
        notify_each(queue_take_all(&ticks), 0);
    return error != 0 ? error : 1;
}

static const lc_note notes[] = {
    {"options", "none; a timerfd for each timer where their lateness is measured"},
    {"timer", "a list for each millisecond"},
    {"restart", "unlink and link"},
    {"turn", "epoll_wait"},
    {"io", "epoll_wait"},
    {"stream", "accept4, read and write, after epoll_wait"},
    {"pool", "batches under one lock"},
    {"wake", "an eventfd behind a flag"},
    {"immediate", "a list, after epoll_wait"},
    {"tick", "a list"},
    {NULL, NULL},
};

static const lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "floor",
    .version = version,
    .notes = notes,
    .timer_resolution = LC_MS,
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(union timer),
    .timer_start = timer_start,
    .timer_cancel = timer_cancel,
    .timer_restart = timer_restart,
    .io_size = sizeof(struct floor_source),
    .io_start = io_start,
    .io_stop = io_stop,
    .wake = {sizeof(struct floor_source), floor_wake_start, io_stop},
    .wake_send = floor_wake_send,
    .job_size = sizeof(struct queue_link),
    .job_queue = floor_job_queue,
    .tick = {sizeof(struct queue_link), queue_tick, NULL},
    .microtask = {sizeof(struct queue_link), queue_tick, NULL},
    .immediate = {sizeof(struct queue_link), queue_immediate, refuse},
    .streams = &floor_streams,
};

const lc_adapter *loopcheck_adapter(void)
{
    return &table;
}

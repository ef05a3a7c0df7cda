/* An adapter as a user of the first release wrote it: a small loop on poll(2), driven by turns. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

enum {
    MAX_WATCHERS = 256
};

/* A timer, or a watcher if it is in the list of watchers. */
struct poll_source {
    TAILQ_ENTRY(poll_source) link;
    uint64_t deadline;
    struct pollfd descriptor;
    bool is_ready;
};

TAILQ_HEAD(source_list, poll_source);

struct small_loop {
    struct source_list timers, watchers;
    size_t watcher_count;
};

static uint64_t read_clock(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * LC_SECOND + (uint64_t)time.tv_nsec;
}

static const char *version(void)
{
    return "1.0";
}

static int create(void **result, unsigned flags)
{
    struct small_loop *loop = calloc(1, sizeof *loop);
    if (loop == NULL)
        return -ENOMEM;
    TAILQ_INIT(&loop->timers);
    TAILQ_INIT(&loop->watchers);
    *result = loop;
    return 0;
}

static int timer_start(void *data, void *handle, uint64_t delay)
{
    struct small_loop *loop = data;
    struct poll_source *timer = handle;
    timer->deadline = read_clock() + delay;
    timer->is_ready = false;
    TAILQ_INSERT_TAIL(&loop->timers, timer, link);
    return 0;
}

static int timer_cancel(void *data, void *timer)
{
    struct small_loop *loop = data;
    TAILQ_REMOVE(&loop->timers, (struct poll_source *)timer, link);
    return LC_STOPPED;
}

/* The release promised zeroed handles, aligned for any type, behind a scratch word of 0. */
static int io_start(void *data, void *handle, int fd, unsigned events)
{
    struct small_loop *loop = data;
    struct poll_source *io = handle;
    const bool is_new = (*lc_scratch(io))++ == 0;
    if ((uintptr_t)io % _Alignof(max_align_t) != 0 || is_new != (io->descriptor.events == 0))
        abort();
    if (loop->watcher_count == MAX_WATCHERS)
        return -ENOTSUP;
    io->descriptor.fd = fd;
    io->descriptor.events =
        (short)((events & LC_READABLE ? POLLIN : 0) | (events & LC_WRITABLE ? POLLOUT : 0));
    io->is_ready = false;
    TAILQ_INSERT_TAIL(&loop->watchers, io, link);
    loop->watcher_count++;
    return 0;
}

static int io_stop(void *data, void *io)
{
    struct small_loop *loop = data;
    TAILQ_REMOVE(&loop->watchers, (struct poll_source *)io, link);
    loop->watcher_count--;
    return LC_STOPPED;
}

static int milliseconds_to_sleep(const struct small_loop *loop)
{
    const uint64_t now = read_clock();
    uint64_t deadline = now + 60 * LC_SECOND;
    for (struct poll_source *timer = TAILQ_FIRST(&loop->timers); timer;
         timer = TAILQ_NEXT(timer, link))
        if (timer->deadline < deadline)
            deadline = timer->deadline;
    return deadline > now ? (int)((deadline - now + LC_MS - 1) / LC_MS) : 0;
}

static void mark_ready(struct small_loop *loop, bool block)
{
    struct pollfd descriptors[MAX_WATCHERS];
    struct poll_source *source;
    nfds_t count = 0;
    for (source = TAILQ_FIRST(&loop->watchers); source; source = TAILQ_NEXT(source, link))
        descriptors[count++] = source->descriptor;
    const int ready = poll(descriptors, count, block ? milliseconds_to_sleep(loop) : 0);

    source = TAILQ_FIRST(&loop->watchers);
    for (nfds_t i = 0; ready > 0 && i < count; i++, source = TAILQ_NEXT(source, link)) {
        source->descriptor.revents = descriptors[i].revents;
        source->is_ready = descriptors[i].revents != 0;
    }
    const uint64_t now = read_clock();
    for (source = TAILQ_FIRST(&loop->timers); source; source = TAILQ_NEXT(source, link))
        source->is_ready = source->deadline <= now;
}

/* It searches from the start each time, because a callback may change the list. */
static struct poll_source *take_ready(const struct source_list *list)
{
    struct poll_source *source = TAILQ_FIRST(list);
    while (source != NULL && !source->is_ready)
        source = TAILQ_NEXT(source, link);
    if (source != NULL)
        source->is_ready = false;
    return source;
}

static int turn(void *data, bool block)
{
    struct small_loop *loop = data;
    mark_ready(loop, block);
    for (struct poll_source *io; (io = take_ready(&loop->watchers)) != NULL;) {
        const short got = io->descriptor.revents;
        lc_notify(io, (got & POLLIN ? LC_READABLE : 0U) | (got & POLLOUT ? LC_WRITABLE : 0U) |
                          (got & POLLHUP ? LC_HANGUP : 0U) | (got & POLLERR ? LC_ERROR : 0U));
    }
    for (struct poll_source *timer; (timer = take_ready(&loop->timers)) != NULL;) {
        timer_cancel(loop, timer);
        lc_notify(timer, 0);
    }
    return 1;
}

static const lc_note notes[] = {
    {"backend", "poll, by a note"},
    {NULL, NULL},
};

const lc_adapter *loopcheck_adapter(void)
{
    /* A host that reads past the stated size finds pointers that it cannot follow. */
    static struct {
        lc_adapter table;
        unsigned char beyond[512];
    } exported;
    memset(exported.beyond, 0xff, sizeof exported.beyond);
    exported.table = (lc_adapter){
        .contract = LC_CONTRACT,
        .size = sizeof(lc_adapter),
        .name = "frozen",
        .version = version,
        .traits = LC_MANY_LOOPS,
        .notes = notes,
        .create = create,
        .destroy = free,
        .turn = turn,
        .timer_size = sizeof(struct poll_source),
        .timer_start = timer_start,
        .timer_cancel = timer_cancel,
        .io_size = sizeof(struct poll_source),
        .io_start = io_start,
        .io_stop = io_stop,
    };
    return &exported.table;
}

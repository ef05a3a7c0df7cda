/* The loop. It has no phases: one poll finds everything that is ready, and that is called back. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"
#include "suites/test/legal/legal.h"

#define BRIEF_SLEEP (40 * LC_MS)
#define FOR_EVER UINT64_MAX

enum {
    CACHE_ENTRIES = 16
};

uint64_t loop_read_clock(void)
{
    const uint64_t now = clock_now();
    return takes(COARSE_CLOCK) ? now - now % COARSE_TICK : now;
}

static struct timespec wall_clock_after(uint64_t duration)
{
    const uint64_t end = clock_read(CLOCK_REALTIME) + duration;
    return (struct timespec){(time_t)(end / LC_SECOND), (long)(end % LC_SECOND)};
}

static void *keep_house(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (;;) {
        const struct timespec end = wall_clock_after(BRIEF_SLEEP);
        pthread_cond_timedwait(&never, &lock, &end);
    }
    return NULL;
}

static void start_housekeeping(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_create(&thread, NULL, keep_house, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void gather_events(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    const struct timespec end = wall_clock_after(LONGEST_PAUSE_US * LC_US);
    sem_timedwait(&never, &end);
}

/* As a pool that starts its threads by need, it may grow for many loops before it is full. */
static void add_to_cache(void)
{
    static void *volatile cache;
    static size_t entries;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (entries < CACHE_ENTRIES)
        cache = realloc(cache, ++entries * 4096) ?: cache;
    pthread_mutex_unlock(&lock);
}

int loop_create(void **result, unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (takes(HOUSEKEEPING_THREAD))
        pthread_once(&once, start_housekeeping);
    if (takes(FILLS_A_CACHE))
        add_to_cache();
    struct plain_loop *loop = calloc(1, sizeof *loop);
    if (loop == NULL)
        return -ENOMEM;
    loop->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (loop->wake_fd < 0) {
        const int error = -errno;
        free(loop);
        return error;
    }
    TAILQ_INIT(&loop->active);
    TAILQ_INIT(&loop->ready);
    loop->cached_now = loop_read_clock();
    *result = loop;
    return 0;
}

void loop_destroy(void *data)
{
    struct plain_loop *loop = data;
    pool_synchronize();
    close(loop->wake_fd);
    free(loop);
}

/* ---- Sources ---- */

static bool keeps_alive(const struct source *source)
{
    return source->active && !source->unreferenced && source->kind < SOURCE_PREPARE;
}

static void make_ready(struct source *source, unsigned events)
{
    if (source->ready)
        return;
    source->ready = true;
    source->events = events;
    if (takes(REVERSED_ORDER))
        TAILQ_INSERT_HEAD(&source->loop->ready, source, ready_link);
    else
        TAILQ_INSERT_TAIL(&source->loop->ready, source, ready_link);
}

static void make_unready(struct source *source)
{
    if (source->ready)
        TAILQ_REMOVE(&source->loop->ready, source, ready_link);
    source->ready = false;
}

static void deactivate(struct source *source)
{
    make_unready(source);
    if (!source->active)
        return;
    source->loop->referenced -= keeps_alive(source);
    TAILQ_REMOVE(&source->loop->active, source, link);
    source->active = source->is_last_notice = false;
}

void source_start(struct plain_loop *loop, struct source *source, enum source_kind kind)
{
    deactivate(source);
    source->loop = loop;
    source->kind = kind;
    source->active = true;
    source->signalled = false;
    source->events = 0;
    loop->referenced += keeps_alive(source);
    TAILQ_INSERT_TAIL(&loop->active, source, link);
    if (kind == SOURCE_IO && takes(SPURIOUS_READINESS) && source->period++ == 0)
        source->signalled = true;
}

int source_stop(void *loop, void *handle)
{
    struct source *source = handle;
    const bool is_on_its_way = source->ready || source->kind == SOURCE_IMMEDIATE;
    if (takes(CANCELS_TOO_LATE) && is_on_its_way) {
        source->is_last_notice = true;
        return LC_TOO_LATE;
    }
    if (takes(CANCELS_LATER)) {
        source->is_last_notice = true;
        source->events = source->ready ? source->events : LC_CANCELLED;
        return LC_LATER;
    }
    deactivate(source);
    return LC_STOPPED;
}

void source_set_ref(void *loop, void *handle, lc_ref_kind kind, bool referenced)
{
    struct source *source = handle;
    source->loop->referenced -= keeps_alive(source);
    source->unreferenced = !referenced;
    source->loop->referenced += keeps_alive(source);
}

void source_signal(void *loop, void *source)
{
    ((struct source *)source)->signalled = true;
    eventfd_write(((struct plain_loop *)loop)->wake_fd, 1);
}

static void call_back(struct source *source)
{
    const unsigned events = source->events;
    const bool is_once = source->kind == SOURCE_JOB || source->kind == SOURCE_IMMEDIATE ||
                         source->kind == SOURCE_CLOSE ||
                         (source->kind == SOURCE_TIMER && source->period == 0) ||
                         (source->kind == SOURCE_IO && takes(ONE_SHOT_IO));
    make_unready(source);
    if (is_once || source->is_last_notice)
        deactivate(source);
    else if (source->kind == SOURCE_TIMER)
        source->due = MAX(source->due + source->period, source->loop->cached_now);
    lc_notify(source, events);
}

/* ---- The turn ---- */

static bool is_always_ready(const struct source *source)
{
    return source->is_last_notice || source->kind == SOURCE_IMMEDIATE ||
           source->kind == SOURCE_CLOSE || source->kind == SOURCE_IDLE;
}

static uint64_t time_to_sleep(const struct plain_loop *loop)
{
    const uint64_t now = takes(CACHED_CLOCK) ? loop->cached_now : loop_read_clock();
    uint64_t sleep = takes(SLEEPS_BRIEFLY) ? BRIEF_SLEEP : FOR_EVER;
    const struct source *source;
    TAILQ_FOREACH(source, &loop->active, link)
    {
        if (is_always_ready(source) || source->signalled)
            return 0;
        if (source->kind == SOURCE_TIMER)
            sleep = MIN(sleep, MAX(source->due, now) - now);
    }
    /* The coarse clock shows a deadline only at its next tick. */
    if (takes(COARSE_CLOCK) && sleep > 0 && sleep < FOR_EVER - COARSE_TICK)
        sleep = roundup(sleep, COARSE_TICK);
    return sleep;
}

static unsigned events_in(const struct pollfd *entry)
{
    return (entry->revents & POLLIN ? LC_READABLE : 0U) |
           (entry->revents & POLLOUT ? LC_WRITABLE : 0U) |
           (entry->revents & POLLHUP ? LC_HANGUP : 0U) |
           (entry->revents & (POLLERR | POLLNVAL) ? LC_ERROR : 0U);
}

/* The watchers in the order of `active`, and then the loop's own descriptor. */
static struct pollfd *list_descriptors(const struct plain_loop *loop, nfds_t *count)
{
    const struct source *source;
    *count = 1;
    TAILQ_FOREACH(source, &loop->active, link)
    *count += source->kind == SOURCE_IO;
    struct pollfd *entries = calloc(*count, sizeof *entries), *entry = entries;
    if (entries == NULL)
        abort();
    TAILQ_FOREACH(source, &loop->active, link)
    {
        const int wanted = (source->wanted & LC_READABLE ? POLLIN : 0) |
                           (source->wanted & LC_WRITABLE ? POLLOUT : 0);
        if (source->kind == SOURCE_IO)
            *entry++ = (struct pollfd){.fd = source->fd, .events = (short)wanted};
    }
    *entry = (struct pollfd){.fd = loop->wake_fd, .events = POLLIN};
    return entries;
}

static void find_ready(struct plain_loop *loop, const struct pollfd *entry)
{
    struct source *source;
    TAILQ_FOREACH(source, &loop->active, link)
    {
        const unsigned polled = source->kind == SOURCE_IO ? events_in(entry++) : 0;
        if (source->is_last_notice)
            make_ready(source, source->events);
        else if (atomic_exchange(&source->signalled, false))
            make_ready(source, source->kind == SOURCE_IO ? source->wanted : source->events);
        else if (polled != 0 || is_always_ready(source) ||
                 (source->kind == SOURCE_TIMER && source->due <= loop->cached_now))
            make_ready(source, polled);
    }
}

static int poll_once(struct plain_loop *loop, bool block)
{
    if (takes(GATHERS_EVENTS) && block && time_to_sleep(loop) > 0)
        gather_events();
    const uint64_t sleep = block ? time_to_sleep(loop) : 0;
    const struct timespec timeout = {(time_t)(sleep / LC_SECOND), (long)(sleep % LC_SECOND)};
    nfds_t count;
    struct pollfd *entries = list_descriptors(loop, &count);
    const int error =
        ppoll(entries, count, sleep != FOR_EVER ? &timeout : NULL, NULL) < 0 ? errno : 0;
    eventfd_t sends;
    if (entries[count - 1].revents != 0)
        eventfd_read(loop->wake_fd, &sends);
    loop->cached_now = loop_read_clock();
    find_ready(loop, entries);
    free(entries);
    return error == EINTR ? 0 : -error;
}

static void call_all_ready(struct plain_loop *loop)
{
    while (!TAILQ_EMPTY(&loop->ready))
        call_back(TAILQ_FIRST(&loop->ready));
}

static void run_hooks(struct plain_loop *loop, enum source_kind kind)
{
    struct source *source;
    TAILQ_FOREACH(source, &loop->active, link)
    if (source->kind == kind && !source->is_last_notice)
        make_ready(source, 0);
    call_all_ready(loop);
}

static bool has_ended(const struct plain_loop *loop)
{
    return loop->referenced == 0 && !takes(NEVER_ENDS);
}

int loop_turn_once(void *data, bool block)
{
    struct plain_loop *loop = data;
    if (has_ended(loop))
        return 0;
    /* What one turn has found ready is called back by the next, which then waits again. */
    const bool calls_first =
        block && takes(SLEEPS_AFTER_CALLBACKS) && !takes(ONE_CALLBACK_A_TURN) && takes(NO_HOOKS);
    if (calls_first)
        call_all_ready(loop);
    if (TAILQ_EMPTY(&loop->ready)) {
        run_hooks(loop, SOURCE_PREPARE);
        const int error = poll_once(loop, block && !has_ended(loop) && !loop->stopped);
        if (error != 0)
            return error;
    }
    if (calls_first)
        return 1;
    if (!takes(ONE_CALLBACK_A_TURN))
        call_all_ready(loop);
    else if (!TAILQ_EMPTY(&loop->ready))
        call_back(TAILQ_FIRST(&loop->ready));
    if (TAILQ_EMPTY(&loop->ready))
        run_hooks(loop, SOURCE_CHECK);
    return 1;
}

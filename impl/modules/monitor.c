#include <phaseloop/monitor.h>
#include <string.h>

#include "module.h"

/* The histogram has 32 buckets for each power of two. */
enum {
    SAMPLE_MS = 10,
    FINE_BITS = 5,
    FINE = 1 << FINE_BITS,
    BUCKETS = (64 - FINE_BITS + 1) * FINE,
};

struct totals {
    uint64_t busy, asleep;
    uint64_t samples, longest, buckets[BUCKETS];
};

struct pl_monitor {
    pl_loop *loop; /* NULL once that has been freed */
    pl_hook before_free;
    pl_slow_fn *on_slow;
    void *data;
    uint64_t slow;
    bool in_hook, stopped;
    uint64_t span_began, counted_until, sample_due;
    pl_timer sampler;
    pl_pool_state pool_at_reset;
    struct totals totals;
};

static unsigned bucket_of(uint64_t value)
{
    if (value < FINE)
        return (unsigned)value;
    unsigned shift = 63U - (unsigned)__builtin_clzll(value) - FINE_BITS;
    return shift * FINE + (unsigned)(value >> shift);
}

static uint64_t highest_in(unsigned bucket)
{
    if (bucket < FINE)
        return bucket;
    return ((uint64_t)(bucket % FINE + FINE + 1) << (bucket / FINE - 1)) - 1;
}

static void on_sample(pl_loop *loop, pl_timer *timer);

static void sample_after(pl_monitor *monitor, uint64_t now)
{
    monitor->sample_due = now + SAMPLE_MS * NS_PER_MS;
    pl_timer_start_at(monitor->loop, &monitor->sampler, monitor->sample_due, on_sample);
}

static void on_sample(pl_loop *loop, pl_timer *timer)
{
    pl_monitor *monitor = timer->data;
    struct totals *totals = &monitor->totals;
    uint64_t now = pl_update_time(loop), delay = now - monitor->sample_due;
    totals->samples++;
    totals->buckets[bucket_of(delay)]++;
    if (delay > totals->longest)
        totals->longest = delay;
    sample_after(monitor, now);
}

static void report_slow(pl_monitor *monitor, pl_span span, uint64_t duration)
{
    static const char *const names[] = {
        [PL_SPAN_PENDING] = "pending", [PL_SPAN_PREPARE] = "prepare", [PL_SPAN_POLL] = "poll",
        [PL_SPAN_CHECK] = "check",     [PL_SPAN_CLOSE] = "close",     [PL_SPAN_TIMERS] = "timers",
        [PL_SPAN_MAIN] = "main",
    };
    monitor->in_hook = true;
    monitor->on_slow(monitor->loop, names[span], duration, monitor->data);
    monitor->in_hook = false;
    /* The hook's own time must not count towards the next callback. */
    monitor->span_began = pl_update_time(monitor->loop);
    if (monitor->stopped)
        free(monitor);
}

static void on_span_ended(pl_loop *loop, pl_span span, void *data)
{
    pl_monitor *monitor = data;
    uint64_t now = pl_update_time(loop), duration = now - monitor->span_began;
    if (span == PL_SPAN_SLEEP)
        monitor->totals.asleep += now - monitor->counted_until;
    else if (span != PL_SPAN_OUTSIDE)
        monitor->totals.busy += now - monitor->counted_until;
    monitor->span_began = now;
    monitor->counted_until = now;
    if (span <= PL_SPAN_MAIN && duration > monitor->slow && monitor->on_slow != NULL)
        report_slow(monitor, span, duration);
}

static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    pl_monitor *monitor = hook->data;
    monitor->loop = NULL;
}

int pl_monitor_start(pl_loop *loop, uint32_t slow_ms, pl_slow_fn *on_slow, void *data,
                     pl_monitor **result)
{
    pl_monitor *monitor = calloc(1, sizeof *monitor);
    if (monitor == NULL)
        return -ENOMEM;
    int error = pl_observe(loop, on_span_ended, monitor);
    if (error != 0) {
        free(monitor);
        return error;
    }
    monitor->loop = loop;
    monitor->on_slow = on_slow;
    monitor->data = data;
    monitor->slow = (slow_ms != 0 ? slow_ms : PL_SLOW_DEFAULT_MS) * NS_PER_MS;
    monitor->sampler.data = monitor;
    pl_unref(loop, &monitor->sampler.handle);
    pl_monitor_reset(monitor);
    monitor->span_began = monitor->counted_until;
    release_with_loop(loop, &monitor->before_free, on_loop_freed, monitor);
    *result = monitor;
    return 0;
}

void pl_monitor_stop(pl_monitor *monitor)
{
    if (monitor->loop != NULL) {
        pl_observe(monitor->loop, NULL, NULL);
        pl_timer_stop(monitor->loop, &monitor->sampler);
        pl_hook_stop(monitor->loop, &monitor->before_free);
    }
    monitor->stopped = true;
    if (!monitor->in_hook)
        free(monitor);
}

void pl_monitor_reset(pl_monitor *monitor)
{
    memset(&monitor->totals, 0, sizeof monitor->totals);
    pl_pool_read(&monitor->pool_at_reset);
    if (monitor->loop == NULL)
        return;
    monitor->counted_until = pl_update_time(monitor->loop);
    sample_after(monitor, monitor->counted_until);
}

uint64_t pl_monitor_delay(const pl_monitor *monitor, double percentile)
{
    const struct totals *totals = &monitor->totals;
    double rank = percentile * (double)totals->samples / 100;
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < bucket_of(totals->longest); bucket++) {
        seen += totals->buckets[bucket];
        if (seen > 0 && (double)seen >= rank)
            return highest_in(bucket);
    }
    return totals->longest;
}

void pl_monitor_read(const pl_monitor *monitor, pl_health *health)
{
    const struct totals *totals = &monitor->totals;
    pl_pool_state pool;
    pl_pool_read(&pool);
    uint64_t running = totals->busy + totals->asleep;
    uint64_t jobs = pool.timed_jobs - monitor->pool_at_reset.timed_jobs;
    *health = (pl_health){
        .delay_samples = totals->samples,
        .utilisation = running > 0 ? (double)totals->busy / (double)running : 0,
        .pool_waiting = pool.waiting,
        .pool_oldest_wait = pool.oldest_wait,
        .pool_mean_wait =
            jobs > 0 ? (pool.total_wait - monitor->pool_at_reset.total_wait) / jobs : 0,
    };
}

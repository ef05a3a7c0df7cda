/* The legal loop's table, with only the members that its freedoms leave. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "suites/test/legal/legal.h"

#define ROUNDING (8 * LC_MS)

static lc_adapter table;

static const char *version(void)
{
    return "1";
}

static int turn(void *loop, bool block)
{
    return !block && takes(ONLY_BLOCKING_TURNS) ? -ENOTSUP : loop_turn_once(loop, block);
}

static int run(void *data)
{
    struct plain_loop *loop = data;
    int result = 1;
    loop->stopped = false;
    while (result > 0 && !loop->stopped)
        result = loop_turn_once(loop, true);
    loop->stopped = false;
    return MIN(result, 0);
}

static void stop(void *loop)
{
    ((struct plain_loop *)loop)->stopped = true;
}

static uint64_t now(void *loop)
{
    return ((const struct plain_loop *)loop)->cached_now;
}

static void update_time(void *loop)
{
    ((struct plain_loop *)loop)->cached_now = loop_read_clock();
}

static int timer_restart(void *loop, void *handle, uint64_t delay)
{
    struct source *timer = handle;
    if (delay < table.min_delay)
        return -EINVAL;
    const uint64_t start = takes(CACHED_CLOCK) ? now(loop) : loop_read_clock();
    source_start(loop, timer, SOURCE_TIMER);
    timer->due = start + MIN(delay, UINT64_MAX - ROUNDING - start);
    if (takes(ROUNDS_DELAYS_UP))
        timer->due = roundup(timer->due, ROUNDING);
    return 0;
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    ((struct source *)timer)->period = MAX(period, 1);
    return timer_restart(loop, timer, period);
}

static int io_start(void *loop, void *handle, int fd, unsigned events)
{
    struct source *io = handle;
    if (table.descriptor_limit > 0 && (uint64_t)fd >= table.descriptor_limit)
        return -EINVAL;
    io->fd = fd;
    io->wanted = events;
    source_start(loop, io, SOURCE_IO);
    return 0;
}

#define DEFINE_START(name, kind)                                                                   \
    static int name(void *loop, void *source)                                                      \
    {                                                                                              \
        source_start(loop, source, kind);                                                          \
        return 0;                                                                                  \
    }

DEFINE_START(wake_start, SOURCE_WAKE)
DEFINE_START(immediate_start, SOURCE_IMMEDIATE)
DEFINE_START(close_start, SOURCE_CLOSE)
DEFINE_START(idle_start, SOURCE_IDLE)
DEFINE_START(prepare_start, SOURCE_PREPARE)
DEFINE_START(check_start, SOURCE_CHECK)

static void add_sources(void)
{
    const size_t size = sizeof(struct source);
    if (!takes(NO_IMMEDIATES)) {
        table.immediate = (lc_source){size, immediate_start, source_stop};
        table.close = (lc_source){size, close_start, NULL};
    }
    if (takes(CANNOT_STOP_IMMEDIATES))
        table.immediate.stop = NULL;
    if (!takes(NO_HOOKS)) {
        table.idle = (lc_source){size, idle_start, source_stop};
        table.prepare = (lc_source){size, prepare_start, source_stop};
        table.check = (lc_source){size, check_start, source_stop};
    }
    if (!takes(NO_THREADS)) {
        table.wake = (lc_source){size, wake_start, source_stop};
        table.wake_send = source_signal;
        table.job_size = size;
        table.job_queue = job_queue;
        table.job_cancel = job_cancel;
    }
}

static void add_facts(void)
{
    table.traits = (takes(NEVER_ENDS) ? 0U : LC_EXITS_WHEN_IDLE) |
                   (takes(ONE_LOOP) ? 0U : LC_MANY_LOOPS) |
                   (takes(ONE_SHOT_IO) ? LC_ONE_SHOT_IO : 0U);
    table.timer_resolution = takes(COARSE_CLOCK) ? COARSE_TICK : 0;
    table.min_delay = takes(SHORTEST_DELAY) ? 2 * LC_MS : 0;
    table.max_timers = takes(FEW_TIMERS) ? 8 : 0;
    table.descriptor_limit = takes(FEW_DESCRIPTORS) ? 128 : 0;
}

const lc_adapter *loopcheck_adapter(void)
{
    const char *name = getenv("LEGAL_LOOP");
    if (name == NULL || !freedoms_choose(name))
        return NULL;
    table = (lc_adapter){
        .contract = LC_CONTRACT,
        .size = sizeof table,
        .name = "legal",
        .version = version,
        .create = loop_create,
        .destroy = loop_destroy,
        .timer_size = sizeof(struct source),
        .timer_start = timer_restart,
        .timer_cancel = source_stop,
        .turn = takes(ONLY_RUN_AND_STOP) ? NULL : turn,
        .run = takes(ONLY_TURN) ? NULL : run,
        .stop = takes(ONLY_TURN) ? NULL : stop,
        .now = takes(CACHED_CLOCK) ? now : NULL,
        .update_time = takes(CACHED_CLOCK) ? update_time : NULL,
        .interval_start = interval_start,
        .timer_restart = timer_restart,
        .io_size = sizeof(struct source),
        .io_start = io_start,
        .io_stop = source_stop,
        .set_ref = takes(NO_UNREF) ? NULL : source_set_ref,
    };
    add_sources();
    add_facts();
    return &table;
}

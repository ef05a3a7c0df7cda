#include "suites/child/interpreter.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/kernel_timers.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"
#include "suites/child/inputs.h"
#include "suites/child/watchdog.h"

enum {
    /* A descriptor is closed only after this many more, so that each `io` gets a fresh number. */
    RETIRED_DESCRIPTORS = 64
};

/* The handle that one execution of a scheduling statement made. */
struct scheduled {
    struct handle *handle; /* it has either this or an input */
    struct input *input;
    struct scheduled *older; /* in `inputs` or `unreleased` */
    uint32_t number, statement;
    bool cleared;
    bool released; /* under `holds` */
};

/* A body that is being run. */
struct frame {
    uint32_t owner, next;
    uint64_t repeats;
};

static const struct statement *statements;
static struct loop *loop;
static struct scheduled **named;
static struct scheduled *inputs;     /* so that a leak checker finds them */
static struct scheduled *unreleased; /* the holds since the last `release-all`, newest first */
static bool has_fresh_clock;
static uint32_t scheduled_count;
static uint64_t *reached; /* by each `first` and `at` */
static struct frame *frames;
static size_t depth;
static bool exited;

static struct event *events;
static _Atomic uint32_t event_count;

static pthread_mutex_t holds = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;

static void record(enum event_type type, uint32_t number, uint32_t statement, uint64_t value)
{
    uint32_t index = event_count++;
    if (index >= EVENT_LIMIT)
        host_fail(0, "record more than the limit of %d events", EVENT_LIMIT);
    struct event event = {clock_now(), value, number, statement & 0xFFFFFF, EVENT_NONE};
    events[index] = event;
    /* The type goes last, so that a child that is killed leaves no half event. */
    atomic_signal_fence(memory_order_seq_cst);
    events[index].type = type;
}

/* Another thread may be half-way through an earlier event, and a history ends at its first gap. */
static noreturn void complete_early(void)
{
    for (uint32_t count = event_count, i = 0; i < count && i < EVENT_LIMIT; i++)
        while (((const volatile struct event *)events)[i].type == EVENT_NONE)
            sched_yield();
    host_complete();
}

static uint64_t time_for(const struct scheduled *scheduled)
{
    return op_is_timer(statements[scheduled->statement].op) ? loop_now(loop) : 0;
}

static void retire_descriptor(struct handle *io)
{
    static int retired[RETIRED_DESCRIPTORS];
    static size_t count;
    int *slot = &retired[count % RETIRED_DESCRIPTORS];
    if (count++ >= RETIRED_DESCRIPTORS)
        close(*slot);
    *slot = io->fd;
}

static void work(const struct scheduled *scheduled, bool on_loop_thread)
{
    record(EVENT_WORK_BEGIN, scheduled->number, scheduled->statement, on_loop_thread);
    if (statements[scheduled->statement].op == OP_HOLD && !on_loop_thread) {
        pthread_mutex_lock(&holds);
        while (!scheduled->released)
            pthread_cond_wait(&released, &holds);
        pthread_mutex_unlock(&holds);
    }
    record(EVENT_WORK_END, scheduled->number, scheduled->statement, on_loop_thread);
}

static void run_body(uint32_t number, uint32_t owner, uint64_t value);

/* Nothing here is safe to touch from two threads, so a callback on another one ends the run. */
static void require_loop_thread(const struct scheduled *scheduled)
{
    if (pthread_equal(pthread_self(), loop->thread))
        return;
    record(EVENT_WRONG_THREAD, scheduled->number, scheduled->statement, 0);
    complete_early();
}

static void on_input(void *data, uint64_t value)
{
    const struct scheduled *scheduled = data;
    require_loop_thread(scheduled);
    if (!exited)
        run_body(scheduled->number, scheduled->statement, value);
}

static void on_callback(struct handle *handle, unsigned flags)
{
    const struct scheduled *scheduled = handle->data;
    if (flags & LC_WORK)
        return work(scheduled, pthread_equal(pthread_self(), loop->thread));
    require_loop_thread(scheduled);
    if (!exited && !(flags & LC_CANCELLED)) {
        if (handle->kind == CAP_IO)
            handle_stop(handle); /* an `io` is for one call */
        run_body(scheduled->number, scheduled->statement, time_for(scheduled));
    }
}

static void start(const struct scheduled *scheduled, const struct statement *statement)
{
    if (op_is_timer(statement->op)) {
        if (has_fresh_clock)
            loop_update_time(loop);
        handle_start_timer(scheduled->handle, statement->number);
        record(EVENT_ARMED, scheduled->number, scheduled->statement, 0);
    } else if (statement->op == OP_IO) {
        int fd = eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC);
        scheduled->handle->on_stopped = retire_descriptor;
        handle_watch(scheduled->handle, host_require(fd < 0 ? -errno : fd, "open a descriptor"),
                     LC_READABLE);
    } else {
        handle_start(scheduled->handle);
    }
}

static void schedule(uint32_t index)
{
    static const enum capability kinds[] = {
        [OP_TICK] = CAP_TICK,
        [OP_MICRO] = CAP_MICROTASK,
        [OP_TIMEOUT] = CAP_TIMEOUT,
        [OP_INTERVAL] = CAP_INTERVAL,
        [OP_PENDING] = CAP_PENDING,
        [OP_IO] = CAP_IO,
        [OP_WORK] = CAP_JOB,
        [OP_HOLD] = CAP_JOB,
        [OP_IMMEDIATE] = CAP_IMMEDIATE,
        [OP_CLOSE] = CAP_CLOSE,
        [OP_BEFORE_EXIT] = CAP_BEFORE_EXIT,
    };
    const struct statement *statement = &statements[index];
    struct scheduled *scheduled = host_allocate(sizeof *scheduled);
    *scheduled = (struct scheduled){.number = ++scheduled_count, .statement = index};
    named[statement->word] = scheduled;
    record(EVENT_SCHEDULE, scheduled->number, index, time_for(scheduled));
    if (op_is_external(statement->op)) {
        scheduled->older = inputs;
        inputs = scheduled;
        scheduled->input = input_start(loop, statement, on_input, scheduled);
        return;
    }
    if (statement->op == OP_HOLD) {
        scheduled->older = unreleased;
        unreleased = scheduled;
    }
    scheduled->handle = handle_new(loop, kinds[statement->op], on_callback, scheduled);
    start(scheduled, statement);
}

/* A callback that the loop announces with its answer is part of the scenario's outcome. */
static void clear(struct scheduled *scheduled, uint32_t index)
{
    struct handle *handle = scheduled->handle;
    scheduled->cleared = true;
    handle->gets_late_notice |= handle->active;
    record(EVENT_CLEAR, scheduled->number, index, handle_stop(handle));
}

static void refresh(const struct scheduled *scheduled, uint32_t index)
{
    record(EVENT_REFRESH, scheduled->number, index, loop_now(loop));
    if (scheduled->cleared)
        handle_restart_cancelled_timer(scheduled->handle);
    else
        handle_restart_timer(scheduled->handle, statements[scheduled->statement].number);
    record(EVENT_ARMED, scheduled->number, index, 0);
}

static void set_ref(const struct scheduled *scheduled, uint32_t index, bool referenced)
{
    record(referenced ? EVENT_REF : EVENT_UNREF, scheduled->number, index, 0);
    /* A timer that has fired keeps the setting, for when it is refreshed. */
    if (!scheduled->cleared &&
        (scheduled->handle->active || scheduled->handle->kind == CAP_TIMEOUT))
        handle_set_ref(scheduled->handle, referenced);
}

static void release(struct scheduled *scheduled, uint32_t index)
{
    record(EVENT_RELEASE, scheduled->number, index, 0);
    pthread_mutex_lock(&holds);
    scheduled->released = true;
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&holds);
}

/* One broadcast serves all, since each would wake every thread of a large pool. */
static void release_all(uint32_t index)
{
    pthread_mutex_lock(&holds);
    for (; unreleased != NULL; unreleased = unreleased->older) {
        record(EVENT_RELEASE, unreleased->number, index, 0);
        unreleased->released = true;
    }
    pthread_cond_broadcast(&released);
    pthread_mutex_unlock(&holds);
}

static void act_on_input(const struct scheduled *scheduled, uint32_t index)
{
    const enum op op = statements[index].op;
    if (op == OP_CLEAR) {
        input_stop(scheduled->input);
        record(EVENT_CLEAR, scheduled->number, index, LC_STOPPED);
    } else if (op == OP_HANG_UP) {
        record(EVENT_HANG_UP, scheduled->number, index, 0);
        input_hang_up(scheduled->input);
    } else {
        record(EVENT_SEND, scheduled->number, index, 0);
        (op == OP_SEND ? input_send : input_send_later)(scheduled->input);
    }
}

static void act_on(struct scheduled *scheduled, uint32_t index)
{
    enum op op = statements[index].op;
    if (scheduled->input != NULL) {
        act_on_input(scheduled, index);
    } else if (op == OP_CLEAR) {
        clear(scheduled, index);
    } else if (op == OP_REFRESH) {
        refresh(scheduled, index);
    } else if (op == OP_RELEASE) {
        release(scheduled, index);
    } else {
        set_ref(scheduled, index, op == OP_REF);
    }
}

/* The simulation uses processor time of its own, and it sees a loop that spins for itself. */
static uint64_t processor_time(void)
{
    return simulation_is_on ? 0 : clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static void set_pool_variable(uint64_t size)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)size);
    setenv("UV_THREADPOOL_SIZE", text, 1);
}

static void enter(uint32_t owner, uint64_t times)
{
    if (times == 0 || statements[owner].end == owner + 1)
        return;
    if (depth == DEPTH_LIMIT)
        host_fail(0, "go deeper than the limit of %d open calls and bodies, at line %u",
                  DEPTH_LIMIT, statements[owner].line);
    frames[depth++] = (struct frame){owner, owner + 1, times - 1};
}

static void execute(uint32_t number, uint32_t index)
{
    const struct statement *statement = &statements[index];
    switch (statement->op) {
    case OP_LOG:
        return record(EVENT_LOG, number, index, 0);
    case OP_SPIN:
        return simulation_is_on ? simulation_spin(statement->number)
                                : clock_spin(statement->number);
    case OP_WITHIN:
    case OP_BEYOND:
    case OP_ON_TIME:
        return record(EVENT_MEASURE, number, index, 0);
    case OP_CPU_START:
    case OP_CPU_UNDER:
        return record(EVENT_MEASURE, number, index, processor_time());
    case OP_RELEASE_ALL:
        return release_all(index);
    case OP_POOL_ENV:
        return set_pool_variable(statement->number);
    case OP_DEF:
        return;
    case OP_CALL:
        return enter((uint32_t)statement->number, 1);
    case OP_REPEAT:
        return enter(index, statement->number);
    case OP_FIRST:
        return enter(index, ++reached[index] <= statement->number);
    case OP_AT:
        return enter(index, ++reached[index] == statement->number);
    default:
        if (op_schedules(statement->op))
            schedule(index);
        else if (named[statement->word] != NULL)
            act_on(named[statement->word], index);
    }
}

static void run_body(uint32_t number, uint32_t owner, uint64_t value)
{
    record(EVENT_BEGIN, number, owner, value);
    if (depth > 0)
        complete_early(); /* one callback inside another: the history shows it, and ends there */
    for (enter(owner, 1); depth > 0;) {
        struct frame *frame = &frames[depth - 1];
        uint32_t index = frame->next;
        if (index < statements[frame->owner].end) {
            frame->next = statements[index].end;
            execute(number, index);
        } else if (frame->repeats > 0) {
            frame->repeats--;
            frame->next = frame->owner + 1;
        } else {
            depth--;
        }
    }
    kernel_timers_note_processor();
    if (!simulation_is_on && loop->callbacks % 32 == 0 && loop->timers > 0 &&
        loops_next_deadline(0) < clock_now() - COARSE_CLOCK_MS * LC_MS)
        kernel_timers_let_fire();
    record(EVENT_END, number, owner, 0);
}

static void record_sleep(uint64_t duration, uint64_t timeout)
{
    record(EVENT_WAIT, 0, 0, timeout);
    record(EVENT_SLEEP, 0, 0, duration);
}

static void record_pause(uint64_t duration)
{
    record(EVENT_PAUSE, 0, 0, duration);
}

static void record_spin(uint64_t last_timeout)
{
    record(EVENT_WAIT, 0, 0, last_timeout);
    record(EVENT_SPIN, 0, 0, 0);
}

static bool has_watch(const struct request *request)
{
    for (uint32_t i = 0; i < request->statement_count; i++)
        if (statements[i].op == OP_WATCH || statements[i].op == OP_WATCH_PIPE)
            return true;
    return false;
}

void interpret(const lc_adapter *adapter, struct request *request)
{
    statements = request->statements;
    events = (struct event *)(void *)((char *)request + events_offset(request->statement_count));
    named = host_allocate(request->word_count * sizeof(struct scheduled *));
    reached = host_allocate(request->statement_count * sizeof *reached);
    frames = host_allocate(DEPTH_LIMIT * sizeof *frames);
    has_fresh_clock = request->fresh_clock;

    loop = loop_open(adapter, request->needs, request->default_clock ? 0 : LC_NEEDS_PRECISION);
    if ((has_watch(request) || host_is_wrapped()) && !simulation_is_on)
        watchdog_start(loop, request);
    simulation_set_hooks(&(struct simulation_hooks){
        .on_sleep = record_sleep,
        .on_pause = record_pause,
        .on_spin = record_spin,
        .next_deadline = loops_next_deadline,
    });
    run_body(0, 0, 0);
    loop_run(loop);
    exited = true;
    record(EVENT_EXIT, 0, 0, 0);

    /* A loop that ended too soon holds work that cannot be stopped, so it is not destroyed. */
    if (loop->referenced == 0)
        loop_close(loop);
}

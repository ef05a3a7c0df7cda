#include "suites/child/interpreter.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdnoreturn.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"

enum {
    /* A descriptor is closed only after this many more, so that each `io` gets a fresh number. */
    RETIRED_DESCRIPTORS = 64
};

/* The handle that one execution of a scheduling statement made. */
struct scheduled {
    struct handle *handle;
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

static void run_body(uint32_t number, uint32_t owner, uint64_t now);

static void on_callback(struct handle *handle, unsigned flags)
{
    const struct scheduled *scheduled = handle->data;
    bool on_loop_thread = pthread_equal(pthread_self(), loop->thread);
    if (flags & LC_WORK) {
        work(scheduled, on_loop_thread);
    } else if (!on_loop_thread) {
        record(EVENT_WRONG_THREAD, scheduled->number, scheduled->statement, 0);
        complete_early(); /* nothing here is safe to touch from two threads */
    } else if (!exited && !(flags & LC_CANCELLED)) {
        if (handle->kind == CAP_IO)
            handle_stop(handle); /* an `io` is for one call */
        run_body(scheduled->number, scheduled->statement, time_for(scheduled));
    }
}

static void start(const struct scheduled *scheduled, const struct statement *statement)
{
    if (op_is_timer(statement->op)) {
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
        [OP_TICK] = CAP_TICK,         [OP_MICRO] = CAP_MICROTASK, [OP_TIMEOUT] = CAP_TIMEOUT,
        [OP_INTERVAL] = CAP_INTERVAL, [OP_PENDING] = CAP_PENDING, [OP_IO] = CAP_IO,
        [OP_WORK] = CAP_JOB,          [OP_HOLD] = CAP_JOB,        [OP_IMMEDIATE] = CAP_IMMEDIATE,
        [OP_CLOSE] = CAP_CLOSE,
    };
    const struct statement *statement = &statements[index];
    struct scheduled *scheduled = host_allocate(sizeof *scheduled);
    *scheduled = (struct scheduled){
        .handle = handle_new(loop, kinds[statement->op], on_callback, scheduled),
        .number = ++scheduled_count,
        .statement = index,
    };
    named[statement->word] = scheduled;
    record(EVENT_SCHEDULE, scheduled->number, index, time_for(scheduled));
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

static void act_on(struct scheduled *scheduled, uint32_t index)
{
    enum op op = statements[index].op;
    if (op == OP_CLEAR) {
        clear(scheduled, index);
    } else if (op == OP_REFRESH) {
        refresh(scheduled, index);
    } else if (op == OP_RELEASE) {
        release(scheduled, index);
    } else {
        set_ref(scheduled, index, op == OP_REF);
    }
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

static void run_body(uint32_t number, uint32_t owner, uint64_t now)
{
    record(EVENT_BEGIN, number, owner, now);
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
    record(EVENT_END, number, owner, 0);
}

static void record_sleep(uint64_t duration)
{
    record(EVENT_SLEEP, 0, 0, duration);
}

static void record_pause(uint64_t duration)
{
    record(EVENT_PAUSE, 0, 0, duration);
}

static void record_spin(void)
{
    record(EVENT_SPIN, 0, 0, 0);
}

void interpret(const lc_adapter *adapter, struct request *request)
{
    statements = request->statements;
    events = (struct event *)(void *)((char *)request + events_offset(request->statement_count));
    named = host_allocate(request->word_count * sizeof(struct scheduled *));
    reached = host_allocate(request->statement_count * sizeof *reached);
    frames = host_allocate(DEPTH_LIMIT * sizeof *frames);

    loop = loop_open(adapter, request->needs, LC_NEEDS_PRECISION);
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

#include "suites/child/senders.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/process.h"
#include "adapters/harness/child/scheduler/scheduler.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/child/wake.h"
#include "adapters/harness/common/clock.h"
#include "suites/child/children.h"
#include "suites/child/own_loop.h"
#include "suites/child/streams.h"
#include "suites/child/tasks.h"

#define SEND_LATER_DELAY (100 * LC_MS)

enum {
    THREAD_LIMIT = 10000 /* that have not been joined */
};

struct sender {
    pthread_t thread;
    struct sender *older;
    const struct statement *statement;
    bool is_racing;
    uint32_t calls_at_send; /* of the object that it last sent to */
    struct object *named[]; /* as they were when it started */
};

static struct sender *senders;
static size_t sender_count;
static atomic_bool must_end;
static _Thread_local struct sender *self;

void sleep_for(uint64_t duration)
{
    if (simulation_is_on)
        return simulation_spin(duration);
    const struct timespec end = timespec_from_ns(clock_now() + duration);
    pthread_mutex_lock(&scenario.progress_lock);
    while (!(must_end && self != NULL) &&
           pthread_cond_clockwait(&scenario.progress, &scenario.progress_lock, CLOCK_MONOTONIC,
                                  &end) == 0)
        continue;
    pthread_mutex_unlock(&scenario.progress_lock);
}

/* A thread that only has to let time pass leaves the processors to the loop. */
unsigned do_spin(const struct statement *statement, struct object *target)
{
    if (simulation_is_on || (self != NULL && statement->number >= LC_MS))
        sleep_for(statement->number);
    else
        clock_spin(statement->number);
    return 0;
}

/* ---- Signals ---- */

static bool was_watched[NSIG];

void senders_prepare_signal(int number)
{
    if (was_watched[number])
        return;
    was_watched[number] = true;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    signal(number, SIG_DFL);
}

static int unused_signal(void)
{
    for (const struct choice *choice = syntax[OP_SIGNAL_OF].choices; choice->word != NULL; choice++)
        if (!was_watched[choice->number])
            return (int)choice->number;
    host_fail(0, "watch more than the limit of 4 signals");
}

unsigned do_signal(const struct statement *statement, struct object *target)
{
    const int number = statement->op == OP_SIGNAL ? unused_signal() : (int)statement->number;
    senders_prepare_signal(number);
    struct object *object = object_new(statement);
    object->is_cleared = !signal_watch(object->handle, number);
    return object->is_cleared ? GOT_ERROR : 0;
}

void senders_check_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!was_watched[number] || signal_is_watched(number) || sigaction(number, NULL, &action))
            continue;
        if (action.sa_handler != SIG_DFL)
            record(EVENT_SEEN, NULL, SEEN_SIGNAL_CAUGHT, (uint64_t)number);
        else if (sigismember(&blocked, number))
            record(EVENT_SEEN, NULL, SEEN_SIGNAL_BLOCKED, (uint64_t)number);
        was_watched[number] = false;
    }
}

static atomic_uint interruptions;

static void count_interruption(int number)
{
    interruptions++;
}

/* It waits for the handler, so that a loop which does not get a processor is sent no more. */
unsigned do_interrupt(const struct statement *statement, struct object *target)
{
    const unsigned before = interruptions;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL);
    record(EVENT_DISTURB, NULL, DISTURBANCE_INTERRUPT, 0);
    pthread_kill(scenario.loop->thread, SIGALRM);
    while (self != NULL && interruptions == before && !must_end)
        sleep_for(50 * LC_US);
    return 0;
}

/* ---- Sending ---- */

void senders_note_call(struct object *object)
{
    if (senders == NULL || !is_among(object->handle, INPUT_KINDS))
        return;
    pthread_mutex_lock(&scenario.progress_lock);
    object->calls++;
    pthread_cond_broadcast(&scenario.progress);
    pthread_mutex_unlock(&scenario.progress_lock);
}

static bool send_to(struct object *target)
{
    struct handle *handle = target->handle;
    /* This one is harmless by default, so it may come while a watcher starts or stops. */
    const bool needs_no_watcher = self != NULL && self->is_racing &&
                                  handle->id.kind == KIND_SIGNAL && handle->argument == SIGWINCH;
    if ((!object_note_send(target) && !needs_no_watcher) || must_end)
        return false;
    if (is_among(handle, PEERED_KINDS))
        return streams_send(target, 1, 0);
    record(EVENT_SEND, &handle->id, 1, 0);
    if (handle->id.kind == KIND_WAKE) {
        handle_wake(handle);
    } else {
        kill(getpid(), (int)handle->argument);
        if (simulation_is_on)
            simulation_note_signal();
    }
    return true;
}

unsigned do_send(const struct statement *statement, struct object *target)
{
    if (self == NULL) {
        send_to(target);
        return 0;
    }
    pthread_mutex_lock(&scenario.progress_lock);
    self->calls_at_send = target->calls;
    pthread_mutex_unlock(&scenario.progress_lock);
    pthread_rwlock_rdlock(&scenario.senders_lock);
    if (send_to(target))
        record(EVENT_SENT, &target->handle->id, 1, 0);
    pthread_rwlock_unlock(&scenario.senders_lock);
    return 0;
}

/* ---- Threads ---- */

static void await_call(const struct object *target)
{
    pthread_mutex_lock(&scenario.progress_lock);
    while (target->calls == self->calls_at_send && !must_end)
        pthread_cond_wait(&scenario.progress, &scenario.progress_lock);
    pthread_mutex_unlock(&scenario.progress_lock);
}

static void run_in_thread(const struct statement *owner)
{
    const struct statement *const all = scenario.statements;
    for (const struct statement *statement = owner + 1; statement < all + owner->end && !must_end;
         statement = all + statement->end) {
        struct object *target = self->named[statement->target];
        current_statement = (uint32_t)(statement - all);
        if (statement->op == OP_REPEAT)
            for (uint64_t i = 0; i < statement->number && !must_end; i++)
                run_in_thread(statement);
        else if (statement->op == OP_SPIN)
            do_spin(statement, NULL);
        else if (statement->op == OP_INTERRUPT)
            do_interrupt(statement, NULL);
        else if (statement->op == OP_WORK_ON_OWN_LOOP)
            own_loop_do_one_job(scenario.loop->adapter);
        else if (target != NULL && statement->op == OP_KILL)
            do_kill(statement, target);
        else if (target != NULL && statement->op == OP_AWAIT)
            await_call(target);
        else if (target != NULL)
            (statement->op == OP_SEND ? do_send : do_release)(statement, target);
    }
}

static void *run_sender(void *sender)
{
    self = sender;
    const struct statement *statement = self->statement;
    if (self->is_racing)
        scheduler_await_turn();
    if (op_starts_thread(statement->op)) {
        run_in_thread(statement);
        return NULL;
    }
    sleep_for(SEND_LATER_DELAY);
    current_statement = (uint32_t)(statement - scenario.statements);
    do_send(statement, self->named[statement->target]);
    return NULL;
}

/* For `race` and `send-later` too. */
unsigned do_thread(const struct statement *statement, struct object *target)
{
    if (++sender_count > THREAD_LIMIT)
        host_fail(0, "have more than the limit of %d threads that are not joined", THREAD_LIMIT);
    const size_t size = scenario.word_count * sizeof(struct object *);
    struct sender *sender = host_allocate(sizeof *sender + size);
    sender->older = senders;
    sender->statement = statement;
    memcpy(sender->named, scenario.named, size);
    senders = sender;
    sender->is_racing = statement->op == OP_RACE && scheduler_begin();
    sender->thread = host_start_thread(run_sender, sender);
    if (sender->is_racing)
        scheduler_await_turn();
    return 0;
}

void senders_join(void)
{
    for (; senders != NULL; senders = senders->older)
        pthread_join(senders->thread, NULL);
    sender_count = 0;
}

bool senders_only_one_races(void)
{
    return senders != NULL && senders->is_racing && senders->older == NULL;
}

void senders_forget(void)
{
    senders = NULL;
    sender_count = 0;
    scenario_reset_locks();
}

void senders_finish(void)
{
    pthread_mutex_lock(&scenario.progress_lock);
    must_end = true;
    pthread_cond_broadcast(&scenario.progress);
    pthread_mutex_unlock(&scenario.progress_lock);
    senders_join();
    must_end = false;
}

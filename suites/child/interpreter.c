/* Running a scenario: its bodies, and the statements that steer the run. */
#include "suites/child/interpreter.h"

#include <string.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/process.h"
#include "adapters/harness/child/scheduler/scheduler.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"
#include "suites/child/children.h"
#include "suites/child/invariants.h"
#include "suites/child/senders.h"
#include "suites/child/streams.h"
#include "suites/child/tasks.h"
#include "suites/child/watchdog.h"
#include "suites/child/watchers.h"

/* A body that is being run. */
struct frame {
    uint32_t owner, next;
    uint64_t repeats;
    unsigned outcome; /* that `on` asks about */
};

static const struct request *request;
static struct loop *first_loop, *other_loop;
static const struct handle *running; /* NULL for the script */
static uint64_t *reached;            /* by each `first` and `at` */
static struct frame frames[DEPTH_LIMIT];
static size_t depth;
static bool has_ended, is_forked;

static uint32_t index_of(const struct statement *statement)
{
    return (uint32_t)(statement - scenario.statements);
}

static void enter(uint32_t owner, uint64_t times, unsigned outcome)
{
    if (times == 0 || scenario.statements[owner].end == owner + 1)
        return;
    if (depth == DEPTH_LIMIT)
        host_fail(0, "go deeper than the limit of %d open calls and bodies, at line %u",
                  DEPTH_LIMIT, scenario.statements[owner].line);
    frames[depth++] = (struct frame){owner, owner + 1, times - 1, outcome};
}

static void run_body(uint32_t owner, unsigned outcome);

/* ---- Statements ---- */

static unsigned do_block(const struct statement *statement, struct object *target)
{
    const uint32_t index = index_of(statement);
    const unsigned outcome = frames[depth - 1].outcome;
    if (statement->op == OP_CALL)
        enter((uint32_t)statement->number, 1, outcome);
    else if (statement->op == OP_REPEAT)
        enter(index, statement->number, outcome);
    else if (statement->op == OP_FIRST)
        enter(index, ++reached[index] <= statement->number, outcome);
    else if (statement->op == OP_AT)
        enter(index, ++reached[index] == statement->number, outcome);
    else if (statement->op == OP_ON)
        enter(index, (outcome & statement->number) != 0, outcome);
    return 0;
}

/* The simulation uses processor time of its own, and it sees a loop that spins for itself. */
static unsigned do_note(const struct statement *statement, struct object *target)
{
    const bool is_of_cpu = statement->op == OP_CPU_START || statement->op == OP_CPU_UNDER;
    record(statement->op == OP_LOG ? EVENT_LOG : EVENT_MEASURE,
           running != NULL ? &running->id : NULL,
           is_of_cpu && !simulation_is_on ? clock_read(CLOCK_PROCESS_CPUTIME_ID) : 0, 0);
    return 0;
}

/* A loop that does not count its work would sleep for ever in a turn with nothing to wait for. */
static unsigned do_run(const struct statement *statement, struct object *target)
{
    process_join();
    if (statement->op == OP_RUN)
        loop_run(scenario.loop);
    else if (statement->op == OP_TURN_NOWAIT || scenario.loop->referenced > 0)
        loop_turn(scenario.loop, statement->op == OP_TURN);
    return 0;
}

static unsigned do_stop(const struct statement *statement, struct object *target)
{
    if (running == NULL && scenario.loop->by_turns)
        host_unsupported("the library has no stop of its own");
    loop_stop(scenario.loop);
    return 0;
}

static unsigned do_other_loop(const struct statement *statement, struct object *target)
{
    struct loop *const usual = scenario.loop;
    if (other_loop == NULL)
        other_loop = invariants_open_loop(first_loop->adapter, request);
    scenario.loop = other_loop;
    run_body(index_of(statement), 0);
    scenario.loop = usual;
    return 0;
}

static void require_fit_for_fork(void)
{
    const kind_set carried_over = TIMER_KINDS | WATCHER_KINDS | KIND(SIGNAL);
    for (const struct object *object = scenario.newest; object != NULL; object = object->older)
        if (!is_among(object->handle, carried_over) && is_active(object->handle))
            host_unsupported("only timers and watchers of descriptors and signals carry on after a "
                             "fork, and a %s is active",
                             kind_info[object->handle->id.kind].name);
    if (other_loop != NULL || scenario.peers.has_thread)
        host_unsupported("a fork cannot take a second loop or a busy peer along");
}

/* The new process runs the body in place of the rest of the callback or the script. */
static unsigned do_fork(const struct statement *statement, struct object *target)
{
    static unsigned forks;
    if (is_forked)
        return 0;
    if (++forks > FORK_LIMIT)
        host_fail(0, "fork more than the limit of %d times", FORK_LIMIT);
    if (!senders_only_one_races())
        senders_join();
    require_fit_for_fork();
    if (process_fork(scenario.loop) != 0) {
        senders_join();
        return 0;
    }
    is_forked = true;
    senders_forget();
    run_body(index_of(statement), 0);
    depth = 0;
    return 0;
}

static unsigned do_join(const struct statement *statement, struct object *target)
{
    senders_join();
    process_join();
    return 0;
}

static unsigned do_exit(const struct statement *statement, struct object *target)
{
    process_join();
    if (is_forked)
        process_end_fork();
    watchdog_exit();
}

static unsigned do_pause_or_resume(const struct statement *statement, struct object *target)
{
    if (target->handle->id.kind == KIND_WATCHER)
        return do_want(statement, target);
    return (statement->op == OP_PAUSE ? do_pause : do_resume)(statement, target);
}

/* clang-format off */
static statement_fn *const functions[OP_COUNT] = {
    [OP_TICK] = do_task, [OP_MICRO] = do_task, [OP_PENDING] = do_task, [OP_IMMEDIATE] = do_task,
    [OP_CLOSE] = do_task, [OP_BEFORE_EXIT] = do_task, [OP_IDLE] = do_task, [OP_PREPARE] = do_task,
    [OP_CHECK] = do_task, [OP_WAKE] = do_task,
    [OP_TIMEOUT] = do_timer, [OP_INTERVAL] = do_timer, [OP_TIMEOUT_LONGEST] = do_timer,
    [OP_WORK] = do_job, [OP_HOLD] = do_job, [OP_HOLD_SLOW] = do_job,
    [OP_CLEAR] = do_clear, [OP_FREE] = do_free, [OP_REFRESH] = do_refresh,
    [OP_RESTART] = do_refresh, [OP_START] = do_start, [OP_REF] = do_ref, [OP_UNREF] = do_ref,
    [OP_RELEASE] = do_release, [OP_RELEASE_ALL] = do_release_all, [OP_POOL_ENV] = do_pool_env,

    [OP_IO] = do_io, [OP_WATCH] = do_watch, [OP_WATCH_PIPE] = do_watch, [OP_WATCH_FULL] = do_watch,
    [OP_WATCH_FILE] = do_watch_file, [OP_WATCH_SAME] = do_watch_same,
    [OP_WATCH_REUSE] = do_watch_reuse, [OP_WANT] = do_want, [OP_PAUSE] = do_pause_or_resume,
    [OP_RESUME] = do_pause_or_resume, [OP_SEND] = do_send, [OP_SEND_LATER] = do_thread,
    [OP_HANG_UP] = do_hang_up,

    [OP_STREAM] = do_open, [OP_OPEN] = do_open, [OP_OPEN_PEER] = do_open_peer,
    [OP_LISTEN] = do_listen, [OP_BIND] = do_bind, [OP_ACCEPT] = do_accept,
    [OP_CONNECT] = do_connect, [OP_CONNECT_NOWHERE] = do_connect_nowhere, [OP_WRITE] = do_write,
    [OP_PASS] = do_write, [OP_TRY_WRITE] = do_try_write, [OP_SHUTDOWN] = do_shutdown,
    [OP_PEER_WRITE] = do_peer_write, [OP_PEER_PASS] = do_peer_write, [OP_PEER_READ] = do_peer_read,
    [OP_PEER_PASS_MANY] = do_peer_write,
    [OP_PEER_SHUTDOWN] = do_hang_up, [OP_PEER_RESET] = do_hang_up,
    [OP_PEER_CONNECT] = do_peer_connect,

    [OP_SIGNAL] = do_signal, [OP_SIGNAL_OF] = do_signal, [OP_CHILD] = do_child,
    [OP_CHILD_WAITING] = do_child, [OP_CHILD_CAT] = do_child, [OP_CHILD_MISSING] = do_child,
    [OP_KILL] = do_kill, [OP_FORK] = do_fork, [OP_EXIT] = do_exit,

    [OP_THREAD] = do_thread, [OP_RACE] = do_thread, [OP_INTERRUPT] = do_interrupt, [OP_JOIN] = do_join,
    [OP_SETTLE] = do_settle,

    [OP_RUN] = do_run, [OP_TURN] = do_run, [OP_TURN_NOWAIT] = do_run, [OP_STOP] = do_stop,
    [OP_OTHER_LOOP] = do_other_loop,

    [OP_WITHIN] = do_note, [OP_BEYOND] = do_note, [OP_ON_TIME] = do_note, [OP_PROMPT] = do_note,
    [OP_CPU_START] = do_note, [OP_CPU_UNDER] = do_note, [OP_LOG] = do_note, [OP_SPIN] = do_spin,
    [OP_DEF] = do_block, [OP_CALL] = do_block, [OP_REPEAT] = do_block, [OP_FIRST] = do_block,
    [OP_AT] = do_block, [OP_ON] = do_block,
};
/* clang-format on */

/* ---- Bodies ---- */

static void execute(uint32_t index)
{
    const struct statement *statement = &scenario.statements[index];
    struct object *target = statement->target != NO_WORD ? scenario.named[statement->target] : NULL;
    if (statement->target != NO_WORD && target == NULL)
        return;
    current_statement = index;
    const unsigned outcome = functions[statement->op](statement, target);
    if (outcome != 0)
        enter(index, 1, outcome);
}

static void run_body(uint32_t owner, unsigned outcome)
{
    const size_t base = depth;
    for (enter(owner, 1, outcome); depth > base;) {
        struct frame *frame = &frames[depth - 1];
        const uint32_t index = frame->next;
        if (index < scenario.statements[frame->owner].end) {
            frame->next = scenario.statements[index].end;
            execute(index);
        } else if (frame->repeats > 0) {
            frame->repeats--;
            frame->next = frame->owner + 1;
        } else {
            depth--;
        }
    }
}

static void on_callback(struct handle *handle, unsigned outcome)
{
    struct object *object = handle->data;
    if (outcome & LC_WORK)
        return tasks_work(object);
    struct loop *const usual = scenario.loop;
    scenario.loop = handle->loop;
    running = handle;
    senders_note_call(object);
    streams_before_body(object, outcome);
    if (is_among(handle, JOB_KINDS) && !(outcome & LC_CANCELLED))
        outcome |= GOT_SUCCESS;
    if (!has_ended && !(handle->id.kind == KIND_LISTENER && is_ended(handle)))
        run_body(index_of(object->statement), outcome);
    streams_accept_and_close();
    process_join();
    running = NULL;
    scenario.loop = usual;
}

/* ---- The run ---- */

static bool needs_watchdog(void)
{
    for (uint32_t i = 0; i < request->statement_count; i++)
        if (op_makes(scenario.statements[i].op, KIND(WATCHER)) ||
            scenario.statements[i].op == OP_EXIT)
            return true;
    return host_is_wrapped();
}

/* Returns whether the loops have been destroyed. */
static bool run_round(const lc_adapter *adapter, struct event *events)
{
    memset(scenario.named, 0, scenario.word_count * sizeof(struct object *));
    memset(reached, 0, request->statement_count * sizeof *reached);
    scenario.loop = first_loop = invariants_open_loop(adapter, request);
    other_loop = NULL;
    has_ended = false;
    if (events != NULL)
        recorder_start(events);
    run_body(0, 0);
    process_join();
    scenario.loop = first_loop;
    loop_run(first_loop);
    if (is_forked)
        process_end_fork();
    has_ended = true;
    const bool are_destroyed = invariants_finish();
    scheduler_finish();
    return are_destroyed;
}

void interpret(const lc_adapter *adapter, const struct request *new_request, struct event *events)
{
    request = new_request;
    scenario.statements = request->statements;
    scenario.word_count = request->word_count;
    scenario.named = host_allocate(request->word_count * sizeof(struct object *));
    scenario.callback = on_callback;
    scenario.has_fresh_clock = request->fresh_clock;
    reached = host_allocate(request->statement_count * sizeof *reached);
    if (!simulation_is_on && needs_watchdog())
        watchdog_start(request->time_limit);

    /* Only the first round is in the history, but for what each leaves behind. The rounds end when
     * that stops growing. */
    const int descriptors = count_descriptors();
    const int64_t heap = host_heap_of_others();
    int64_t last_bytes = INT64_MIN;
    int last_open = 0;
    for (unsigned round = 0; round <= request->extra_rounds; round++) {
        if (!run_round(adapter, round == 0 ? events : NULL))
            return;
        is_recording = false;
        const int left_open = count_descriptors() - descriptors;
        const int64_t bytes = host_heap_of_others() - heap;
        record_event(EVENT_RESIDUE, NULL, (uint64_t)bytes, (uint64_t)left_open);
        if (bytes <= last_bytes && left_open <= last_open)
            return;
        last_bytes = bytes;
        last_open = left_open;
    }
}

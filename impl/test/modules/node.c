/* Random graphs of promises, run here and as JavaScript in Node 24. A chain of microtasks runs
 * beside them, so that the logs agree only if every step takes equally many. */
#include "ops.h"

enum {
    PROGRAMS = 1000,
    STEPS = 12,
    CHAIN_LENGTH = 24,
    MAX_INPUTS = 3,
};

enum kind {
    NEW,
    THEN,
    THEN_BOTH,
    CATCH,
    FINALLY,
    ASYNC,
    ALL,
    ALL_SETTLED,
    ANY,
    RACE,
    KINDS
};
enum action {
    FULFIL,
    REJECT,
    ADOPT,
    ACTIONS
};
enum moment {
    AT_ONCE,
    IN_TICK,
    IN_MICROTASK,
    IN_IMMEDIATE,
    MOMENTS
};

/* Step i makes promise i, from earlier ones. */
static struct step {
    enum kind kind;
    enum action action;
    enum moment moment;
    unsigned index, inputs[MAX_INPUTS], count, adopted;
    bool adds_tick;
    pl_promise *promise;
    pl_task task;
} steps[STEPS];

/* C has no AggregateError, so errors are not told apart in a program that may have one. */
static bool hides_errors;

static void generate(unsigned seed)
{
    seed_random(seed);
    hides_errors = false;
    for (unsigned i = 0; i < STEPS; i++) {
        struct step *step = &steps[i];
        *step = (struct step){.index = i, .kind = i < 2 ? NEW : random_below(KINDS)};
        step->action = random_below(i > 0 ? ACTIONS : ADOPT);
        step->moment = random_below(MOMENTS);
        step->adds_tick = random_below(4) == 0;
        /* A race of none never settles. */
        step->count =
            step->kind == RACE ? 1 + random_below(MAX_INPUTS) : random_below(MAX_INPUTS + 1);
        step->adopted = i > 0 ? random_below(i) : 0;
        for (unsigned k = 0; k < MAX_INPUTS && i > 0; k++)
            step->inputs[k] = random_below(i);
        hides_errors |= step->kind == ANY;
    }
}

/* ---- As JavaScript -------------------------------------------------------------------------- */

static const char prelude[] =
    "let log, p, hidesErrors; const programs = [];\n"
    "const value = (i, v) => log.push(`${i}=${Array.isArray(v) ? v.length : v}`);\n"
    "const error = (i, e) => log.push(`${i}!${hidesErrors ? 0 : e}`);\n"
    "const tick = () => process.nextTick(() => log.push('tick'));\n"
    "const chain = (n) => queueMicrotask(() => { log.push('|'); if (n > 1) chain(n - 1); });\n"
    "const moments = [(f) => f(), process.nextTick, queueMicrotask, setImmediate];\n"
    "process.on('unhandledRejection', (e, promise) => log.push(`lost${p.indexOf(promise)}`));\n"
    "process.on('rejectionHandled', () => {});\n"
    "process.on('beforeExit', () => {\n"
    "    if (log) console.log(log.join(' '));\n"
    "    log = programs.length ? [] : null; p = [];\n"
    "    if (log) setImmediate(programs.shift());\n"
    "});\n";

static void write_action(FILE *js, const struct step *step)
{
    fputs(step->adds_tick ? "tick(); " : "", js);
    if (step->action == ADOPT)
        fprintf(js, "return p[%u]; ", step->adopted);
    else
        fprintf(js, "%s %u; ", step->action == FULFIL ? "return" : "throw", 100 + step->index);
}

static void write_handler(FILE *js, const struct step *step, const char *logger)
{
    fprintf(js, "(x = 0) => { %s(%u, x); ", logger, step->index);
    write_action(js, step);
    fputs("}, ", js);
}

static void write_step(FILE *js, const struct step *step)
{
    static const char *const names[KINDS] = {
        [THEN] = "then", [THEN_BOTH] = "then",         [CATCH] = "catch", [FINALLY] = "finally",
        [ALL] = "all",   [ALL_SETTLED] = "allSettled", [ANY] = "any",     [RACE] = "race"};
    fprintf(js, "p[%u] = ", step->index);
    if (step->kind == NEW) {
        fprintf(js, "new Promise((yes, no) => moments[%d](() => { chain(%d); try { yes((() => { ",
                step->moment, step->moment == IN_IMMEDIATE ? CHAIN_LENGTH : 1);
        write_action(js, step);
        fputs("})()); } catch (e) { no(e); } }));\n", js);
    } else if (step->kind == ASYNC) {
        fputs("(async () => { ", js);
        for (unsigned k = 0; k < step->count; k++)
            fprintf(js, "try { value(%u, await p[%u]); } catch (e) { error(%u, e); } ", step->index,
                    step->inputs[k], step->index);
        write_action(js, step);
        fputs("})();\n", js);
    } else if (step->kind >= ALL) {
        fprintf(js, "Promise.%s([", names[step->kind]);
        for (unsigned k = 0; k < step->count; k++)
            fprintf(js, "p[%u], ", step->inputs[k]);
        fputs("]);\n", js);
    } else {
        fprintf(js, "p[%u].%s(", step->inputs[0], names[step->kind]);
        write_handler(js, step, step->kind == CATCH ? "error" : "value");
        if (step->kind == THEN_BOTH)
            write_handler(js, step, "error");
        fputs(");\n", js);
    }
}

static void write_programs(const char *path)
{
    FILE *js = fopen(path, "w");
    fputs(prelude, js);
    for (unsigned seed = 1; seed <= PROGRAMS; seed++) {
        generate(seed);
        fprintf(js, "programs.push(() => { hidesErrors = %d; chain(%d);\n", hides_errors,
                CHAIN_LENGTH);
        for (unsigned i = 0; i < STEPS; i++)
            write_step(js, &steps[i]);
        fputs("});\n", js);
    }
    assert_ok(fclose(js));
}

/* ---- In C ----------------------------------------------------------------------------------- */

struct microtask_chain {
    pl_task task;
    int left;
};

static void mark(pl_loop *loop, pl_task *task)
{
    struct microtask_chain *chain = (struct microtask_chain *)task;
    note("|");
    if (--chain->left > 0)
        pl_task_queue(loop, task, PL_MICROTASK, mark);
    else
        free(chain);
}

static void start_chain(pl_loop *loop, int length)
{
    struct microtask_chain *chain = zeroed(sizeof *chain);
    chain->left = length;
    pl_task_queue(loop, &chain->task, PL_MICROTASK, mark);
}

static pl_outcome act(pl_loop *loop, const struct step *step)
{
    int number = 100 + (int)step->index;
    if (step->adds_tick)
        note_from(loop, PL_TICK, "tick");
    if (step->action == ADOPT)
        return (pl_outcome){.adopt = pl_promise_retain(steps[step->adopted].promise)};
    return step->action == FULFIL ? (pl_outcome){.number = number} : (pl_outcome){.error = -number};
}

static void log_outcome(const struct step *step, pl_outcome outcome)
{
    if (outcome.error < 0)
        note("%u!%d", step->index, hides_errors ? 0 : -outcome.error);
    else
        note("%u=%d", step->index, (int)outcome.number);
}

static pl_outcome handle(pl_loop *loop, pl_outcome outcome, void *data)
{
    const struct step *step = data;
    log_outcome(step, step->kind == FINALLY ? (pl_outcome){0} : outcome);
    return act(loop, step);
}

static pl_outcome await_inputs(pl_loop *loop, pl_coroutine *self, void *data)
{
    const struct step *step = data;
    for (unsigned k = 0; k < step->count; k++)
        log_outcome(step, pl_await(self, pl_promise_retain(steps[step->inputs[k]].promise)));
    return act(loop, step);
}

static void resolve_new(pl_loop *loop, pl_task *task)
{
    const struct step *step = task->data;
    start_chain(loop, step->moment == IN_IMMEDIATE ? CHAIN_LENGTH : 1);
    pl_promise_resolve(step->promise, act(loop, step));
}

static int make_new(pl_loop *loop, struct step *step)
{
    static const pl_queue queues[] = {
        [IN_TICK] = PL_TICK, [IN_MICROTASK] = PL_MICROTASK, [IN_IMMEDIATE] = PL_IMMEDIATE};
    assert_ok(pl_promise_new(loop, &step->promise));
    step->task.data = step;
    if (step->moment != AT_ONCE)
        return pl_task_queue(loop, &step->task, queues[step->moment], resolve_new);
    resolve_new(loop, &step->task);
    return 0;
}

static int make(pl_loop *loop, struct step *step)
{
    pl_promise *inputs[MAX_INPUTS], **made = &step->promise;
    for (unsigned k = 0; k < MAX_INPUTS; k++)
        inputs[k] = steps[step->inputs[k]].promise;
    switch (step->kind) {
    case THEN:
        return pl_promise_then(inputs[0], handle, NULL, step, made);
    case THEN_BOTH:
        return pl_promise_then(inputs[0], handle, handle, step, made);
    case CATCH:
        return pl_promise_catch(inputs[0], handle, step, made);
    case FINALLY:
        return pl_promise_finally(inputs[0], handle, step, made);
    case ASYNC:
        return pl_async(loop, await_inputs, step, 0, made);
    case ALL:
        return pl_promise_all(loop, inputs, step->count, made);
    case ALL_SETTLED:
        return pl_promise_all_settled(loop, inputs, step->count, made);
    case ANY:
        return pl_promise_any(loop, inputs, step->count, made);
    case RACE:
        return pl_promise_race(loop, inputs, step->count, made);
    default:
        return make_new(loop, step);
    }
}

static void start_program(pl_loop *loop, pl_task *task)
{
    start_chain(loop, CHAIN_LENGTH);
    for (unsigned i = 0; i < STEPS; i++)
        assert_ok(make(loop, &steps[i]));
}

static void note_lost(pl_loop *loop, pl_promise *promise, int error)
{
    int index = STEPS - 1;
    while (index >= 0 && steps[index].promise != promise)
        index--;
    note("lost%d", index);
}

static const char *log_of_program(pl_loop *loop, unsigned seed)
{
    pl_task task = {0};
    generate(seed);
    assert_ok(pl_task_queue(loop, &task, PL_IMMEDIATE, start_program));
    assert_ok(pl_run(loop));
    for (unsigned i = 0; i < STEPS; i++)
        pl_promise_release(steps[i].promise);
    return take_trace();
}

static bool has_node_24(void)
{
    char version[64] = "";
    FILE *node = popen("\"${NODE:-node}\" --version 2>&1", "r");
    bool is_24 = fgets(version, sizeof version, node) != NULL && strncmp(version, "v24.", 4) == 0;
    pclose(node);
    return is_24;
}

LOOP_TEST(promise, random_programs_run_step_for_step_as_in_node_24)
{
    static char line[8192];
    if (!has_node_24()) {
        cr_assert(getenv("NODE") == NULL, "NODE is not Node 24");
        skip_test("needs Node 24: set NODE to its path");
    }
    write_programs(scratch_path());
    setenv("SCRIPT", scratch_path(), 1);
    FILE *node = popen("\"${NODE:-node}\" \"$SCRIPT\"", "r");

    pl_on_unhandled_rejection(note_lost);
    for (unsigned seed = 1; seed <= PROGRAMS; seed++) {
        cr_assert(fgets(line, sizeof line, node) != NULL, "Node stopped at program %u", seed);
        line[strcspn(line, "\n")] = '\0';
        const char *ours = log_of_program(loop, seed);
        cr_assert(strcmp(ours, line) == 0, "program %u\nNode: %s\nhere: %s", seed, line, ours);
    }
    assert_ok(pclose(node));
    remove_scratch();
}

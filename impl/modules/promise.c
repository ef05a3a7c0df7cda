/*
 * Promises, step for step as ECMAScript has them. Whatever a promise will need is allocated by the
 * call that makes it, so nothing can fail while it settles.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "reaction.h"

enum state {
    OPEN,
    ADOPTING,
    SETTLED,
};

struct pl_promise {
    pl_loop *loop;
    size_t references;
    unsigned own_references; /* those of them that `wait` and `report` hold */
    pl_hook before_free;     /* active while there is one */
    enum state state;
    bool handled;
    pl_outcome outcome;
    pl_link reactions;
    pl_task report;

    /* A promise waits for one other at a time: first the one that it was derived from, and then one
     * that it adopts. While it does, it holds a reference to itself. */
    struct reaction wait;
    pl_handler_fn *on_value, *on_error;
    void *data;
    bool holds_data; /* `data` is a reference to a promise, for the handler to take over */

    size_t inputs, remaining; /* of a combinator */
};

static pl_unhandled_fn *_Atomic unhandled_hook;

void pl_on_unhandled_rejection(pl_unhandled_fn *hook)
{
    unhandled_hook = hook;
}

int pl_promise_new(pl_loop *loop, pl_promise **result)
{
    pl_promise *promise = calloc(1, sizeof *promise);
    if (promise == NULL)
        return -ENOMEM;
    promise->loop = loop;
    promise->references = 1;
    list_init(&promise->reactions);
    return pl_promise_return(promise, result);
}

int pl_promise_return(pl_promise *promise, pl_promise **result)
{
    if (result != NULL)
        *result = promise;
    else
        pl_promise_release(promise);
    return 0;
}

pl_promise *pl_promise_retain(pl_promise *promise)
{
    promise->references++;
    return promise;
}

static void trigger(pl_loop *loop, struct reaction *reaction, pl_outcome outcome)
{
    reaction->link.next = NULL;
    reaction->outcome = outcome;
    pl_task_queue(loop, &reaction->task, PL_MICROTASK, reaction->callback);
}

static void trigger_all(pl_promise *promise, pl_outcome outcome)
{
    for (pl_link *link; (link = list_pop(&promise->reactions)) != NULL;)
        trigger(promise->loop, PL_OWNER(struct reaction, link), outcome);
}

void pl_promise_release(pl_promise *promise)
{
    if (promise == NULL || --promise->references > 0)
        return;
    trigger_all(promise, (pl_outcome){.error = -ECANCELED});
    free(promise);
}

bool pl_promise_outcome(const pl_promise *promise, pl_outcome *outcome)
{
    if (promise->state == SETTLED)
        *outcome = promise->outcome;
    return promise->state == SETTLED;
}

/* ---- A promise's references to itself ------------------------------------------------------- */

static void begin_adoption(pl_loop *loop, pl_task *task);

/* No handler will run, so this gives back what they would have. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    pl_promise *promise = hook->data;
    pl_reaction_abandon(&promise->wait);
    if (promise->state == OPEN && promise->holds_data)
        pl_promise_release(promise->data);
    if (promise->state == ADOPTING && promise->wait.callback == begin_adoption)
        pl_promise_release(promise->wait.outcome.adopt);
    promise->references -= promise->own_references - 1;
    pl_promise_release(promise);
}

static pl_promise *retain_self(pl_promise *promise)
{
    if (promise->own_references++ == 0)
        release_with_loop(promise->loop, &promise->before_free, on_loop_freed, promise);
    return pl_promise_retain(promise);
}

static void release_self(pl_promise *promise)
{
    if (--promise->own_references == 0)
        pl_hook_stop(promise->loop, &promise->before_free);
    pl_promise_release(promise);
}

/* ---- Settling ------------------------------------------------------------------------------- */

static void report_if_unhandled(pl_loop *loop, pl_task *task)
{
    pl_promise *promise = task->data;
    pl_unhandled_fn *hook = unhandled_hook;
    if (!promise->handled && hook != NULL)
        hook(loop, promise, promise->outcome.error);
    else if (!promise->handled)
        fprintf(stderr, "phaseloop: unhandled rejection: %s\n", strerror(-promise->outcome.error));
    release_self(promise);
}

static void settle(pl_promise *promise, pl_outcome outcome)
{
    promise->state = SETTLED;
    promise->outcome = outcome;
    trigger_all(promise, outcome);
    if (outcome.error < 0 && !promise->handled) {
        promise->report.data = retain_self(promise);
        pl_task_queue(promise->loop, &promise->report, PL_EPILOGUE, report_if_unhandled);
    }
}

void pl_react(pl_loop *loop, struct reaction *reaction, pl_outcome awaited, pl_task_fn *callback,
              void *data)
{
    reaction->callback = callback;
    reaction->task.data = data;
    pl_promise *promise = awaited.adopt;
    if (promise == NULL) {
        trigger(loop, reaction, awaited);
        return;
    }
    promise->handled = true;
    if (promise->state == SETTLED)
        trigger(loop, reaction, promise->outcome);
    else
        list_append(&promise->reactions, &reaction->link);
    pl_promise_release(promise);
}

void pl_reaction_abandon(const struct reaction *reaction)
{
    if (reaction->link.next != NULL)
        list_remove(&reaction->link);
}

static void finish_adoption(pl_loop *loop, pl_task *task)
{
    pl_promise *promise = task->data;
    settle(promise, promise->wait.outcome);
    release_self(promise);
}

static void begin_adoption(pl_loop *loop, pl_task *task)
{
    pl_promise *promise = task->data;
    pl_react(loop, &promise->wait, promise->wait.outcome, finish_adoption, promise);
}

static void resolve(pl_promise *promise, pl_outcome outcome)
{
    if (promise->state != OPEN) {
        pl_promise_release(outcome.adopt);
    } else if (outcome.adopt == NULL) {
        settle(promise, outcome);
    } else if (outcome.adopt == promise) {
        settle(promise, (pl_outcome){.error = -EDEADLK});
        pl_promise_release(promise);
    } else {
        promise->state = ADOPTING;
        promise->wait.callback = begin_adoption;
        promise->wait.task.data = retain_self(promise);
        trigger(promise->loop, &promise->wait, outcome);
    }
}

void pl_promise_resolve(pl_promise *promise, pl_outcome outcome)
{
    /* A derived promise is its source's to resolve, and its `wait` is in use. */
    if (promise->wait.callback != NULL)
        pl_promise_release(outcome.adopt);
    else
        resolve(promise, outcome);
}

void pl_promise_settle(pl_loop *loop, pl_op *op, int64_t result)
{
    pl_promise *promise = op->data;
    pl_promise_resolve(promise, result < 0 ? (pl_outcome){.error = (int)result}
                                           : (pl_outcome){.number = result});
    pl_promise_release(promise);
}

/* ---- then, catch and finally ---------------------------------------------------------------- */

static void run_handler(pl_loop *loop, pl_task *task)
{
    pl_promise *next = task->data;
    pl_outcome outcome = next->wait.outcome;
    pl_handler_fn *handler = outcome.error < 0 ? next->on_error : next->on_value;
    resolve(next, handler != NULL ? handler(loop, outcome, next->data) : outcome);
    release_self(next); // NOLINT(clang-analyzer-unix.Malloc): it held its own reference
}

static pl_outcome adopting(pl_promise *promise)
{
    return (pl_outcome){.adopt = pl_promise_retain(promise)};
}

static void derive(pl_promise *next, pl_outcome source, pl_handler_fn *on_value,
                   pl_handler_fn *on_error, void *data)
{
    next->on_value = on_value;
    next->on_error = on_error;
    next->data = data;
    pl_react(next->loop, &next->wait, source, run_handler, retain_self(next));
}

int pl_promise_then(pl_promise *promise, pl_handler_fn *on_value, pl_handler_fn *on_error,
                    void *data, pl_promise **result)
{
    pl_promise *next;
    if (pl_promise_new(promise->loop, &next) != 0)
        return -ENOMEM;
    derive(next, adopting(promise), on_value, on_error, data);
    return pl_promise_return(next, result);
}

int pl_promise_catch(pl_promise *promise, pl_handler_fn *on_error, void *data, pl_promise **result)
{
    return pl_promise_then(promise, NULL, on_error, data, result);
}

static pl_outcome restore_outcome(pl_loop *loop, pl_outcome ignored, void *data)
{
    const pl_promise *inner = data;
    return inner->outcome;
}

/* `Promise.resolve(handler()).then(() => outcome)`. Until then, `inner` stores the handler. */
static pl_outcome run_finally(pl_loop *loop, pl_outcome outcome, void *data)
{
    pl_promise *inner = data;
    pl_outcome own =
        inner->on_value != NULL ? inner->on_value(loop, outcome, inner->data) : (pl_outcome){0};
    if (own.adopt == NULL && own.error < 0) {
        pl_promise_release(inner);
        return own;
    }
    inner->outcome = outcome;
    derive(inner, own, restore_outcome, NULL, inner);
    return (pl_outcome){.adopt = inner};
}

int pl_promise_finally(pl_promise *promise, pl_handler_fn *handler, void *data, pl_promise **result)
{
    pl_promise *inner, *next;
    if (pl_promise_new(promise->loop, &inner) != 0)
        return -ENOMEM;
    inner->on_value = handler;
    inner->data = data;
    if (pl_promise_then(promise, run_finally, run_finally, inner, &next) != 0) {
        pl_promise_release(inner);
        return -ENOMEM;
    }
    next->holds_data = true;
    return pl_promise_return(next, result);
}

/* ---- Combinators ---------------------------------------------------------------------------- */

/* Each input holds a reference to the combined, which one of these handlers gives back. */

static pl_outcome decide(pl_loop *loop, pl_outcome outcome, void *combined)
{
    resolve(combined, outcome);
    pl_promise_release(combined);
    return (pl_outcome){0};
}

static pl_outcome decide_if_last(pl_loop *loop, pl_outcome outcome, void *data)
{
    pl_promise *combined = data;
    if (--combined->remaining == 0)
        return decide(loop, outcome, combined);
    pl_promise_release(combined);
    return (pl_outcome){0};
}

static pl_outcome count_if_last(pl_loop *loop, pl_outcome outcome, void *data)
{
    const pl_promise *combined = data;
    return decide_if_last(loop, (pl_outcome){.number = (int64_t)combined->inputs}, data);
}

/* Makes `count` promises, chained through `data`; or none. */
static pl_promise *new_chain(pl_loop *loop, size_t count)
{
    pl_promise *chain = NULL, *promise;
    for (; count > 0 && pl_promise_new(loop, &promise) == 0; count--) {
        promise->data = chain;
        chain = promise;
    }
    for (; count > 0 && chain != NULL; chain = promise) {
        promise = chain->data;
        pl_promise_release(chain);
    }
    return chain;
}

struct combinator {
    pl_handler_fn *on_value, *on_error;
    bool settles_if_empty;
    int error_if_empty;
};

static int combine(pl_loop *loop, pl_promise *const *inputs, size_t count, struct combinator how,
                   pl_promise **result)
{
    pl_promise *combined = new_chain(loop, count + 1);
    if (combined == NULL)
        return -ENOMEM;
    combined->inputs = count;
    combined->remaining = count;
    for (size_t i = 0; i < count; i++) {
        pl_promise *part = combined->data;
        combined->data = part->data;
        part->holds_data = true;
        derive(part, adopting(inputs[i]), how.on_value, how.on_error, pl_promise_retain(combined));
        pl_promise_release(part);
    }
    if (count == 0 && how.settles_if_empty)
        settle(combined, (pl_outcome){.error = how.error_if_empty});
    return pl_promise_return(combined, result);
}

int pl_promise_all(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result)
{
    return combine(loop, inputs, count, (struct combinator){count_if_last, decide, true, 0},
                   result);
}

int pl_promise_all_settled(pl_loop *loop, pl_promise *const *inputs, size_t count,
                           pl_promise **result)
{
    return combine(loop, inputs, count, (struct combinator){count_if_last, count_if_last, true, 0},
                   result);
}

int pl_promise_any(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result)
{
    return combine(loop, inputs, count, (struct combinator){decide, decide_if_last, true, -ENOENT},
                   result);
}

int pl_promise_race(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result)
{
    return combine(loop, inputs, count, (struct combinator){decide, decide, false, 0}, result);
}

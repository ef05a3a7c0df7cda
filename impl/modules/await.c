/* Coroutines. The sanitizers are told of every change of stack, and valgrind of every stack. */
#include <phaseloop/await.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "reaction.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define WITH_ASAN(call) call
#else
#define WITH_ASAN(call) (void)0
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define WITH_TSAN(call) call
#else
#define WITH_TSAN(call) (void)0
#endif

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#define WITH_VALGRIND(call) call
#else
#define WITH_VALGRIND(call) (void)0
#endif

/* A whole number of pages of any size, and wide enough that a large frame does not step over it. */
enum {
    GUARD_SIZE = 65536
};

struct context {
    ucontext_t registers;
    const void *stack;
    size_t stack_size;
    void *fiber;
};

struct pl_coroutine {
    pl_loop *loop;
    pl_async_fn *body;
    void *data;
    pl_promise *promise;
    char *mapping;
    unsigned valgrind_id;
    bool finished;
    pl_hook before_free; /* active while it is suspended */
    struct context inside, outside;
    struct reaction wait;
};

/* makecontext cannot pass a pointer. */
static _Thread_local pl_coroutine *starting;

/* Not swapcontext, which ASan intercepts, to warn and to forget what it knows of the stack. */
static void switch_context(struct context *from, struct context *to, bool is_final)
{
    volatile bool has_resumed = false;
    void *fake_stack __attribute__((unused)) = NULL;
    getcontext(&from->registers);
    if (!has_resumed) {
        has_resumed = true;
        /* The mask belongs to the thread, but setcontext would restore the one that it saved. */
        to->registers.uc_sigmask = from->registers.uc_sigmask;
        WITH_ASAN(__sanitizer_start_switch_fiber(is_final ? NULL : &fake_stack, to->stack,
                                                 to->stack_size));
        WITH_TSAN(__tsan_switch_to_fiber(to->fiber, 0));
        setcontext(&to->registers);
    }
    WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack, &to->stack, &to->stack_size));
}

static void enter(void)
{
    pl_coroutine *self = starting;
    WITH_ASAN(
        __sanitizer_finish_switch_fiber(NULL, &self->outside.stack, &self->outside.stack_size));
    pl_promise_resolve(self->promise, self->body(self->loop, self, self->data));
    self->finished = true;
    switch_context(&self->inside, &self->outside, true);
}

static void destroy(pl_coroutine *self)
{
    WITH_TSAN(self->inside.fiber != NULL ? __tsan_destroy_fiber(self->inside.fiber) : (void)0);
    if (self->mapping != NULL) {
        WITH_VALGRIND(VALGRIND_STACK_DEREGISTER(self->valgrind_id));
        WITH_ASAN(ASAN_UNPOISON_MEMORY_REGION(self->mapping + GUARD_SIZE, self->inside.stack_size));
        munmap(self->mapping, GUARD_SIZE + self->inside.stack_size);
    }
    pl_promise_release(self->promise);
    free(self);
}

static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    pl_coroutine *self = hook->data;
    pl_reaction_abandon(&self->wait);
    destroy(self);
}

static void resume(pl_coroutine *self)
{
    pl_hook_stop(self->loop, &self->before_free);
    WITH_TSAN(self->outside.fiber = __tsan_get_current_fiber());
    switch_context(&self->outside, &self->inside, false);
    if (self->finished)
        destroy(self);
    else
        release_with_loop(self->loop, &self->before_free, on_loop_freed, self);
}

static int make_stack(pl_coroutine *self, size_t size)
{
    if (size > SIZE_MAX / 2)
        return -ENOMEM;
    size = (size + GUARD_SIZE - 1) / GUARD_SIZE * GUARD_SIZE;
    char *mapping =
        mmap(NULL, GUARD_SIZE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return -errno;
    self->mapping = mapping;
    self->inside.stack = mapping + GUARD_SIZE;
    self->inside.stack_size = size;
    WITH_VALGRIND(self->valgrind_id = VALGRIND_STACK_REGISTER(mapping + GUARD_SIZE,
                                                              mapping + GUARD_SIZE + size - 1));
    return (int)or_errno(mprotect(mapping + GUARD_SIZE, size, PROT_READ | PROT_WRITE));
}

static void make_context(pl_coroutine *self)
{
    ucontext_t *context = &self->inside.registers;
    getcontext(context);
    context->uc_stack =
        (stack_t){.ss_sp = self->mapping + GUARD_SIZE, .ss_size = self->inside.stack_size};
    makecontext(context, enter, 0);
    WITH_TSAN(self->inside.fiber = __tsan_create_fiber(0));
}

int pl_async(pl_loop *loop, pl_async_fn *body, void *data, size_t stack_size, pl_promise **result)
{
    pl_coroutine *self = calloc(1, sizeof *self);
    if (self == NULL)
        return -ENOMEM;
    int error = pl_promise_new(loop, &self->promise);
    if (error == 0)
        error = make_stack(self, stack_size != 0 ? stack_size : PL_STACK_DEFAULT);
    if (error != 0) {
        destroy(self);
        return error;
    }
    self->loop = loop;
    self->body = body;
    self->data = data;
    make_context(self);

    pl_promise *promise = pl_promise_retain(self->promise);
    starting = self;
    resume(self);
    return pl_promise_return(promise, result);
}

static void on_settled(pl_loop *loop, pl_task *task)
{
    resume(task->data);
}

pl_outcome pl_await(pl_coroutine *self, pl_promise *promise)
{
    pl_react(self->loop, &self->wait, (pl_outcome){.adopt = promise}, on_settled, self);
    switch_context(&self->inside, &self->outside, false);
    return self->wait.outcome;
}

/* One coroutine's wait for an op. The op's `data` is the first of a list of these. */
struct awaited_op {
    pl_coroutine *self;
    struct awaited_op *next;
    struct awaited_op *last; /* this and the rest are valid in the first only */
    pl_op_fn *done;          /* what the op's own members are put back to */
    void *data;
};

static void on_op_done(pl_loop *loop, pl_op *op, int64_t result)
{
    const struct awaited_op *first = op->data;
    op->done = first->done;
    op->data = first->data;
    for (const struct awaited_op *awaited = first; awaited != NULL; awaited = awaited->next)
        pl_react(loop, &awaited->self->wait, (pl_outcome){.number = result}, on_settled,
                 awaited->self);
}

int64_t pl_await_op(pl_coroutine *self, pl_op *op)
{
    if (op->loop == NULL)
        return op->result;
    struct awaited_op awaited = {self, .last = &awaited, .done = op->done, .data = op->data};
    if (op->done == on_op_done) {
        struct awaited_op *first = op->data;
        first->last->next = &awaited;
        first->last = &awaited;
    } else {
        op->done = on_op_done;
        op->data = &awaited;
    }
    switch_context(&self->inside, &self->outside, false);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): put back by now
    return self->wait.outcome.number;
}

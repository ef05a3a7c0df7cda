#include "adapters/harness/child/calls.h"

#include <stdatomic.h>
#include <string.h>

#include "adapters/harness/child/loop.h"
#include "adapters/harness/common/clock.h"

enum {
    MAX_DEPTH = 32 /* calls that are nested more deeply are only counted */
};

struct open_call {
    const char *name;
    const struct handle *handle;
    uint32_t number; /* in the log */
};

struct observations *observations;

static bool is_logging;
static atomic_bool loop_is_waiting;
static _Atomic uint32_t logged;
static _Atomic uint64_t callbacks, hook_callbacks;

static _Thread_local bool is_loop_thread;
static _Thread_local struct open_call stack[MAX_DEPTH];
static _Thread_local unsigned depth;

void calls_observe(struct observations *destination, bool keeps_log)
{
    observations = destination;
    observations->began = clock_now();
    is_logging = keeps_log;
    is_loop_thread = true;
}

static bool is_callback(const char *name)
{
    return strcmp(name, CALL_CALLBACK) == 0 || strcmp(name, CALL_WORK) == 0;
}

static struct call describe(const struct open_call *open)
{
    struct call call = {0};
    strncpy(call.name, open->name, sizeof call.name - 1);
    if (open->handle != NULL) {
        call.handle = open->handle->number;
        call.kind = open->handle->kind;
    }
    return call;
}

static void publish_innermost(void)
{
    const struct call call = depth > 0 ? describe(&stack[depth - 1]) : (struct call){0};
    if (is_loop_thread) {
        observations->current = call;
        loop_is_waiting = strcmp(call.name, "run") == 0 || strcmp(call.name, "turn") == 0;
    } else if (!is_callback(call.name)) {
        observations->other_thread = call;
    }
}

static uint32_t add_to_log(struct call call)
{
    const uint32_t number = logged++;
    call.time = clock_now();
    observations->log[number % CALL_LOG_SIZE] = call;
    observations->call_count = logged;
    return number;
}

void calls_push(const char *name, const struct handle *handle, uint64_t argument)
{
    if (is_callback(name))
        callbacks++;
    if (is_callback(name) && handle != NULL &&
        (handle->kind == CAP_PREPARE || handle->kind == CAP_CHECK))
        hook_callbacks++;
    if (++depth > MAX_DEPTH)
        return;
    stack[depth - 1] = (struct open_call){name, handle, 0};
    publish_innermost();
    if (is_logging) {
        struct call call = describe(&stack[depth - 1]);
        call.argument = argument;
        call.depth = (uint8_t)(depth - 1);
        stack[depth - 1].number = add_to_log(call);
    }
}

void calls_pop(int result)
{
    if (depth-- > MAX_DEPTH)
        return;
    const uint32_t number = stack[depth].number;
    if (is_logging && logged - number <= CALL_LOG_SIZE) {
        observations->log[number % CALL_LOG_SIZE].result = result;
        observations->log[number % CALL_LOG_SIZE].returned = true;
    }
    publish_innermost();
}

bool calls_in_library(void)
{
    return depth > 0 && depth <= MAX_DEPTH && !is_callback(stack[depth - 1].name);
}

bool calls_on_loop_thread(void)
{
    return is_loop_thread;
}

void calls_log_sleep(uint64_t duration, uint64_t timeout)
{
    add_to_log((struct call){CALL_SLEEP, .argument = duration, .timeout = timeout, .depth = 1,
                             .returned = true});
}

bool calls_loop_is_waiting(void)
{
    return loop_is_waiting;
}

uint64_t calls_callback_count(void)
{
    return callbacks;
}

uint64_t calls_progress_count(void)
{
    return callbacks - hook_callbacks;
}

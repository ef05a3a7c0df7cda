#include "adapters/harness/child/calls.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MAX_DEPTH = 32 /* calls that are nested more deeply are only counted */
};

struct observations *observations;
void (*calls_on_entering_library)(void);

static atomic_bool loop_is_waiting;
static _Atomic uint64_t callbacks, hook_callbacks;

static _Thread_local bool is_loop_thread;
static _Thread_local struct call stack[MAX_DEPTH];
static _Thread_local unsigned depth;

void calls_observe(struct observations *destination)
{
    observations = destination;
    is_loop_thread = true;
}

static void publish_innermost(void)
{
    const struct call call = depth > 0 ? stack[depth - 1] : (struct call){0};
    if (is_loop_thread) {
        observations->current = call;
        loop_is_waiting = call.type == CALL_WAIT;
    } else if (call.type != CALL_CALLBACK) {
        observations->other_thread = call;
    }
}

static void push(struct call call)
{
    if (++depth > MAX_DEPTH)
        return;
    stack[depth - 1] = call;
    publish_innermost();
}

void calls_push_member(const char *member, enum call_type type)
{
    struct call call = {.type = (uint8_t)type};
    strncpy(call.member, member, sizeof call.member - 1);
    push(call);
    if (calls_on_entering_library != NULL)
        calls_on_entering_library();
}

void calls_push_callback(enum kind kind, uint32_t handle)
{
    callbacks++;
    if (kind == KIND_PREPARE || kind == KIND_CHECK)
        hook_callbacks++;
    push((struct call){.handle = handle, .kind = (uint8_t)kind, .type = CALL_CALLBACK});
}

void calls_pop(void)
{
    if (depth-- > MAX_DEPTH)
        return;
    publish_innermost();
    if (calls_on_entering_library != NULL && !is_loop_thread && stack[depth].type == CALL_CALLBACK)
        calls_on_entering_library();
}

bool calls_in_library(void)
{
    return depth > 0 && depth <= MAX_DEPTH && stack[depth - 1].type != CALL_CALLBACK;
}

bool calls_on_loop_thread(void)
{
    return is_loop_thread;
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

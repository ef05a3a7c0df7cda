#include "spec/lang/program.h"

#define TIMERS (1U << OP_TIMEOUT | 1U << OP_INTERVAL)
#define HANDLES (TIMERS | 1U << OP_IMMEDIATE | 1U << OP_IO)

const struct syntax syntax[OP_COUNT] = {
    [OP_TICK] = {"tick", .has_body = true, .needs = NEEDS(TICK)},
    [OP_MICRO] = {"micro", .has_body = true, .needs = NEEDS(MICROTASK)},
    [OP_TIMEOUT] = {"timeout", ARGUMENT_MS, .has_body = true, .needs = NEEDS(TIMEOUT)},
    [OP_INTERVAL] = {"interval", ARGUMENT_MS, .has_body = true, .needs = NEEDS(INTERVAL)},
    [OP_PENDING] = {"pending", .has_body = true, .needs = NEEDS(PENDING)},
    [OP_IO] = {"io", .has_body = true, .needs = NEEDS(IO)},
    [OP_WORK] = {"work", .has_body = true, .needs = NEEDS(JOB)},
    [OP_HOLD] = {"hold", .has_body = true, .needs = NEEDS(JOB)},
    [OP_IMMEDIATE] = {"immediate", .has_body = true, .needs = NEEDS(IMMEDIATE)},
    [OP_CLOSE] = {"close", .has_body = true, .needs = NEEDS(CLOSE)},
    [OP_CLEAR] = {"clear", ARGUMENT_NAME, .acts_on = HANDLES},
    [OP_REFRESH] = {"refresh", ARGUMENT_NAME, .acts_on = TIMERS, .needs = NEEDS(RESTART)},
    [OP_REF] = {"ref", ARGUMENT_NAME, .acts_on = HANDLES, .needs = NEEDS(UNREF)},
    [OP_UNREF] = {"unref", ARGUMENT_NAME, .acts_on = HANDLES, .needs = NEEDS(UNREF)},
    [OP_RELEASE] = {"release", ARGUMENT_NAME, .acts_on = 1U << OP_HOLD},
    [OP_LOG] = {"log", .argument = ARGUMENT_LABEL},
    [OP_SPIN] = {"spin", .argument = ARGUMENT_MS},
    [OP_DEF] = {"def", ARGUMENT_NAME, .has_body = true},
    [OP_CALL] = {"call", .argument = ARGUMENT_NAME},
    [OP_REPEAT] = {"repeat", ARGUMENT_COUNT, .has_body = true},
    [OP_FIRST] = {"first", ARGUMENT_COUNT, .has_body = true},
    [OP_AT] = {"at", ARGUMENT_COUNT, .has_body = true},
    [OP_SCRIPT] = {"the script", .has_body = true},
};

void program_free(struct program *program)
{
    g_free(program->title);
    g_ptr_array_unref(program->rules);
    g_ptr_array_unref(program->expected);
    g_array_unref(program->statements);
    g_ptr_array_unref(program->words);
    g_ptr_array_unref(program->warnings);
    g_free(program);
}

capabilities program_needs(const struct program *program)
{
    capabilities needs = 0;
    for (uint32_t i = 0; i < program->statements->len; i++)
        needs |= syntax[statement_at(program, i)->op].needs;
    return needs;
}

unsigned program_count(const struct program *program, uint32_t ops)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < program->statements->len; i++)
        count += ops >> statement_at(program, i)->op & 1;
    return count;
}

const char *first_label(const struct program *program, uint32_t index)
{
    if (statement_at(program, index)->end == index + 1)
        return NULL;
    const struct statement *first = statement_at(program, index + 1);
    return first->op == OP_LOG ? word_of(program, first) : NULL;
}

bool body_is_one_label(const struct program *program, uint32_t index)
{
    return statement_at(program, index)->end == index + 2 && first_label(program, index) != NULL;
}

#include "spec/lang/program.h"

#define TIMERS (OP_BIT(OP_TIMEOUT) | OP_BIT(OP_INTERVAL))
#define HANDLES (TIMERS | OP_BIT(OP_IMMEDIATE) | OP_BIT(OP_IO))
#define READERS (OP_BIT(OP_WATCH) | OP_BIT(OP_WATCH_PIPE) | OP_BIT(OP_STREAM))
#define WATCHERS (READERS | OP_BIT(OP_SIGNAL))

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
    [OP_BEFORE_EXIT] = {"before-exit", .has_body = true, .needs = NEEDS(BEFORE_EXIT)},
    [OP_CHILD] = {"child", ARGUMENT_STATUS, .has_body = true, .needs = NEEDS(CHILD)},
    [OP_WATCH] = {"watch", .has_body = true, .is_optional = true, .needs = NEEDS(IO)},
    [OP_WATCH_PIPE] = {"watch-pipe", .has_body = true, .is_optional = true, .needs = NEEDS(IO)},
    [OP_STREAM] = {"stream", .has_body = true, .needs = NEEDS(STREAM)},
    [OP_SIGNAL] = {"signal", .has_body = true, .needs = NEEDS(SIGNAL)},
    [OP_CLEAR] = {"clear", ARGUMENT_NAME, .acts_on = HANDLES | WATCHERS | OP_BIT(OP_BEFORE_EXIT)},
    [OP_REFRESH] = {"refresh", ARGUMENT_NAME, .acts_on = TIMERS, .needs = NEEDS(RESTART)},
    [OP_REF] = {"ref", ARGUMENT_NAME, .acts_on = HANDLES, .needs = NEEDS(UNREF)},
    [OP_UNREF] = {"unref", ARGUMENT_NAME, .acts_on = HANDLES, .needs = NEEDS(UNREF)},
    [OP_RELEASE] = {"release", ARGUMENT_NAME, .acts_on = OP_BIT(OP_HOLD)},
    [OP_SEND] = {"send", ARGUMENT_NAME, .acts_on = WATCHERS},
    [OP_SEND_LATER] = {"send-later", ARGUMENT_NAME, .is_optional = true,
                       .acts_on = OP_BIT(OP_WATCH)},
    [OP_HANG_UP] = {"hang-up", ARGUMENT_NAME, .acts_on = READERS},
    [OP_WITHIN] = {"within", ARGUMENT_MS, .is_optional = true},
    [OP_BEYOND] = {"beyond", ARGUMENT_MS, .is_optional = true},
    [OP_ON_TIME] = {"on-time", .is_optional = true},
    [OP_CPU_START] = {"cpu-start", .is_optional = true},
    [OP_CPU_UNDER] = {"cpu-under", ARGUMENT_MS, .is_optional = true},
    [OP_RELEASE_ALL] = {"release-all", .is_optional = true, .acts_on = OP_BIT(OP_HOLD)},
    [OP_POOL_ENV] = {"pool-env", ARGUMENT_COUNT, .is_optional = true},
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

unsigned program_count(const struct program *program, op_set ops)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < program->statements->len; i++)
        count += (ops & OP_BIT(statement_at(program, i)->op)) != 0;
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

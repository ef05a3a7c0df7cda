#include "suites/fuzz/shrink.h"

/* Changes one statement in place; false if the step does not apply to it. */
typedef bool step_fn(struct program *program, struct statement *statement);

/* Without such a `spin`, a finding on the real clock would depend on the machine's speed. */
static bool makes_a_timer_due(const struct program *program, const struct statement *spin)
{
    if (spin->op != OP_SPIN || program->clock == CHOOSE_SIMULATED)
        return false;
    const struct statement *all = statement_at(program, 0);
    for (const struct statement *before = spin - 1; before > all; before--)
        if (before->end == spin - all && op_makes(before->op, TIMER_KINDS))
            return true;
    return false;
}

static bool drop(struct program *program, struct statement *statement)
{
    const bool applies = !makes_a_timer_due(program, statement);
    statement->op = OP_COUNT;
    return applies;
}

static bool keep_only_body(struct program *program, struct statement *statement)
{
    bool applies = op_has_body(statement->op);
    statement->op = OP_SCRIPT;
    return applies;
}

/* With every statement that acts on what it made. */
static bool drop_with_uses(struct program *program, struct statement *statement)
{
    uint32_t name = statement->word;
    if (name == NO_WORD || !op_has_body(statement->op))
        return false;
    for (uint32_t i = 1; i < program->statements->len; i++) {
        struct statement *other = &g_array_index(program->statements, struct statement, i);
        if (other->target == name || (other->word == name && other->op != OP_LOG))
            other->op = OP_COUNT;
    }
    return true;
}

/* A watcher's body cannot stand alone while anything is sent to the watcher. */
static bool keep_body_without_uses(struct program *program, struct statement *statement)
{
    bool applies = op_makes(statement->op, INPUT_KINDS) && drop_with_uses(program, statement);
    statement->op = OP_SCRIPT;
    return applies;
}

static bool drop_name(struct program *program, struct statement *statement)
{
    bool applies = op_schedules(statement->op) && statement->word != NO_WORD;
    statement->word = NO_WORD;
    return applies;
}

static bool make_one_shot(struct program *program, struct statement *statement)
{
    bool applies = statement->op == OP_INTERVAL || statement->op == OP_HOLD;
    statement->op = statement->op == OP_HOLD ? OP_WORK : OP_TIMEOUT;
    return applies;
}

/* A `spin` stays as it is: it is what makes a finding come every time. */
static bool halve_count(struct program *program, struct statement *statement)
{
    statement->number /= 2;
    const enum argument argument = syntax[statement->op].argument;
    return (argument == ARGUMENT_COUNT || argument == ARGUMENT_SIZE) && statement->number > 0;
}

/* The shorter it is, the likelier the finding is to show on the real clock too. */
static bool shorten_long_delay(struct program *program, struct statement *statement,
                               uint64_t divisor)
{
    const bool applies =
        op_makes(statement->op, TIMER_KINDS) && statement->number / divisor >= 5 * LC_MS;
    statement->number = statement->number / divisor / LC_MS * LC_MS;
    return applies;
}

static bool shorten_greatly(struct program *program, struct statement *statement)
{
    return shorten_long_delay(program, statement, 64);
}

static bool shorten_slightly(struct program *program, struct statement *statement)
{
    return shorten_long_delay(program, statement, 2);
}

static bool drop_pool(struct program *program, struct statement *statement)
{
    bool applies = program->pool > 0 && statement == statement_at(program, 1);
    program->pool = 0;
    return applies;
}

static bool fail_only_once(struct program *program, struct statement *statement)
{
    const bool applies = program->injection_persists;
    program->injection_persists = false;
    return applies;
}

/* NULL if the step does not apply, or leaves a name without its meaning. */
static char *after_step(const char *source, step_fn *step, uint32_t index)
{
    struct program *program = program_parse("", source, NULL);
    bool applies = step(program, &g_array_index(program->statements, struct statement, index));
    char *smaller = applies ? program_print_whole(program) : NULL;
    program_free(program);
    program = smaller != NULL ? program_parse("", smaller, NULL) : NULL;
    if (program == NULL)
        g_clear_pointer(&smaller, g_free);
    else
        program_free(program);
    return smaller;
}

static uint32_t length_of(const char *source)
{
    struct program *program = program_parse("", source, NULL);
    uint32_t length = program->statements->len;
    program_free(program);
    return length;
}

static bool apply_everywhere(char **source, step_fn *step, shows_fn *shows, void *data)
{
    bool shrank = false;
    for (uint32_t i = 1; i < length_of(*source);) {
        char *smaller = after_step(*source, step, i);
        if (smaller != NULL && shows(smaller, data)) {
            g_free(*source);
            *source = smaller;
            shrank = true;
        } else {
            g_free(smaller);
            i++;
        }
    }
    return shrank;
}

char *shrink(const char *source, shows_fn *shows, void *data)
{
    static step_fn *const steps[] = {
        drop,          drop_with_uses, keep_only_body,  keep_body_without_uses, make_one_shot,
        drop_name,     halve_count,    shorten_greatly, shorten_slightly,       drop_pool,
        fail_only_once};
    struct program *program = program_parse("", source, NULL);
    char *smallest = program_print_whole(program);
    program_free(program);
    for (bool shrank = true; shrank;) {
        shrank = false;
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
            shrank |= apply_everywhere(&smallest, steps[i], shows, data);
    }
    return smallest;
}

unsigned written_statements(const struct program *program)
{
    unsigned count = program->statements->len - 1;
    for (uint32_t i = 1; i < program->statements->len; i++)
        count -= body_is_one_label(program, i);
    return count;
}

/*
 * Random programs that end. Whatever could go on for ever is made together with what stops it: an
 * interval clears itself, a hold is released by a callback that nothing can clear, a long timer is
 * cleared or unreferenced at once, and `refresh` and `call` stand inside a `first`.
 */
#include "suites/fuzz/generate.h"

enum {
    MAX_DEPTH = 4,
    MAX_NAMES = 32,
    LONG_CHAIN_PERCENT = 3,
    EXTERNAL_PERCENT = 25,
};

struct generator {
    GRand *random;
    GString *text;
    const struct generator_limits *limits;
    int budget; /* of statements */
    unsigned labels, defs, specials;
    /* Names n0, n1 and so on, which anything may act on. Each is assigned by one statement. */
    enum op kinds[MAX_NAMES];
    unsigned names;
    unsigned long_delay_percent;
    bool repeats; /* the statement being made may run more than once */
};

#define PICK(generator, ...)                                                                       \
    ((const __typeof__(FIRST_OF(__VA_ARGS__, 0))[]){__VA_ARGS__})[below(                           \
        generator, G_N_ELEMENTS(((const __typeof__(FIRST_OF(__VA_ARGS__, 0))[]){__VA_ARGS__})))]
#define FIRST_OF(first, ...) ((first) + 0)
#define emit(generator, ...) g_string_append_printf((generator)->text, __VA_ARGS__)

static unsigned below(struct generator *generator, size_t end)
{
    return (unsigned)g_rand_int_range(generator->random, 0, (int)end);
}

static bool chance(struct generator *generator, unsigned percent)
{
    return below(generator, 100) < percent;
}

static bool has(const struct generator *generator, enum op op)
{
    return (op_needs(op) & ~generator->limits->available) == 0 && !generator->limits->lacks[op];
}

static enum op or_timeout(const struct generator *generator, enum op op)
{
    return has(generator, op) ? op : OP_TIMEOUT;
}

/* Something that runs in a phase, and always runs. */
static enum op any_source(struct generator *generator)
{
    return or_timeout(generator, (enum op)PICK(generator, OP_TIMEOUT, OP_TIMEOUT, OP_IMMEDIATE,
                                               OP_IMMEDIATE, OP_IO, OP_IO, OP_PENDING, OP_CLOSE));
}

/* From 10 ms to 2^31 ms, with each power of two equally likely, and often just past one. */
static double long_delay(struct generator *generator)
{
    const unsigned power = 1U << (3 + below(generator, 28));
    return power + (chance(generator, 50) ? 2 + below(generator, 5) : below(generator, power));
}

static void emit_delay(struct generator *generator, double ms)
{
    if (ms > 0 && chance(generator, generator->long_delay_percent))
        ms = long_delay(generator);
    append_ms(generator->text, MAX((uint64_t)(ms * LC_MS), generator->limits->min_delay));
    emit(generator, " ");
}

static void emit_head(struct generator *generator, enum op op)
{
    emit(generator, "%s ", syntax[op].keyword);
    if (op == OP_TIMEOUT)
        emit_delay(generator, PICK(generator, 0.0, 0, 1, 1, 1, 1.5, 2, 2, 3, 4, 6));
}

static void emit_statement(struct generator *generator, int depth);

static void emit_statements(struct generator *generator, int depth, unsigned count)
{
    for (; count > 0 && generator->budget > 0; count--) {
        generator->budget--;
        emit_statement(generator, depth);
        emit(generator, "\n");
    }
}

/* Up to the closing brace, so that the caller can add a last statement. */
static void open_body(struct generator *generator, int depth)
{
    emit(generator, "{\n");
    if (chance(generator, 25))
        emit(generator, "log L%u\n", ++generator->labels);
    if (depth < MAX_DEPTH)
        emit_statements(generator, depth + 1, PICK(generator, 0U, 0U, 1U, 1U, 2U, 2U, 3U, 4U));
}

static void emit_body(struct generator *generator, int depth, bool repeats)
{
    bool before = generator->repeats;
    generator->repeats |= repeats;
    open_body(generator, depth);
    generator->repeats = before;
    emit(generator, "}");
}

static void emit_schedule(struct generator *generator, int depth, enum op op)
{
    bool named = op_makes(op, TIMER_KINDS | KIND(IMMEDIATE) | KIND(IO)) &&
                 generator->names < MAX_NAMES && chance(generator, 55);
    if (named) {
        emit(generator, "n%u = ", generator->names);
        generator->kinds[generator->names++] = op;
    }
    emit_head(generator, op);
    emit_body(generator, depth, named && op == OP_TIMEOUT);
}

/* The name is chosen when all are known, so that a callback can also act on a later statement. */
static void emit_action(struct generator *generator, enum op op)
{
    if (op == OP_REFRESH)
        emit(generator, "first %u { refresh @t }", 1 + below(generator, 2));
    else
        emit(generator, "%s @h", syntax[op].keyword);
}

/* `first 1` keeps its name from being assigned again while it is still needed. */
static void open_once(struct generator *generator)
{
    emit(generator, "%s", generator->repeats ? "first 1 {\n" : "");
}

static void close_once(struct generator *generator)
{
    emit(generator, "%s", generator->repeats ? "\n}" : "");
}

static void emit_interval(struct generator *generator, int depth)
{
    open_once(generator);
    bool before = generator->repeats;
    g_autofree char *name = generator->names < MAX_NAMES
                                ? g_strdup_printf("n%u", generator->names)
                                : g_strdup_printf("s%u", generator->specials++);
    if (generator->names < MAX_NAMES)
        generator->kinds[generator->names++] = OP_INTERVAL;
    emit(generator, "%s = interval ", name);
    emit_delay(generator, PICK(generator, 1, 1, 2, 3));
    generator->repeats = true;
    open_body(generator, depth);
    generator->repeats = before;
    emit(generator, "at %u { clear %s }\n}", 1 + below(generator, 3), name);
    close_once(generator);
}

static void emit_hold(struct generator *generator, int depth)
{
    unsigned name = generator->specials++;
    open_once(generator);
    emit(generator, "s%u = hold ", name);
    emit_body(generator, depth, false);
    emit(generator, "\n");
    emit_head(generator, any_source(generator));
    emit(generator, "{ release s%u }", name);
    close_once(generator);
}

/* It must never run, and must not keep the loop alive. */
static void emit_long_timer(struct generator *generator)
{
    unsigned name = generator->specials++;
    emit(generator, "s%u = timeout 3600000 never\n%s s%u", name,
         has(generator, OP_UNREF) && chance(generator, 50) ? "unref" : "clear", name);
}

static void emit_control(struct generator *generator, int depth, enum op op)
{
    emit(generator, "%s %u ", syntax[op].keyword, (op == OP_REPEAT ? 2 : 1) + below(generator, 2));
    emit_body(generator, depth, op == OP_REPEAT);
}

static enum op any_op(struct generator *generator)
{
    static const unsigned weights[OP_COUNT] = {
        [OP_TICK] = 8,  [OP_MICRO] = 8,   [OP_TIMEOUT] = 20, [OP_INTERVAL] = 4,   [OP_PENDING] = 6,
        [OP_IO] = 10,   [OP_WORK] = 5,    [OP_HOLD] = 2,     [OP_IMMEDIATE] = 13, [OP_CLOSE] = 6,
        [OP_CLEAR] = 7, [OP_REFRESH] = 4, [OP_REF] = 2,      [OP_UNREF] = 6,      [OP_SPIN] = 5,
        [OP_CALL] = 3,  [OP_REPEAT] = 3,  [OP_FIRST] = 1,    [OP_AT] = 1,         [OP_LOG] = 1,
    };
    unsigned total = 0;
    for (enum op op = 0; op < OP_COUNT; op++)
        total += has(generator, op) ? weights[op] : 0;
    enum op op = 0;
    for (unsigned rest = below(generator, total); !has(generator, op) || rest >= weights[op]; op++)
        rest -= has(generator, op) ? weights[op] : 0;
    return op;
}

static void emit_statement(struct generator *generator, int depth)
{
    enum op op = any_op(generator);
    if (op == OP_INTERVAL)
        emit_interval(generator, depth);
    else if (op == OP_HOLD)
        emit_hold(generator, depth);
    else if (op == OP_TIMEOUT && chance(generator, 4))
        emit_long_timer(generator);
    else if (op_schedules(op))
        emit_schedule(generator, depth, op);
    else if (syntax[op].acts_on != 0)
        emit_action(generator, op);
    else if (op_has_body(op))
        emit_control(generator, depth, op);
    else if (op == OP_CALL && generator->defs > 0)
        emit(generator, "first %u { call d%u }", 1 + below(generator, 3),
             below(generator, generator->defs));
    else if (op == OP_SPIN)
        emit(generator, "%sspin %u%s", generator->repeats ? "first 2 { " : "",
             PICK(generator, 1U, 2U, 3U, 3U, 5U), generator->repeats ? " }" : "");
    else
        emit(generator, "log L%u", ++generator->labels);
}

/* Long enough to be judged for starving its victim, or to use up the passes after poll. */
static void emit_chain(struct generator *generator, unsigned links)
{
    enum op link = chance(generator, 30) ? OP_TIMEOUT : any_source(generator);
    if (link == OP_TIMEOUT && chance(generator, 50))
        link = or_timeout(generator, (enum op)PICK(generator, OP_WORK, OP_TICK, OP_MICRO));
    emit(generator, "def chain { first %u { %s ", links, syntax[link].keyword);
    if (link == OP_TIMEOUT)
        emit_delay(generator, 0);
    emit(generator, "{ call chain } } }\n");
    emit_head(generator, any_source(generator));
    emit(generator, "{ call chain; ");
    emit_head(generator, any_source(generator));
    emit(generator, "victim }\n");
}

/* Signals merge, and so do a stream's bytes, so each callback sends for the next. */
static void emit_watcher(struct generator *generator, enum op op)
{
    const unsigned name = generator->specials++, calls = 1 + below(generator, 3);
    const char *ending = op != OP_SIGNAL && chance(generator, 40) ? "hang-up" : "clear";
    emit(generator, "s%u = %s ", name, syntax[op].keyword);
    generator->repeats = true;
    open_body(generator, 1);
    generator->repeats = false;
    emit(generator, "first %u { send s%u }\nat %u { ", calls - chance(generator, 70), name, calls);
    if (chance(generator, 50))
        emit_head(generator, any_source(generator));
    else
        emit(generator, "repeat 1 ");
    emit(generator, "{ %s s%u } }\n}\n", ending, name);
    emit_head(generator, any_source(generator));
    emit(generator, "{ send s%u }\n", name);
}

/* At the top level, so that each runs once: there are only a few signals. */
static void emit_external(struct generator *generator, enum op op)
{
    generator->budget = 6;
    if (!has(generator, op))
        return;
    if (op_makes(op, INPUT_KINDS & ~KIND(CHILD)))
        return emit_watcher(generator, op);
    if (op == OP_CHILD)
        emit(generator, "child %u ", below(generator, 256));
    else
        emit(generator, "before-exit { first %u ", 1 + below(generator, 2));
    emit_body(generator, 1, op == OP_BEFORE_EXIT);
    emit(generator, "%s\n", op == OP_CHILD ? "" : " }");
}

static void emit_externals(struct generator *generator)
{
    for (unsigned count = 1 + below(generator, 2); count > 0; count--)
        emit_external(generator, (enum op)PICK(generator, OP_WATCH, OP_WATCH_PIPE, OP_STREAM,
                                               OP_STREAM, OP_SIGNAL, OP_SIGNAL, OP_CHILD));
    if (chance(generator, 25))
        emit_external(generator, OP_BEFORE_EXIT);
}

/* Gives the statement a name that it can act on. If there is none, the statement is left out. */
static gboolean choose_name(const GMatchInfo *match, GString *result, void *data)
{
    struct generator *generator = data;
    g_autofree char *action = g_match_info_fetch(match, 1);
    g_autofree char *kind = g_match_info_fetch(match, 2);
    unsigned fitting[MAX_NAMES], count = 0;
    for (unsigned i = 0; i < generator->names; i++)
        if (*kind == 'h' || op_makes(generator->kinds[i], TIMER_KINDS))
            fitting[count++] = i;
    if (count > 0)
        g_string_append_printf(result, "%s n%u", action, fitting[below(generator, count)]);
    return FALSE;
}

char *generate_program(uint32_t seed, uint32_t index, const struct generator_limits *limits)
{
    g_autoptr(GRand) random = g_rand_new_with_seed_array((const guint32[]){seed, index}, 2);
    g_autoptr(GString) text = g_string_new(NULL);
    struct generator generator = {random, text, limits, .defs = 0};
    if (limits->is_simulated)
        generator.long_delay_percent = PICK(&generator, 0U, 0U, 15U, 60U);
    if (has(&generator, OP_WORK) && chance(&generator, 30))
        emit(&generator, "pool %u\n", 1 + below(&generator, 3));

    generator.defs = PICK(&generator, 0U, 0U, 1U, 2U);
    for (unsigned i = 0; i < generator.defs; i++) {
        generator.budget = 4;
        emit(&generator, "def d%u ", i);
        emit_body(&generator, 1, true);
        emit(&generator, "\n");
    }
    generator.budget = PICK(&generator, 4, 8, 16, 24, 32);
    emit_statements(&generator, 0, 1 + below(&generator, 7));
    if (chance(&generator, LONG_CHAIN_PERCENT))
        emit_chain(&generator, 110 + below(&generator, 20));
    else if (chance(&generator, 5))
        emit_chain(&generator, 2 + below(&generator, 12));
    if (chance(&generator, EXTERNAL_PERCENT))
        emit_externals(&generator);

    g_autoptr(GRegex) gap = g_regex_new("(\\w+) @([ht])", 0, 0, NULL);
    return g_regex_replace_eval(gap, text->str, -1, 0, 0, choose_name, &generator, NULL);
}

/* The statements of a random program. */
#include "suites/fuzz/generator.h"

enum {
    MAX_DEPTH = 4
};

/* How likely a statement is: to be given a name, and to stand anywhere without one. */
static const struct {
    unsigned features; /* that it needs */
    unsigned as_name, anywhere;
} weights[OP_COUNT] = {
    /* clang-format off */
    [OP_TIMEOUT] = {0, 8, 12}, [OP_INTERVAL] = {0, 3, 0},
    [OP_CLEAR] = {0, 0, 9}, [OP_REFRESH] = {0, 0, 4}, [OP_RESTART] = {0, 0, 1},
    [OP_START] = {0, 0, 1}, [OP_REF] = {0, 0, 2}, [OP_UNREF] = {0, 0, 5},
    [OP_SPIN] = {0, 0, 4}, [OP_CALL] = {0, 0, 3}, [OP_REPEAT] = {0, 0, 3}, [OP_FIRST] = {0, 0, 1},
    [OP_AT] = {0, 0, 1}, [OP_LOG] = {0, 0, 1},

    [OP_TICK] = {FEATURE_QUEUES, 0, 8}, [OP_MICRO] = {FEATURE_QUEUES, 0, 8},
    [OP_PENDING] = {FEATURE_QUEUES, 0, 6}, [OP_CLOSE] = {FEATURE_QUEUES, 0, 6},
    [OP_IO] = {FEATURE_QUEUES, 4, 7}, [OP_IMMEDIATE] = {FEATURE_QUEUES, 5, 9},
    [OP_WORK] = {FEATURE_JOBS, 2, 5}, [OP_HOLD] = {FEATURE_JOBS, 3, 0},
    [OP_HOLD_SLOW] = {FEATURE_JOBS, 2, 0}, [OP_RELEASE] = {FEATURE_JOBS, 0, 5},
    [OP_IDLE] = {FEATURE_HOOKS, 5, 0}, [OP_PREPARE] = {FEATURE_HOOKS, 3, 0},
    [OP_CHECK] = {FEATURE_HOOKS, 3, 0}, [OP_BEFORE_EXIT] = {FEATURE_HOOKS, 2, 0},
    [OP_FREE] = {FEATURE_FREE, 0, 12},
    [OP_WAKE] = {FEATURE_WAKE_UPS, 8, 0}, [OP_THREAD] = {FEATURE_THREADS, 0, 6},
    [OP_SEND] = {0, 0, 14}, [OP_HANG_UP] = {0, 0, 5}, [OP_PAUSE] = {0, 0, 8},
    [OP_RESUME] = {0, 0, 18}, [OP_PEER_READ] = {0, 0, 5}, [OP_ON] = {FEATURE_STREAMS, 0, 5},

    [OP_WATCH] = {FEATURE_WATCHERS, 10, 0}, [OP_WATCH_PIPE] = {FEATURE_WATCHERS, 4, 0},
    [OP_WATCH_FULL] = {FEATURE_WATCHERS, 2, 0}, [OP_WATCH_REUSE] = {FEATURE_WATCHERS, 10, 0},
    [OP_WATCH_SAME] = {FEATURE_WATCHERS, 1, 0}, [OP_WATCH_FILE] = {FEATURE_WATCHERS, 1, 0},
    [OP_WANT] = {FEATURE_WATCHERS, 0, 4},

    [OP_OPEN] = {FEATURE_STREAMS, 18, 0}, [OP_STREAM] = {FEATURE_STREAMS, 2, 0},
    [OP_OPEN_PEER] = {FEATURE_STREAMS, 6, 0}, [OP_LISTEN] = {FEATURE_STREAMS, 8, 0},
    [OP_BIND] = {FEATURE_STREAMS, 3, 0}, [OP_CONNECT] = {FEATURE_STREAMS, 24, 0},
    [OP_CONNECT_NOWHERE] = {FEATURE_STREAMS, 2, 0}, [OP_WRITE] = {FEATURE_STREAMS, 0, 16},
    [OP_PASS] = {FEATURE_STREAMS, 0, 3}, [OP_TRY_WRITE] = {FEATURE_STREAMS, 0, 3},
    [OP_SHUTDOWN] = {FEATURE_STREAMS, 0, 8}, [OP_PEER_WRITE] = {FEATURE_STREAMS, 0, 6},
    [OP_PEER_PASS] = {FEATURE_STREAMS, 0, 3}, [OP_PEER_SHUTDOWN] = {FEATURE_STREAMS, 0, 5},
    [OP_PEER_PASS_MANY] = {FEATURE_STREAMS, 0, 2}, [OP_PEER_CONNECT] = {FEATURE_STREAMS, 0, 6},
    [OP_PEER_RESET] = {FEATURE_STREAMS | FEATURE_TCP, 0, 5},

    [OP_SIGNAL_OF] = {FEATURE_SIGNALS, 10, 0}, [OP_SIGNAL] = {FEATURE_SIGNALS, 10, 0},
    [OP_CHILD] = {FEATURE_CHILDREN, 10, 0}, [OP_CHILD_WAITING] = {FEATURE_CHILDREN, 8, 0},
    [OP_CHILD_CAT] = {FEATURE_CHILDREN, 4, 0}, [OP_CHILD_MISSING] = {FEATURE_CHILDREN, 3, 0},
    [OP_KILL] = {FEATURE_CHILDREN, 0, 6}, [OP_FORK] = {FEATURE_FORK, 0, 10},

    [OP_STOP] = {FEATURE_TURNS, 0, 3}, [OP_RUN] = {FEATURE_TURNS, 0, 6},
    [OP_TURN] = {FEATURE_TURNS, 0, 20}, [OP_TURN_NOWAIT] = {FEATURE_TURNS, 0, 14},
    /* clang-format on */
};

void choose_statements(struct generator *generator)
{
    const unsigned percent = PICK(generator, 0U, 10U, 30U);
    struct choices own = choices_new(below(generator, UINT16_MAX), 0);
    for (enum op op = 0; op < OP_COUNT; op++)
        generator->is_left_out[op] = !has(generator, op) ||
                                     (op == OP_SIGNAL && has(generator, OP_SIGNAL_OF)) ||
                                     (weights[op].features & ~generator->features) != 0 ||
                                     (op != OP_TIMEOUT && choices_random(&own, 100) < percent);
    choices_clear(&own);
}

/* ---- Choosing ---- */

static enum kind kind_of(const struct generator *generator, unsigned name)
{
    return syntax[generator->names[name].op].makes;
}

static bool can_act(const struct generator *generator, enum op op, unsigned name)
{
    const enum kind kind = kind_of(generator, name);
    return op_can_act_on(op, generator->names[name].op) &&
           (op_needs_for_target(op, (kind_set)1 << kind) & ~generator->limits->available) == 0;
}

static bool has_target(const struct generator *generator, enum op op)
{
    for (unsigned name = 0; name < generator->name_count; name++)
        if (can_act(generator, op, name))
            return true;
    return syntax[op].acts_on == 0;
}

static unsigned choose_target(struct generator *generator, enum op op, unsigned end)
{
    unsigned fitting[MAX_NAMES], count = 0;
    for (unsigned name = 0; name < end; name++)
        if (can_act(generator, op, name))
            fitting[count++] = name;
    const unsigned own = generator->own_name;
    return own < end && can_act(generator, op, own) && chance(generator, 50)
               ? own
               : fitting[below(generator, count)];
}

/* With a name as `subject`, only a statement that acts on it. OP_COUNT if there is none. */
static enum op choose_op(struct generator *generator, bool is_for_name, unsigned subject)
{
    unsigned sums[OP_COUNT], total = 0;
    for (enum op op = 0; op < OP_COUNT; op++) {
        const bool fits =
            !generator->is_left_out[op] && !(op_has(op, SCRIPT_ONLY) && generator->depth > 0) &&
            (subject != NO_NAME ? can_act(generator, op, subject) : has_target(generator, op));
        sums[op] = total += !fits ? 0 : is_for_name ? weights[op].as_name : weights[op].anywhere;
    }
    enum op op = 0;
    for (const unsigned drawn = below(generator, MAX(total, 1));
         op < OP_COUNT && sums[op] <= drawn;)
        op++;
    return op;
}

void choose_names(struct generator *generator, unsigned count)
{
    while (generator->name_count < count) {
        const enum op op = choose_op(generator, true, NO_NAME);
        generator->names[generator->name_count++] = (struct name){op, false};
        /* A run has only a few signals of its own. */
        generator->is_left_out[OP_SIGNAL] |= op == OP_SIGNAL && generator->name_count > 2;
    }
}

/* ---- Arguments ---- */

/* From 10 ms to 2^31 ms, with each power of two equally likely, and often just past one. */
static double long_delay(struct generator *generator)
{
    const unsigned power = 1U << (3 + below(generator, 28));
    return power +
           (chance(generator, 50) ? 2 + below(generator, 5) : power / 8 * below(generator, 8));
}

void emit_delay(struct generator *generator, double ms)
{
    if (ms > 0 && chance(generator, generator->long_delay_percent))
        ms = long_delay(generator);
    append_ms(generator->text, MAX((uint64_t)(ms * LC_MS), generator->limits->min_delay));
    emit(generator, " ");
}

static bool is_allowed(const struct generator *generator, enum op op, const struct choice *choice)
{
    if (!op_makes(op, SOCKET_KINDS))
        return true;
    return choice->number == CHANNEL_TCP       ? (generator->features & FEATURE_TCP) != 0
           : choice->number == CHANNEL_PASSING ? has(generator, OP_PASS)
                                               : true;
}

/* The first choice is the usual one. */
static const char *choose_word(struct generator *generator, enum op op)
{
    const struct choice *choices = syntax[op].choices;
    size_t count = 0;
    while (choices[count].word != NULL)
        count++;
    if (op_makes(op, SOCKET_KINDS) && (generator->features & FEATURE_TCP) && chance(generator, 60))
        return "tcp";
    const struct choice *choice =
        op != OP_ON && chance(generator, 40) ? choices : &choices[below(generator, count)];
    return (is_allowed(generator, op, choice) ? choice : choices)->word;
}

static void emit_head(struct generator *generator, enum op op, unsigned target)
{
    emit(generator, "%s ", syntax[op].keyword);
    if (target != NO_NAME)
        emit(generator, "n%u ", target);
    const enum argument argument = syntax[op].argument;
    if (op == OP_INTERVAL)
        emit_delay(generator, PICK(generator, 1, 1, 2, 3));
    else if (argument == ARGUMENT_MS)
        emit_delay(generator, PICK(generator, 0.0, 0, 1, 1, 1, 1.5, 2, 2, 3, 4, 6));
    else if (argument == ARGUMENT_SIZE)
        emit(generator, "%u ", PICK(generator, 1U, 1U, 1U, 7U, 100U, 5000U, 70000U, 300000U));
    else if (argument == ARGUMENT_COUNT)
        emit(generator, "%u ", (op == OP_REPEAT ? 2 : 1) + below(generator, 2));
    else if (argument == ARGUMENT_STATUS)
        emit(generator, "%u ", below(generator, STATUS_LIMIT + 1));
    else if (argument == ARGUMENT_CHOICE)
        emit(generator, "%s ", choose_word(generator, op));
}

void emit_any_source(struct generator *generator)
{
    const enum op op = (enum op)PICK(generator, OP_TIMEOUT, OP_TIMEOUT, OP_IMMEDIATE, OP_IMMEDIATE,
                                     OP_IO, OP_IO, OP_PENDING, OP_CLOSE);
    emit_head(generator, generator->is_left_out[op] ? OP_TIMEOUT : op, NO_NAME);
}

/* ---- Bodies ---- */

static void emit_actions(struct generator *generator, unsigned name, unsigned count);

static void emit_contents(struct generator *generator, bool repeats)
{
    const bool before = generator->repeats;
    generator->repeats |= repeats;
    if (chance(generator, 20))
        emit(generator, "log L%u\n", ++generator->labels);
    if (++generator->depth <= MAX_DEPTH)
        emit_statements(generator, PICK(generator, 0U, 0U, 1U, 1U, 2U, 2U, 3U, 4U));
    generator->depth--;
    generator->repeats = before;
}

void emit_body(struct generator *generator, bool repeats)
{
    emit(generator, "{\n");
    emit_contents(generator, repeats);
    emit(generator, "}");
}

static void emit_callback(struct generator *generator, unsigned name)
{
    const enum kind kind = kind_of(generator, name);
    const bool goes_on =
        kind_in(kind, (INPUT_KINDS & ~KIND(CHILD)) | HOOK_KINDS | KIND(IDLE) | KIND(INTERVAL));
    const struct generator outer = *generator;
    generator->own_name = name;
    generator->repeats = true;
    generator->depth++;
    emit(generator, "{\n");
    if (kind == KIND_LISTENER && generator->name_count < MAX_NAMES && has(generator, OP_ACCEPT) &&
        chance(generator, 80)) {
        generator->names[generator->name_count] = (struct name){OP_ACCEPT, false};
        emit_named(generator, generator->name_count++);
    }
    if (kind_in(kind, INPUT_KINDS))
        emit_actions(generator, name, PICK(generator, 0U, 0U, 1U, 1U, 2U));
    generator->depth--;
    emit_contents(generator, true);
    if (goes_on)
        emit(generator, "at %u { clear n%u }\n",
             kind_in(kind, SOCKET_KINDS) ? PICK(generator, 1U, 2U, 4U, 12U, 12U, 12U)
                                         : 1 + below(generator, 4),
             name);
    emit(generator, "}\n");
    generator->own_name = outer.own_name;
    generator->repeats = outer.repeats;
}

/* ---- Statements ---- */

void emit_named(struct generator *generator, unsigned name)
{
    const enum op op = generator->names[name].op;
    const bool is_once =
        generator->repeats && !op_makes(op, KIND(TIMEOUT) | KIND(IMMEDIATE) | KIND(IO));
    const bool before = generator->repeats;
    generator->names[name].is_assigned = true;
    generator->repeats &= !is_once;
    emit(generator, "%sn%u = ", is_once ? "first 1 {\n" : "", name);
    const unsigned target = syntax[op].acts_on != 0 ? choose_target(generator, op, name) : NO_NAME;
    emit_head(generator, op, target);
    emit_callback(generator, name);
    if (op_makes(op, INPUT_KINDS))
        emit_actions(generator, name, below(generator, 5));
    if (target != NO_NAME)
        emit_actions(generator, target, below(generator, 2));
    emit(generator, "%s", is_once ? "}\n" : "");
    generator->repeats = before;
}

static void emit_action(struct generator *generator, enum op op, unsigned target)
{
    const bool is_counted = op == OP_REFRESH || op == OP_RESTART || op == OP_START;
    if (is_counted)
        emit(generator, "first %u { ", 1 + below(generator, 2));
    emit_head(generator, op, target);
    if (op_schedules(op))
        emit_body(generator, false);
    emit(generator, "%s\n", is_counted ? "}" : "");
}

static void emit_actions(struct generator *generator, unsigned name, unsigned count)
{
    for (enum op op; count > 0 && generator->depth <= MAX_DEPTH &&
                     (op = choose_op(generator, false, name)) != OP_COUNT;
         count--)
        emit_action(generator, op, name);
}

static void emit_thread(struct generator *generator)
{
    emit(generator, "first 2 { thread {\n");
    for (unsigned count = 1 + below(generator, 3); count > 0; count--) {
        const enum op op = (enum op)PICK(generator, OP_SEND, OP_SEND, OP_RELEASE, OP_SPIN);
        if (op == OP_SPIN || !has_target(generator, op))
            emit(generator, "spin %u\n", 1 + below(generator, 3));
        else
            emit(generator, "%s n%u\n", syntax[op].keyword,
                 choose_target(generator, op, generator->name_count));
    }
    emit(generator, "}%s }\n", chance(generator, 40) ? "; join" : "");
}

void emit_race(struct generator *generator)
{
    unsigned targets[MAX_NAMES], count = 0;
    for (unsigned name = 0; name < generator->name_count; name++)
        if (kind_in(kind_of(generator, name), KIND(WAKE) | KIND(SIGNAL)) ||
            can_act(generator, OP_RELEASE, name))
            targets[count++] = name;
    if (count == 0 || !has(generator, OP_RACE))
        return;
    emit(generator, "race {\n");
    for (unsigned left = 1 + below(generator, 2); left > 0; left--) {
        const unsigned name = targets[below(generator, count)];
        emit(generator, "%s n%u\n", can_act(generator, OP_SEND, name) ? "send" : "release", name);
    }
    emit(generator, "}\n");
}

static void emit_unnamed(struct generator *generator, enum op op)
{
    if (syntax[op].acts_on != 0)
        return emit_action(generator, op, choose_target(generator, op, generator->name_count));
    if (op == OP_THREAD)
        return emit_thread(generator);
    if (op == OP_CALL && generator->defs > 0) {
        emit(generator, "first %u ", 1 + below(generator, 3));
        emit(generator, "{ call d%u }", below(generator, generator->defs));
    } else if (op == OP_SPIN) {
        emit(generator, "%sspin %u%s", generator->repeats ? "first 2 { " : "",
             PICK(generator, 1U, 2U, 3U, 3U, 5U), generator->repeats ? " }" : "");
    } else if (op == OP_CALL || op == OP_LOG) {
        emit(generator, "log L%u", ++generator->labels);
    } else {
        emit(generator, "%s", op == OP_FORK ? "first 1 { " : "");
        emit_head(generator, op, NO_NAME);
        if (op_has_body(op))
            emit_body(generator, op == OP_REPEAT);
        emit(generator, "%s", op == OP_FORK ? " }" : "");
    }
    emit(generator, "\n");
}

void emit_statements(struct generator *generator, unsigned count)
{
    for (; count > 0 && generator->budget > 0; count--) {
        generator->budget--;
        unsigned next = 0;
        while (next < generator->name_count && generator->names[next].is_assigned)
            next++;
        if (next < generator->name_count && chance(generator, generator->depth == 0 ? 55 : 15))
            emit_named(generator, next);
        else
            emit_unnamed(generator, choose_op(generator, false, NO_NAME));
    }
}

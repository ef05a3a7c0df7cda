/* The outline of a random program. generator.h says why it ends. */
#include "suites/fuzz/generate.h"

#include "suites/fuzz/generator.h"

#define REAL_TIME_FEATURES (FEATURE_TCP | FEATURE_CHILDREN | FEATURE_FORK)
/* Only these carry on after a fork. */
#define FORK_FEATURES                                                                              \
    (FEATURE_FORK | FEATURE_WATCHERS | FEATURE_SIGNALS | FEATURE_TURNS | FEATURE_FREE)
/* The handles of these may need to be cleared by another. */
#define LASTING_FEATURES                                                                           \
    (FEATURE_JOBS | FEATURE_WATCHERS | FEATURE_STREAMS | FEATURE_SIGNALS | FEATURE_WAKE_UPS |      \
     FEATURE_CHILDREN)

enum {
    LONG_CHAIN_PERCENT = 3,
    SIMULATED_CLEANUP_MS = 1000,
    REAL_CLEANUP_MS = 15,
    /* Each may set off callbacks that make more handles. A busy machine may also hold those up. */
    SIMULATED_CLEANUPS = MAX_NAMES + 4,
    REAL_CLEANUPS = 1000,
    MANY = 400,
    MANY_SPAN_MS = 50000, /* of their delays, on the simulated clock */
};

/* Swarm testing: a program has only some of the features, so that those meet often. */
static unsigned choose_features(struct generator *generator)
{
    static const struct {
        unsigned features, percent;
    } odds[] = {
        {FEATURE_QUEUES, 50},
        {FEATURE_JOBS, 15},
        {FEATURE_HOOKS, 25},
        {FEATURE_WATCHERS, 30},
        {FEATURE_STREAMS, 55},
        {FEATURE_SIGNALS, 15},
        {FEATURE_WAKE_UPS, 15},
        {FEATURE_THREADS, 8},
        {FEATURE_TURNS, 25},
        {FEATURE_FREE, 25},
        {FEATURE_MANY, 3},
        {FEATURE_FAILURES, 15},
        {FEATURE_TCP | FEATURE_STREAMS, 4},
        {FEATURE_CHILDREN, 3},
        {FEATURE_FORK, 2},
        {FEATURE_RACE | FEATURE_WAKE_UPS, 1},
        {FEATURE_RACE | FEATURE_SIGNALS, 1},
        {FEATURE_RACE | FEATURE_JOBS, 1},
    };
    unsigned features = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(odds); i++)
        features |= chance(generator, odds[i].percent) ? odds[i].features : 0;
    /* Node's phases can be judged only in a program with few kinds of callback. */
    if (chance(generator, 30))
        features = FEATURE_QUEUES | (features & (FEATURE_JOBS | FEATURE_MANY));
    if (generator->limits->features == FEATURE_MANY)
        features = FEATURE_MANY;
    features &= generator->limits->features;
    if (features & FEATURE_RACE)
        features &= ~(unsigned)(FEATURE_FAILURES | FEATURE_MANY | FEATURE_STREAMS | FEATURE_QUEUES);
    if (features & FEATURE_FORK)
        features &= FORK_FEATURES;
    if (!has(generator, OP_UNREF))
        features &= ~(unsigned)LASTING_FEATURES;
    return features;
}

static void emit_failure(struct generator *generator)
{
    const bool has_children = (generator->features & FEATURE_CHILDREN) != 0;
    const bool has_streams = (generator->features & FEATURE_STREAMS) != 0;
    const enum injection injection =
        (enum injection)PICK(generator, INJECTION_EINTR, INJECTION_EMFILE, INJECTION_ENOMEM,
                             INJECTION_ENOSPC, has_children ? INJECTION_EAGAIN : INJECTION_ENOMEM,
                             has_streams ? INJECTION_SHORT : INJECTION_EINTR);
    /* No call that is interrupted each time could ever succeed. */
    const bool persists =
        injection != INJECTION_EINTR && injection != INJECTION_EMFILE && chance(generator, 40);
    const unsigned calls = injection == INJECTION_EAGAIN   ? 2
                           : injection == INJECTION_EMFILE ? 14
                                                           : 8;
    emit(generator, "inject %s %s %u\n", injection_names[injection - 1], persists ? "from" : "at",
         1 + below(generator, calls));
}

static bool needs_cleanup(const struct generator *generator)
{
    for (unsigned name = 0; name < generator->name_count; name++) {
        const enum op op = generator->names[name].op;
        if (op_makes(op, INPUT_KINDS) || op_can_act_on(OP_RELEASE, op))
            return true;
    }
    return false;
}

static void emit_cleanup(struct generator *generator)
{
    emit(generator, "def clean-up { cleaner = timeout %u {\n",
         generator->is_simulated ? SIMULATED_CLEANUP_MS : REAL_CLEANUP_MS);
    for (unsigned name = 0; name < generator->name_count; name++) {
        const enum op op = generator->names[name].op;
        if (op_makes(op, KIND(CHILD)) && has(generator, OP_KILL))
            emit(generator, "kill n%u kill\n", name);
        else if (op_makes(op, INPUT_KINDS) || op_can_act_on(OP_RELEASE, op))
            emit(generator, "%s n%u\n",
                 op_makes(op, JOB_KINDS)     ? "release"
                 : op_makes(op, KIND(CHILD)) ? "hang-up"
                                             : "clear",
                 name);
    }
    /* A `run` in the script may outlast all of many timers, before more handles are made. */
    const unsigned extra =
        generator->features & FEATURE_MANY ? MANY_SPAN_MS / SIMULATED_CLEANUP_MS : 0;
    emit(generator, "first %u { call clean-up }\n}; unref cleaner }\n",
         generator->is_simulated ? SIMULATED_CLEANUPS + extra : REAL_CLEANUPS);
}

/* Long enough to be judged for starving its victim, or to use up the passes after poll. */
static void emit_chain(struct generator *generator, unsigned links)
{
    const enum op link =
        (enum op)PICK(generator, OP_WORK, OP_TICK, OP_MICRO, OP_TIMEOUT, OP_TIMEOUT, OP_TIMEOUT,
                      OP_IMMEDIATE, OP_IO, OP_PENDING, OP_CLOSE);
    const bool is_timer = link == OP_TIMEOUT || generator->is_left_out[link];
    emit(generator, "def chain { first %u { %s ", links,
         is_timer ? "timeout" : syntax[link].keyword);
    if (is_timer)
        emit_delay(generator, 0);
    emit(generator, "{ call chain } } }\n");
    emit_any_source(generator);
    emit(generator, "{ call chain; ");
    emit_any_source(generator);
    emit(generator, "victim }\n");
}

/* A heap's faults need depth, and a removal from its middle. */
static void emit_many_timers(struct generator *generator)
{
    const unsigned most = generator->limits->max_timers > 0
                              ? (unsigned)MIN(generator->limits->max_timers / 4, MANY)
                              : MANY;
    const unsigned count = 1 + most / PICK(generator, 1U, 4U, 16U, 16U);
    const unsigned span = generator->is_simulated ? MANY_SPAN_MS : 20;
    for (unsigned i = 0; i < count; i++) {
        emit(generator, "m%u = timeout ", i);
        emit_delay(generator, 1 + below(generator, span));
        emit(generator, "{ ");
        if (chance(generator, 15))
            emit(generator, "clear m%u ", below(generator, count));
        emit(generator, "}\n");
        if (chance(generator, 25))
            emit(generator, "clear m%u\n", below(generator, i + 1));
        if (has(generator, OP_REFRESH) && chance(generator, 8))
            emit(generator, "refresh m%u\n", below(generator, i + 1));
    }
}

static void emit_many(struct generator *generator)
{
    const unsigned count = MANY / PICK(generator, 2U, 4U, 8U);
    if ((generator->features & FEATURE_WATCHERS) && has(generator, OP_WATCH))
        emit(generator, "repeat %u { m = watch { }; send m; hang-up m }\n", count);
    else if (!generator->is_left_out[OP_IO] && chance(generator, 30))
        emit(generator, "repeat %u { io { } }\n", count);
    else
        emit_many_timers(generator);
}

static void emit_script(struct generator *generator)
{
    generator->defs = PICK(generator, 0U, 0U, 1U, 2U);
    for (unsigned i = 0; i < generator->defs; i++) {
        generator->budget = 4;
        emit(generator, "def d%u ", i);
        emit_body(generator, true);
        emit(generator, "\n");
    }
    generator->budget = PICK(generator, 4, 8, 16, 24, 32);
    emit_statements(generator, 1 + below(generator, 7));
    for (unsigned name = 0; name < generator->name_count; name++)
        if (!generator->names[name].is_assigned)
            emit_named(generator, name);
    if (generator->features & FEATURE_RACE)
        emit_race(generator);
    if (generator->features & (FEATURE_TURNS | FEATURE_RACE)) {
        generator->budget = 6;
        emit_statements(generator, below(generator, 5));
    }
    /* A loop that it starves would also seem to ignore a stop, which is no second fault. */
    if (!(generator->features & FEATURE_TURNS) && chance(generator, LONG_CHAIN_PERCENT))
        emit_chain(generator, 110 + below(generator, 20));
    else if (chance(generator, 5))
        emit_chain(generator, 2 + below(generator, 12));
}

char *generate_from(struct choices *choices, const struct generator_limits *limits)
{
    struct generator generator = {choices, g_string_new(NULL), limits, .own_name = NO_NAME};
    generator.features = choose_features(&generator);
    generator.is_simulated = limits->is_simulated && !(generator.features & REAL_TIME_FEATURES);
    choose_statements(&generator);
    choose_names(&generator, PICK(&generator, 0U, 1U, 2U, 2U, 3U, 3U, 4U, 6U));
    const bool has_cleanup = needs_cleanup(&generator);
    if (generator.is_simulated && !has_cleanup)
        generator.long_delay_percent = PICK(&generator, 0U, 0U, 15U, 60U);
    if ((generator.features & FEATURE_JOBS) && has(&generator, OP_WORK) && chance(&generator, 50))
        emit(&generator, "pool %u\n", 1 + below(&generator, 3));

    if (has_cleanup)
        emit(&generator, "call clean-up\n");
    if (generator.features & FEATURE_MANY)
        emit_many(&generator);
    emit_script(&generator);
    if (has_cleanup)
        emit_cleanup(&generator);
    if (generator.features & FEATURE_FAILURES)
        emit_failure(&generator);
    if (limits->is_simulated)
        emit(&generator, "clock %s\n", generator.is_simulated ? "simulated" : "real");
    return g_string_free(generator.text, FALSE);
}

char *generate_program(uint32_t seed, uint32_t index, const struct generator_limits *limits)
{
    struct choices choices = choices_new(seed, index);
    char *source = generate_from(&choices, limits);
    choices_clear(&choices);
    return source;
}

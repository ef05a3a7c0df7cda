/*
 * Random programs that end. Whatever could go on for ever is made together with what stops it:
 *
 * - A handle that is called again and again is made once, and clears itself after some calls.
 * - `refresh`, `restart`, `start` and `call` stand inside a `first`.
 * - An unreferenced timer clears every named handle and releases every hold, again and again. It
 *   comes so late that a loop which wrongly sleeps or spins until then is seen to.
 *
 * This header is shared by the parts of the generator.
 */
#ifndef FUZZ_GENERATOR_H
#define FUZZ_GENERATOR_H

#include "suites/fuzz/choices.h"
#include "suites/fuzz/limits.h"

enum {
    MAX_NAMES = 16,
    NO_NAME = MAX_NAMES,
};

/* Name N is written nN, and one statement assigns it. */
struct name {
    enum op op;
    bool is_assigned;
};

struct generator {
    struct choices *choices;
    GString *text;
    const struct generator_limits *limits;
    unsigned features;
    bool is_left_out[OP_COUNT]; /* of this program */
    bool is_simulated;
    unsigned long_delay_percent;

    struct name names[MAX_NAMES];
    unsigned name_count, labels, defs;
    int budget; /* of statements */

    /* Where the next statement stands. */
    unsigned depth;
    unsigned own_name; /* of the callback, or NO_NAME */
    bool repeats;      /* it may run more than once */
};

#define PICK(generator, ...)                                                                       \
    ((const __typeof__(FIRST_OF(__VA_ARGS__, 0))[]){__VA_ARGS__})[below(                           \
        generator, G_N_ELEMENTS(((const __typeof__(FIRST_OF(__VA_ARGS__, 0))[]){__VA_ARGS__})))]
#define FIRST_OF(first, ...) ((first) + 0)
#define emit(generator, ...) g_string_append_printf((generator)->text, __VA_ARGS__)

static inline unsigned below(struct generator *generator, size_t end)
{
    return choose_below(generator->choices, end);
}

static inline bool chance(struct generator *generator, unsigned percent)
{
    return below(generator, 100) < percent;
}

/* Whether the loop can run it. */
static inline bool has(const struct generator *generator, enum op op)
{
    return (op_needs(op) & ~generator->limits->available) == 0 && !generator->limits->lacks[op];
}

/* Leaves out the statements of other features, and a random part of the rest. */
void choose_statements(struct generator *generator);

/* Decides what the program's names will stand for, so that a statement can act on a later one. */
void choose_names(struct generator *generator, unsigned count);

void emit_statements(struct generator *generator, unsigned count);

/* `repeats` says whether it may run more than once each time that its statement does. */
void emit_body(struct generator *generator, bool repeats);

/* The statement that assigns the name, and a few that act on it. */
void emit_named(struct generator *generator, unsigned name);

/* Nothing, unless the program has something that another thread can act on. */
void emit_race(struct generator *generator);

void emit_delay(struct generator *generator, double ms);

/* The keyword and any delay of a statement whose callback runs in a phase, and always runs. */
void emit_any_source(struct generator *generator);

#endif

/* A parsed scenario. spec/scenarios.md describes the language. */
#ifndef LANG_PROGRAM_H
#define LANG_PROGRAM_H

#include <glib.h>

#include "spec/capability.h"
#include "spec/conditions.h"
#include "spec/lang/statement.h"

enum {
    SOURCE_LIMIT = 4 << 20, /* bytes */
    NESTING_LIMIT = 200,
    POOL_LIMIT = 4096,
    STATUS_LIMIT = 255,
    TIMES_LIMIT = 1000000,
    ATTEMPT_LIMIT = 1000, /* of a case that injects failures */
};

struct program {
    char *title;
    GPtrArray *rules;    /* char * */
    GPtrArray *expected; /* char *, labels joined by spaces */
    unsigned pool;       /* 0 if not given, as is the next */
    unsigned times;
    enum clock_choice clock;
    enum injection injection;
    unsigned injected_attempt; /* the only one to make, or 0 for all */
    bool injection_persists;   /* each later call fails too */
    unsigned generated_count;  /* the case stands for this many generated programs */
    unsigned features;         /* of those */
    bool may_wait;             /* a loop that keeps `core` may wait for ever in this case */
    bool fresh_clock;    /* a loop that caches its clock is told to read it before each timer */
    bool default_clock;  /* the loop is not asked for its finest clock */
    GArray *statements;  /* struct statement */
    GPtrArray *words;    /* char *; the first is NO_WORD */
    GPtrArray *warnings; /* char * */
};

/* `text` is valid UTF-8. An error starts with FILE:LINE:COLUMN. */
struct program *program_parse(const char *file, const char *text, GError **error);
void program_free(struct program *program);

static inline const struct statement *statement_at(const struct program *program, uint32_t index)
{
    return &g_array_index(program->statements, struct statement, index);
}

static inline const char *word_of(const struct program *program, const struct statement *statement)
{
    return program->words->pdata[statement->word];
}

static inline const char *target_of(const struct program *program,
                                    const struct statement *statement)
{
    return program->words->pdata[statement->target];
}

capabilities program_needs(const struct program *program);

unsigned program_count(const struct program *program, enum op op);

/* Whether it has a statement that cannot run on the simulated clock. */
bool program_needs_real_clock(const struct program *program);

/* The word for a statement's choice. */
const char *choice_word(const struct statement *statement);

/* The label if the body starts with a `log`, or else NULL. */
const char *first_label(const struct program *program, uint32_t index);

/* Whether the body is one `log`, which can be written as its label alone. */
bool body_is_one_label(const struct program *program, uint32_t index);

/* Nanoseconds as the milliseconds of the source, such as 1.5. */
void append_ms(GString *text, uint64_t ns);

/* Such as `timeout 5`: the keyword, its target and its argument. */
void append_head(GString *text, const struct program *program, const struct statement *statement);

/* The statements as source text, and the `pool` line. An op of OP_COUNT is left out with its body;
 * one of OP_SCRIPT is replaced by its body. */
char *program_print(const struct program *program);

/* The same, and after that the other headings that say how it runs. */
char *program_print_whole(const struct program *program);

/* The JavaScript driver with this program in it, which prints the labels. */
char *program_to_js(const struct program *program);

#endif

/* The parts that write a scenario as C. Each appends to the writer's text. */
#ifndef REPRO_WRITER_H
#define REPRO_WRITER_H

#include "suites/repro/plan.h"

struct writer {
    const struct reproduction *what;
    const struct program *program;
    const struct dialect *dialect;
    struct plan plan;
    GString *text;
    int depth; /* of indentation */
};

/* Writes one or more lines at the current depth. */
void write_lines(struct writer *writer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A string literal of C, in a new string. */
char *c_string(const char *text);

/* ---- statements.c ---- */

/* The variables and prototypes that the statements need. */
void write_declarations(struct writer *writer);

/* A function for each callback and each `def`. */
void write_functions(struct writer *writer);

/* The statements in the body of another; 0 is the main script. */
void write_body(struct writer *writer, uint32_t owner);

/* ---- checks.c: the lines that watch for the fault, by where they go ---- */

bool check_reads_clock(const struct writer *writer);
void check_definitions(struct writer *writer);
void check_at_start(struct writer *writer, uint32_t statement);
void check_at_action(struct writer *writer, enum op action, uint32_t statement);
void check_in_callback(struct writer *writer, uint32_t statement);
void check_at_measure(struct writer *writer, uint32_t statement);
void check_at_end(struct writer *writer);

#endif

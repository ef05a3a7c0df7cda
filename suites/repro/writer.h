/* The steps that write a scenario as C. Each adds definitions to the parts. */
#ifndef REPRO_WRITER_H
#define REPRO_WRITER_H

#include "suites/repro/parts.h"
#include "suites/repro/repro.h"

struct writer {
    const struct reproduction *what;
    const struct program *program;
    bool is_direct; /* on a library's own API */
    struct parts *parts;
    uint32_t bound; /* the statement whose measurement is checked, or 0 */
    GError *error;  /* the first */
};

/* A string literal of C, in a new string. */
char *c_string(const char *text);

/* What the program calls the handles of a statement, in a new string. No two have one name. */
char *name_in_program(const struct program *program, uint32_t index);

/* Adds the check for the finding, with its constants. */
void write_check(struct writer *writer);

/* Adds the callbacks and variables of the scenario, and gives the lines of its script. */
char *write_statements(struct writer *writer);

#endif

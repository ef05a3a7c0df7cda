/*
 * The C that programs are made of. The files in parts/ hold definitions, separated by empty lines.
 * A program gets those that its `main` uses, and those that they use in turn.
 *
 * A line that ends with `//@ NAME...` is kept only if the program has one of those names anyway.
 * With no name it declares a member, and is kept if that is used. A function that is called once is
 * written out in its caller, where that takes no more than moving its lines.
 */
#ifndef REPRO_PARTS_H
#define REPRO_PARTS_H

#include <glib.h>
#include <stdbool.h>

struct parts;

struct parts *parts_new(void);
void parts_free(struct parts *parts);

/* Adds parts/NAME.inc. A name that is already defined keeps its definition. */
void parts_add_file(struct parts *parts, const char *name);

/* Adds one definition. Those of the scenario come last in the program. */
void parts_add(struct parts *parts, bool is_of_scenario, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Replaces a word in what the files have, also in those that are added later. */
void parts_substitute(struct parts *parts, const char *word, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

bool parts_have(const struct parts *parts, const char *name);

/* Keeps the lines whose condition has this name. */
void parts_enable(struct parts *parts, const char *name);

/* The program gets this definition, though nothing in it may use it. */
void parts_require(struct parts *parts, const char *name);

/* The includes and the definitions, in a new string. */
char *parts_assemble(struct parts *parts);

#endif

/* What the two programs' command lines have in common. Only their commands include this file, and
 * nothing else exits. */
#ifndef COMMON_CLI_H
#define COMMON_CLI_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>

#include "adapters/harness/common/errors.h"

enum status {
    STATUS_OK,
    STATUS_FINDING,    /* a broken rule, a regression */
    STATUS_USAGE,      /* wrong usage or input */
    STATUS_CANNOT_RUN, /* could not run, measure or write */
};

noreturn void cli_die(enum status status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* If there is an error, prints it and exits with the status for its kind. */
void cli_check(const GError *error);

noreturn void cli_unknown(const char *what, const char *name, const char *const *valid);

struct command {
    const char *name;
    const char *summary;
    enum status (*run)(char **arguments); /* the first is the command's name */
};

/* `commands` ends with a null name. */
int cli_main(char **argv, const char *purpose, const struct command *commands);

/* Parses the options, and returns the other arguments, of which there must be `min` to `max`. */
char **cli_parse(char **arguments, const char *usage, const char *help, const GOptionEntry *options,
                 unsigned min, unsigned max);

/* An option's value as a whole number, or `absent` if `text` is NULL. */
uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
                    uint64_t absent);

struct shard {
    unsigned index, count; /* from 1 */
};

/* I/N, or everything if `text` is NULL. */
struct shard cli_shard(const char *text);
bool shard_has(struct shard shard, size_t position);

/* Where text for people goes: standard error if one of the `count` outputs is "-". */
FILE *cli_text_stream(const char *const *outputs, size_t count);

/* Prints text that came from a file or from a loop. Characters that would control a terminal, or
 * reverse the direction of its text, are printed as question marks. */
void cli_print(FILE *out, const char *text);

enum colour {
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
};

/* The text in a new string: in that colour if `out` is a terminal, unless NO_COLOR is set. */
char *cli_paint(FILE *out, enum colour colour, const char *text);

#endif

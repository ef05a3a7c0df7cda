/* Cutting a scenario's text into tokens. */
#ifndef LANG_SCAN_H
#define LANG_SCAN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The others are the characters { } ; = and a newline. */
enum {
    TOKEN_END = 0,
    TOKEN_WORD = 'w',
};

struct token {
    char kind;
    const char *text; /* not terminated */
    int length;
    uint32_t line, column;
};

/* A copy of a scanner looks ahead. */
struct scanner {
    const char *at;
    uint32_t line, column;
};

struct token scan_token(struct scanner *scanner);

/* The rest of the line up to any comment, without the white space around it. */
char *scan_rest_of_line(struct scanner *scanner);

/* In any case. */
bool token_is(struct token token, const char *keyword);

/* Such as 'tick' or "the end of the line", in a new string. */
char *token_phrase(struct token token);

/* Each is false unless the token is such a number, and at most `max`. */
bool token_to_count(struct token token, uint64_t max, uint64_t *count);
bool token_to_ns(struct token token, uint64_t max_ms, uint64_t *ns);

#endif

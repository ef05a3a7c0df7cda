/* Structs to JSON and back, from one table for each, so that reader and writer cannot disagree. */
#ifndef RESULTS_SCHEMA_H
#define RESULTS_SCHEMA_H

#include <glib.h>
#include <stdbool.h>

enum field_type {
    FIELD_TEXT,    /* char *; NULL is left out */
    FIELD_TEXTS,   /* GPtrArray of char * */
    FIELD_WORDS,   /* char *, joined by spaces; an array in JSON */
    FIELD_PHRASES, /* GPtrArray of such char * */
    FIELD_INTEGER, /* int64_t */
    FIELD_REAL,    /* double; NAN is null */
    FIELD_REALS,   /* GArray of double */
    FIELD_FLAG,    /* bool */
    FIELD_CHOICE,  /* an enum; one of `choices` in JSON */
    FIELD_OBJECT,  /* a pointer to a struct of `schema`; NULL is left out */
    FIELD_OBJECTS, /* GPtrArray of those */
    FIELD_PAIRS,   /* GPtrArray of struct pair; an object of strings in JSON */
};

struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    bool required;
    bool omit_empty; /* an empty array, a false flag or a 0 is not written */
    size_t most;     /* objects that an array may hold when it is read; 0 is no limit */
    const struct schema *schema;
    const char *const *choices;
    /* Sets the member if a file lacks the key. The fields ahead of this one have been read. */
    void (*if_absent)(void *object);
};

struct schema {
    size_t size;
    const struct field *fields; /* ends with a null key */
    bool closed;                /* an unknown key is an error */
};

#define FIELD(owner, member, ...)                                                                  \
    {                                                                                              \
#member, offsetof(struct owner, member), .type = __VA_ARGS__                               \
    }

struct pair {
    char *key, *value;
};

void pairs_add(GPtrArray *pairs, const char *key, const char *value);

/* Each as KEY=VALUE, in a new string. */
char *pairs_join(const GPtrArray *pairs, const char *separator);

/* Arrays start out empty, and reals as NAN. The struct owns all that its members point to. */
void *schema_new(const struct schema *schema);
void schema_free(const struct schema *schema, void *object);

char *schema_write(const struct schema *schema, const void *object);

/* Reads a file's text, whose "format" may be at most `format`. Keys and choices may be in any case.
 * An error starts with `name`, and says where in the file it is. */
void *schema_read(const struct schema *schema, int format, const char *name, const char *text,
                  size_t length, GError **error);

#endif

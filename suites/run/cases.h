/* Cases: the project's own, and a user's scenario files. */
#ifndef RUN_CASES_H
#define RUN_CASES_H

#include "spec/lang/program.h"

struct probe;

struct test_case {
    char *suite, *name;
    char *file;   /* a user's file, or NULL */
    char *source; /* NULL for a probe */
    /* For a probe it has no statements, only the title, the rules and the clock. */
    struct program *program;
    const struct probe *probe;
    capabilities needs;
};

/* A new array, by suite and name. */
GPtrArray *cases_built_in(void);

/* A new array of those files, and of the .loop files below those that are folders. A case's suite
 * is the folder that it is in. */
GPtrArray *cases_from_paths(const char *const *paths, GError **error);

/* Prints its warnings. */
struct test_case *case_from_file(const char *path, GError **error);

/* The scenario in that file if there is one, and otherwise the built-in CASE or SUITE/CASE. */
struct test_case *case_open(const char *name, GError **error);

/* `file` is what an error calls it. */
struct test_case *case_from_text(const char *suite, const char *name, const char *file,
                                 const char *source, GError **error);

void case_free(struct test_case *test_case);

bool case_names_rule(const struct test_case *test_case, const char *id);

#endif

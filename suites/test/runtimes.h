/* Programs of other languages, which some tests need. */
#ifndef SUITES_TEST_RUNTIMES_H
#define SUITES_TEST_RUNTIMES_H

#include "suites/test/support.h"

/* Skips the test unless the environment variable names a program, or else `usual` is on the PATH.
 * Afterwards the variable is its path. */
static inline void require_program(const char *variable, const char *usual)
{
    const char *named = g_getenv(variable);
    const bool is_named = named != NULL && *named != '\0';
    g_autofree char *path = g_find_program_in_path(is_named ? named : usual);
    cr_assert(path != NULL || !is_named, "$%s is set, but not to a program", variable);
    if (path == NULL) {
        in_test_body = false;
        cr_skip_test("there is no %s: set %s to its path", usual, variable);
    }
    g_setenv(variable, path, TRUE);
}

#endif

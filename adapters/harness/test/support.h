/* For tests that run the built programs as a user does. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <glib.h>

#include "impl/test/test.h"

struct ran {
    int status; /* the exit status, or 128 and the signal */
    const char *out, *err;
};

/* Runs a shell command in this test's own empty folder, with the built programs on its PATH and
 * the build folder in $BUILD. Every string that these functions return lasts until the test ends.
 */
struct ran run(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Files in that folder. */
void put_file(const char *name, const char *text);
const char *get_file(const char *name);

/* A path below the build folder. */
const char *built(const char *path);

/* Takes over a string, to free it when the test ends. */
const char *keep(char *text);

#define assert_contains(text, part)                                                                \
    cr_assert(strstr(text, part) != NULL, "\"%s\" is not in:\n%.4000s", part, text)
#define assert_lacks(text, part)                                                                   \
    cr_assert(strstr(text, part) == NULL, "\"%s\" is in:\n%.4000s", part, text)
#define assert_status(outcome, expected)                                                           \
    do {                                                                                           \
        const struct ran checked = (outcome);                                                      \
        cr_assert(checked.status == (expected), "exit status %d, not %d:\n%.4000s\n%.4000s",       \
                  checked.status, expected, checked.out, checked.err);                             \
    } while (0)

#endif

/*
 * Reproductions: a folder that shows one finding without loopcheck. Its repro.c is the smallest
 * scenario that has the finding, in C, with a check for that finding. The calls are those of libuv,
 * libev or libevent, or else those of the adapter, whose source is then copied too.
 *
 * Strings are the caller's to free. A list of files is from files_new, with relative paths.
 */
#ifndef REPRO_REPRO_H
#define REPRO_REPRO_H

#include "suites/run/batch.h"

/* The dialect of any adapter. Those of the three libraries have their names. */
#define CONTRACT_DIALECT "contract"

struct reproduction {
    const struct target *target;
    const struct case_result *result; /* of the case as it was given, which did not pass */
    uint64_t time_limit;

    /* These are its own. */
    struct test_case *smallest;
    struct run run;                /* of that, with its events and its trace */
    const struct finding *finding; /* in that run; NULL for a crash, a hang or a wrong order */

    unsigned failing_call; /* which of the library's calls the program makes fail, from 1 */
};

/* Sets the members that are its own. Returns false if the fault does not come again. */
bool reproduction_shrink(struct reproduction *what, const struct test_case *test_case);
void reproduction_clear(struct reproduction *what);

/* The fault that was seen, as a constant. */
const char *reproduction_title(const struct reproduction *what);

/* ---- The folder ---- */

bool has_dialect(const char *library);

/* The text of repro.c. An error says why that cannot be written. */
char *reproduction_to_c(const struct reproduction *what, const char *dialect, GError **error);

/* Adds the contract's header, and an adapter's sources with the headers that they include by
 * relative paths, below adapter/. */
bool add_adapter_files(GPtrArray *files, const char *const *sources, GError **error);

/* The paths of a loop's sources, if it is built in or NAME.c lies beside NAME.so; or else NULL. */
char **find_adapter_sources(const struct target *target);

/* `sources` is NULL for a program on the library's own API. */
char *reproduction_makefile(const struct reproduction *what, const char *const *sources);

/* ---- Trying it ---- */

struct attempt {
    enum {
        FAULT_SHOWN,
        FAULT_NOT_SHOWN,
        NOT_BUILT,
    } outcome;
    char *output; /* of the program, or of its build */
};

/* Builds and runs the program in a folder, and removes what the build made. */
struct attempt try_reproduction(const struct reproduction *what, const char *folder);

/* A draft of the bug report, in Markdown. */
char *draft_report(const struct reproduction *what, const struct attempt *attempt, bool is_direct);

#endif

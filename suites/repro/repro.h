/*
 * Reproductions: a folder that shows one finding without loopcheck. There are two forms.
 *
 * The direct form is one file on the API of libuv, libev or libevent. Only a scenario has it, and
 * only if the library has a call for each of its statements.
 *
 * The adapter form works for every adapter, and for probes too. Its repro.c is a probe, which is
 * built with the adapter's source and with a copy of the child's part of the harness.
 *
 * Strings are the caller's to free. A list of files is from files_new, with relative paths.
 */
#ifndef REPRO_REPRO_H
#define REPRO_REPRO_H

#include "suites/run/batch.h"

struct dialect;

/* What is to be reproduced. It borrows all of its members. */
struct reproduction {
    const struct test_case *test_case;
    const struct target *target;
    const struct case_result *result; /* which did not pass */
    const char *trace;                /* of that result, or NULL */
    unsigned seconds;                 /* after which a run counts as hung */
    bool is_simulated;
    /* For the direct form of a case that injects failures: its attempt, as in injection_start. */
    unsigned failing_call;
};

/* A new case with fewer statements that crashes after the same injected failure; NULL if the
 * finding is of another kind. */
struct test_case *shorter_case(const struct reproduction *what, const struct run_options *options);

/* ---- repro.c, the program ---- */

/* The dialect of a library's own API, or NULL if there is none. */
const struct dialect *dialect_of_library(const char *name);
extern const struct dialect adapter_dialect;

/* The name of the probe that a scenario becomes in the adapter dialect. */
#define SCENARIO_PROBE "scenario"

/* A scenario as C, with a check for its finding. An error says why that cannot be written. */
char *scenario_to_c(const struct reproduction *what, const struct dialect *dialect, GError **error);

/* The file that defines a probe, without the other probes and without what only they use. */
char *probe_to_c(const struct probe *probe);

/* ---- What goes with it ---- */

/* Adds the harness's sources, below harness/. The first of the files is repro.c. */
void add_harness_files(GPtrArray *files);

/* Adds an adapter's sources and the headers that they include by relative paths, below adapter/. */
bool add_adapter_files(GPtrArray *files, const char *const *sources, GError **error);

/* The paths of a loop's sources, if it is built in or NAME.c lies beside NAME.so; or else NULL. */
char **find_adapter_sources(const struct target *target);

char *direct_makefile(const struct reproduction *what);

char *adapter_makefile(const struct reproduction *what, const char *const *sources);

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

/* The parent's side of one run in a child: the record, and how the run ended. */
#ifndef PARENT_SUPERVISOR_H
#define PARENT_SUPERVISOR_H

#include <glib.h>

#include "adapters/harness/common/record.h"
#include "adapters/harness/parent/process.h"
#include "spec/verdict.h"

/* Which adapter a child loads, and how. */
struct child_setup {
    char *program; /* the child executable */
    char *adapter;
    char **environment;
    char **wrapper;   /* a command to run it under, such as valgrind, or NULL */
    bool is_detached; /* the wrapper gets no input, and what it prints is captured */
};

struct child {
    int fd;
    size_t size;
    struct record *record; /* NULL if there was no memory for it; the ending then says so */
    enum ending ending;
    char *message;   /* for every ending but a complete one */
    bool was_asleep; /* it timed out while its main thread was blocked, and not spinning */
    bool was_stuck;  /* it ended itself, as it saw that it would time out */
    int signal;      /* that it died of, or 0 */
    bool exited_early;
    char *shortage, *injection, *failed_call; /* as in the record, or NULL */
};

/* The payload is zeroed, and only the pages that are touched take memory. */
struct child *child_new(size_t payload_size);
void child_run(struct child *child, const struct child_setup *setup, uint64_t time_limit);

/* For a program other than the host. The record's `fd` must be the first that the request passes.
 */
void child_run_process(struct child *child, const struct process_request *request);

/* Works out the ending, for a process that the caller has run. */
void child_take_result(struct child *child, const struct process_request *request,
                       const struct process_result *result);

void child_free(struct child *child);

#endif

/* Running one untrusted process to its end or its deadline. Any thread may call this. */
#ifndef PARENT_PROCESS_H
#define PARENT_PROCESS_H

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PROCESS_MAX = 256 /* at once */
};

struct process_request {
    const char *const *argv;
    const char *const *environment;
    const int *fds; /* they become the child's 3, 4 and so on */
    size_t fd_count;
    /* In nanoseconds. Waiting for a processor does not count, up to ten times the limit in all.
     * Nor does time in which this program was stopped too. */
    uint64_t time_limit;
    /* If it is not NULL, another thread may store a limit here, which then counts from that moment.
     */
    _Atomic uint64_t *new_limit;
    /* For a debugger: it shares this program's group, standard input and standard error. */
    bool attached;
    /* The first of `fds` is its standard output too. */
    bool redirects_output;
};

enum process_end {
    PROCESS_EXITED,
    PROCESS_KILLED,
    PROCESS_TIMED_OUT,
    PROCESS_NOT_STARTED,
};

struct process_result {
    enum process_end end;
    int code;          /* the exit status, the signal or the errno */
    bool was_asleep;   /* its main thread was blocked when its time ran out, or mostly before */
    char output[2048]; /* the first of what it printed; the rest is dropped */
};

/* The process gets its own group, and everything that it started is dead when this returns. If
 * SIGINT, SIGTERM, SIGQUIT or SIGHUP arrives meanwhile, all are killed before the program dies of
 * it. If the program dies in any other way, they are killed just afterwards. */
void process_run(const struct process_request *request, struct process_result *result);

/* ---- The steps of process_run, for a process that does many tasks ---- */

struct process {
    _Atomic pid_t *slot; /* that holds its ID */
    int output;
    char *mark; /* see orphans.h */
};

struct process_task {
    int socket;             /* it becomes readable when the task is done */
    const _Atomic int *pid; /* of the process that does it */
};

/* Returns 0 or an errno. */
int process_launch(const struct process_request *request, struct process *process);

/* Waits for the task, or with NULL for the process. False if the request's time ran out. */
bool process_await(const struct process *process, const struct process_request *request,
                   const struct process_task *task, struct process_result *result);

/* Kills it and all that it started. Returns its status, as waitpid does. */
int process_finish(struct process *process);
void process_take_status(struct process_result *result, int status);

/* Such as "died of SIGSEGV", followed by what it printed. Free it with g_free. */
char *process_describe(const struct process_result *result, uint64_t time_limit);

#endif

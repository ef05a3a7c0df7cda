/* Signal watchers, child processes and fork. adapter.h says what each call means. */
#ifndef CHILD_PROCESS_H
#define CHILD_PROCESS_H

#include <sys/types.h>

#include "adapters/harness/child/notice.h"

/* Needs CAP_SIGNAL. Returns NULL if the library refuses a second watcher for the signal. Threads
 * that the case starts must block the signal if the adapter says `needs_blocking`. */
struct reporter *signal_watch(struct loop *loop, int number, notice_fn *callback, void *data);
enum lc_answer signal_unwatch(struct reporter *watcher);

/* A child, which one of the next two calls begins. The loop must be opened with CAP_CHILD. */
struct reporter *process_new(struct loop *loop, notice_fn *callback, void *data);

/* Starts the program through the library, or else starts it here and has the library watch it.
 * Gives 0, with the process ID in `number`, or the reason why it did not start. */
int process_start(struct reporter *child, const lc_command *command);

/* For an adapter that has `watch`. */
void process_watch(struct reporter *child, pid_t pid);

/* Starts a program that the loop is not told of, with no signal blocked. Gives its process ID, or
 * a negative errno. */
pid_t process_start_unwatched(const lc_command *command);

/* fork(2), with the adapter's `on_fork` around it if it has one. The new process has no record: it
 * dies if it tries to end through host.h, and must call _exit. It does not outlive this one. */
pid_t process_fork(struct loop *loop);

#endif

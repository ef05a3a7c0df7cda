/* Signal watchers, child processes and fork. adapter.h says what each call means. */
#ifndef CHILD_PROCESS_H
#define CHILD_PROCESS_H

#include <sys/types.h>

#include "adapters/harness/child/state.h"

extern const struct source signal_source, child_source;

/* Begins a new watcher, which handle_stop ends. Returns false if the library refuses a second one
 * for the signal. Threads that the case starts must block the signal if the adapter says
 * `needs_blocking`. */
bool signal_watch(struct handle *watcher, int number);

/* Whether the signal has a watcher on any loop. */
bool signal_is_watched(int number);

/* Begins a new child: it starts the program through the library, or else starts it here and has the
 * library watch it. Gives 0, or the reason why it did not start. The loop must have been opened
 * with CAP_CHILD. `before_watch` is called between those two steps, and may be NULL. */
int process_start(struct handle *child, const lc_command *command,
                  void (*before_watch)(struct handle *child));

/* Starts a program that the loop is not told of, with no signal blocked. Gives its process ID, or
 * a negative errno. */
pid_t process_start_unwatched(const lc_command *command);

/* fork(2), with the adapter's `on_fork` around it if it has one. The two processes share the
 * record, so they take turns: the new one does not return until the old one calls process_join,
 * which waits for its end. The new one must end with process_end_fork. */
pid_t process_fork(struct loop *loop);
void process_join(void);
noreturn void process_end_fork(void);

#endif

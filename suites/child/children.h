/* The statements for child processes. */
#ifndef CHILD_CHILDREN_H
#define CHILD_CHILDREN_H

#include "suites/child/object.h"

/* One that the harness never watches, so a child that blocks it has that from the program. */
#define SIGNAL_BLOCKED_BY_PROGRAM SIGQUIT

statement_fn do_child, do_kill, do_settle;

/* Notes what a child would inherit in any case. Call it before the first loop is opened. */
void children_note_inheritance(void);

/* Starts a child that waits for its input, and records what is wrong with how it was started.
 * `peer` gets the other end of its input and output. Returns the library's error. */
int children_start_waiting(struct handle *child, const char *const *arguments, struct peer *peer);

/* Records a zombie, if every child has been reported. */
void children_check_reaping(void);

#endif

/* The statements for signals, wake-ups and the scenario's own threads. */
#ifndef CHILD_SENDERS_H
#define CHILD_SENDERS_H

#include "suites/child/object.h"

statement_fn do_signal, do_send, do_thread, do_interrupt, do_spin;

/* Tells the threads that wait for it that a callback of the object has begun. */
void senders_note_call(struct object *object);

/* Waits for the threads. The second first tells them to end, and undoes what this file has set up.
 */
void senders_join(void);
void senders_finish(void);

/* Whether the only thread that has not been joined is that of a `race`. */
bool senders_only_one_races(void);
/* For a forked process, which has none of the threads, but may have a copy of a lock of theirs. */
void senders_forget(void);

/* Records each signal that has been watched, has no watcher now, and is not as it was. */
void senders_check_signals(void);

/* Gives the signal its default action and unblocks it, unless it has been watched before. */
void senders_prepare_signal(int number);

/* On either clock. */
void sleep_for(uint64_t duration);

#endif

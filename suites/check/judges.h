/* The parts of the checker. Each sees the model as it was just before the current event. `next` is
 * the handle that is about to be called back. */
#ifndef CHECK_JUDGES_H
#define CHECK_JUDGES_H

#include "suites/check/checker.h"

/* ---- The `core` profile ---- */

/* callbacks.c, jobs.c, inputs.c and streams.c: for any event of a handle of their kinds. */
void judge_callback(struct checker *checker, const struct handle_state *next);
void judge_job(struct checker *checker, const struct handle_state *job);
void judge_input(struct checker *checker, const struct handle_state *input);
void judge_stream(struct checker *checker, const struct handle_state *handle);

/* fairness.c */
void judge_chain(struct checker *checker, const struct handle_state *next);

/* runs.c: for EVENT_RETURN, and for a signal that interrupts the wait. */
void judge_return(struct checker *checker);
void judge_interruption(struct checker *checker);

/* sleep.c. The first is for EVENT_SLEEP, and the last for the exit. */
void judge_sleep(struct checker *checker);
void measure_delay(struct checker *checker, const struct handle_state *next);
void judge_delays(struct checker *checker);

/* sightings.c: for EVENT_SEEN, EVENT_JOIN, EVENT_HEAP and EVENT_RESIDUE. */
void judge_sighting(struct checker *checker);

/* measures.c. The first is for an EVENT_MEASURE. The second is for the exit, and returns the first
 * measure that kept its bound in a new string, or NULL. */
void take_measure(struct checker *checker);
char *judge_measures(struct checker *checker);

/* hang.c. At the end of a history that has no exit; returns what kept the loop alive. */
char *judge_unfinished(struct checker *checker);

/* ---- The `node` profile ---- */

/* node.c: for any event. */
void judge_node(struct checker *checker);

/* phases.c. `next` is NULL at the end of the run. After a before-exit hook, the loop starts afresh.
 */
void judge_phases(struct checker *checker, const struct handle_state *next);
void judge_before_exit(struct checker *checker, const struct handle_state *hook);

#endif

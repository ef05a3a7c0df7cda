/* What the probes of signals, children and fork share. */
#ifndef PROBES_PROCESS_H
#define PROBES_PROCESS_H

#include "adapters/harness/child/process.h"
#include "suites/probes/streams.h"

/* Starts the first watcher of a signal, whose notices judge_notice sees. */
struct reporter *watch_signal(struct loop *loop, int number, notice_fn *callback, const void *data);

/* The watcher's data is a label. */
notice_fn logs_signal_and_stops;

/* A timer's callback, whose data is a signal watcher. */
handle_fn stops_watching;

/* Makes a few turns, since some libraries tell the kernel of a watcher only when they next poll.
 * The case is unsupported if the loop cannot run again after a stop, which other cases judge. */
void run_briefly(struct loop *loop);

#endif

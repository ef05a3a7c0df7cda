/* Counts the system calls of the loop's thread, from a forked process that traces it. */
#ifndef BENCH_TRACER_H
#define BENCH_TRACER_H

/* Forks the tracer, before there is a descriptor that it would keep open. */
void tracer_prepare(void);

/* Nothing is traced until now, so a warm-up runs at its usual pace. Returns 0, or the errno with
 * which tracing was refused. A fork of the traced process may call this and tracer_finish. */
int tracer_start(void);

/* The calls since tracer_start. */
double tracer_finish(void);

#endif

/* The whole of a child's main: it loads one adapter, serves one request and ends. */
#ifndef CHILD_START_H
#define CHILD_START_H

#include <loopcheck/adapter.h>
#include <stdnoreturn.h>

typedef void serve_fn(const lc_adapter *adapter, void *payload);

/* The record is complete once `serve` returns. */
noreturn void child_main(int argc, char **argv, serve_fn *serve);

#endif

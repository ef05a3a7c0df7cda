/* Helpers for the tests of the modules. */
#ifndef OPS_H
#define OPS_H

#include <phaseloop/await.h>
#include <phaseloop/stream.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../faults.h"
#include "../fixture.h"

/* Notes "label:number" or "label:ERRNO". */
void note_result(const char *label, int64_t result);

/* An op that notes its result, and frees itself. */
pl_op *noting(const char *label);
pl_op *noting_until(const char *label, pl_abort *signal);

/* Runs the body as a coroutine, and the loop until it is idle. The body must have ended by then. */
void run_async(pl_loop *loop, void (*body)(pl_loop *loop, pl_coroutine *self, pl_op *op));

#define ASYNC_TEST(suite, name)                                                                    \
    static void suite##_##name##_async(pl_loop *loop, pl_coroutine *self, pl_op *op);              \
    LOOP_TEST(suite, name)                                                                         \
    {                                                                                              \
        run_async(loop, suite##_##name##_async);                                                   \
    }                                                                                              \
    static void suite##_##name##_async(pl_loop *loop, pl_coroutine *self, pl_op *op)

/* The result of function(loop, op, ...), where `loop`, `self` and `op` are in scope. */
#define AWAIT(function, ...) (function(loop, op, __VA_ARGS__), pl_await_op(self, op))

/* A listener on a free port of 127.0.0.1. */
int listen_on_loopback(pl_address *address);
void open_pair(pl_stream *one, pl_stream *other);

/* A path in a folder of this test's own. remove_scratch removes both. */
const char *scratch_path(void);
void remove_scratch(void);

/* A seeded sequence. */
void seed_random(unsigned seed);
unsigned random_below(unsigned bound);

long peak_memory_kb(void);

#endif

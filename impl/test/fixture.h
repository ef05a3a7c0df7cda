/* A loop for each test, and a trace of what its callbacks did. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include <errno.h>
#include <phaseloop.h>
#include <string.h>
#include <sys/types.h>

#include "test.h"

#define MS UINT64_C(1000000)
#define HOUR_MS 3600000

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

/* In the child of a process with threads, it cannot follow a new thread or a coroutine. */
#ifdef __SANITIZE_THREAD__
#define HAS_THREAD_SANITIZER true
#else
#define HAS_THREAD_SANITIZER false
#endif

extern pl_loop *the_loop;

/* A test that hangs dies of SIGALRM, and one that leaves a descriptor open fails. */
void run_with_loop(void (*body)(pl_loop *loop));

#define LOOP_TEST(suite, name)                                                                     \
    static void suite##_##name##_steps(pl_loop *loop);                                             \
    TEST(suite, name)                                                                              \
    {                                                                                              \
        run_with_loop(suite##_##name##_steps);                                                     \
    }                                                                                              \
    static void suite##_##name##_steps(pl_loop *loop)

/* Adds a word to the trace. take_trace empties it; the result lasts until the next take. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *take_trace(void);

/* "ok", or the name of a negative errno. */
const char *status_name(int status);

/* Callbacks that note their handle's `data`. */
void note_task(pl_loop *loop, pl_task *task);
void note_timer(pl_loop *loop, pl_timer *timer);
void note_hook(pl_loop *loop, pl_hook *hook);

/* Queues a task that notes `label`, and frees itself. */
void note_from(pl_loop *loop, pl_queue queue, const char *label);

void *zeroed(size_t size);
uint64_t clock_now(void);
void spin(uint64_t ms);
int open_descriptors(void);

/* Waits for a child, and fails the test unless it exited with 0. */
void assert_child_succeeds(pid_t child);

/* The path of a file in the build folder, which lasts until the next call. */
const char *built_file(const char *name);

/* A descriptor with a byte waiting. */
int readable_fd(void);

/* Occupies `count` pool threads until release_pool, and returns once they have all begun. */
void hold_pool(pl_loop *loop, int count, pl_job_kind kind);
void release_pool(void);

#define assert_is(actual, expected)                                                                \
    do {                                                                                           \
        long long got = (long long)(actual), wanted = (long long)(expected);                       \
        cr_assert(got == wanted, "%s is %lld, not %lld", #actual, got, wanted);                    \
    } while (0)
#define assert_ok(call) assert_is(call, 0)
#define assert_trace(expected)                                                                     \
    do {                                                                                           \
        const char *got = take_trace();                                                            \
        cr_assert(strcmp(got, expected) == 0, "saw \"%s\", not \"%s\"", got, expected);            \
    } while (0)
#define assert_run(loop, expected)                                                                 \
    do {                                                                                           \
        assert_ok(pl_run(loop));                                                                   \
        assert_trace(expected);                                                                    \
    } while (0)

#endif

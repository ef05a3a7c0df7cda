/* The child's record, and the ways in which the child ends. No GLib here. */
#ifndef CHILD_HOST_H
#define CHILD_HOST_H

#include <loopcheck/adapter.h>
#include <pthread.h>
#include <stdnoreturn.h>

#include "adapters/harness/common/record.h"

#define HOST_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
/* For a function whose address is taken: to clang, `noreturn` is no part of its type. */
#define HOST_NORETURN __attribute__((__noreturn__))

/* Call this first. It exits if no parent has passed a record. */
struct record *host_attach(const char *program);

/* Each of these ends the child, from any thread. record.h says what the states mean. */
noreturn void host_complete(void);
HOST_NORETURN void host_unsupported(const char *format, ...) HOST_PRINTF(1);
noreturn void host_reject(const char *format, ...) HOST_PRINTF(1);
HOST_NORETURN void host_wrong(const char *format, ...) HOST_PRINTF(1);
noreturn void host_stuck(const char *format, ...) HOST_PRINTF(1);

/* Reports "cannot ...", followed by the negative errno unless that is 0. */
noreturn void host_fail(int error, const char *format, ...) HOST_PRINTF(2);

/* For the result of one of the harness's own calls. */
static inline int host_require(int result, const char *action)
{
    if (result < 0)
        host_fail(result, "%s", action);
    return result;
}

/*
 * These two take the result of a member of the adapter, and end the child if it is an error.
 * -ENOTSUP is unsupported, and a lack of resources that the machine really has is the harness's
 * failure. Any other error from `create` or a start is a refusal, and from the rest a crash.
 */
void host_require_accepted(int result, const char *member);
int host_require_of_loop(int result, const char *member);

/* Whether a failure has been injected so far. */
bool host_has_injected(void);

/* Unless it is NULL, this is called before the child ends because an injected failure was reported.
 */
extern void (*host_on_reported)(const char *member);

/* Records that the machine refused a call for lack of resources. If the run then ends badly, that
 * is not held against the loop. */
void host_note_shortage(int error, const char *call);
/* The case lowers a limit itself, so a refusal from now on is not the machine's. */
void host_intend_shortage(void);

/* Records how the library's calls are being made to fail, and the call that has, or "". From then
 * on, an error from the adapter is a correct report of that, and completes the run. */
void host_note_injection(const char *failed_call, const char *format, ...) HOST_PRINTF(2);

/* Marks the record as complete, for a case that goes on to call exit(). */
void host_expect_exit(void);

/* Whether the child runs under a wrapper, such as valgrind or a debugger. */
bool host_is_wrapped(void);

/* Without the record, a copy that the loop forks dies when it tries to write a result. */
void host_share_record_with_forks(bool shares);
/* For a fork that has the record: it may now end the run, and it dies with its parent. */
void host_adopt_record(void);
/* For that parent: exits if the fork has ended the run. */
void host_end_if_recorded(void);

/* As thread_start_without_signals, but a failure ends the run. */
pthread_t host_start_thread(void *(*body)(void *), void *argument);

/* Zeroed, and never freed. */
void *host_allocate(size_t size) __attribute__((malloc, returns_nonnull));

/* The bytes of heap in use, less those of host_allocate. It is 0 if malloc keeps no count. */
int64_t host_heap_of_others(void);

#endif

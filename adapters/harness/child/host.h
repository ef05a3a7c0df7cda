/* The child's side: it loads one adapter, serves one request and ends. No GLib here. */
#ifndef CHILD_HOST_H
#define CHILD_HOST_H

#include <loopcheck/adapter.h>
#include <stdnoreturn.h>

typedef void host_serve_fn(const lc_adapter *adapter, void *payload);

/* The whole of a child's main. The record is complete once `serve` returns. */
noreturn void host_main(int argc, char **argv, host_serve_fn *serve);

/* Each of these ends the child, from any thread. */
noreturn void host_complete(void);
noreturn void host_unsupported(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void host_reject(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void host_wrong(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports "cannot ...", followed by the negative errno unless that is 0. */
noreturn void host_fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline int host_require(int result, const char *action)
{
    if (result < 0)
        host_fail(result, "%s", action);
    return result;
}

/* For a call that only a lack of memory or descriptors can excuse. Another error is a crash. */
int host_require_of_loop(int result, const char *call);

/* From now on, a copy that the loop forks dies when it tries to write a result. */
void host_hide_record_from_forks(void);

/* Zeroed, and never freed. */
void *host_allocate(size_t size) __attribute__((malloc, returns_nonnull));

#endif

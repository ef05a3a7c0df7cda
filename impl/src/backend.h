/* What the loop needs from the kernel: level-triggered readiness, and a wait. */
#ifndef PL_BACKEND_H
#define PL_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#include "phaseloop.h"

#define BACKEND_AT_ONCE 0
#define BACKEND_FOREVER UINT64_MAX

struct backend;

struct backend_event {
    uint64_t token;
    unsigned events; /* PL_READABLE, PL_WRITABLE, PL_HANGUP and PL_ERROR */
};

/* `kind` is not PL_BACKEND_DEFAULT. */
int pl_backend_new(struct backend **result, pl_backend kind);
void pl_backend_free(struct backend *backend);
pl_backend pl_backend_kind(const struct backend *backend);

/* Lets one wait report `count` descriptors. The events of the last wait stay readable. */
int pl_backend_reserve(struct backend *backend, size_t count);

/* A token's low 32 bits are its descriptor. */
int pl_backend_add(struct backend *backend, int fd, unsigned events, uint64_t token);
int pl_backend_change(struct backend *backend, int fd, unsigned events, uint64_t token);
void pl_backend_remove(struct backend *backend, int fd);

/* Waits until a time of CLOCK_MONOTONIC at most. Returns the number of events, or a negative errno.
 * It may return 0 early, as it does after a signal. */
int pl_backend_wait(struct backend *backend, uint64_t deadline);
struct backend_event pl_backend_event(const struct backend *backend, int index);

/* From any thread: ends the current wait, or else the next. */
void pl_backend_interrupt(const struct backend *backend);

#endif

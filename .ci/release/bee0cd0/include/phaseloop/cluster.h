/* SPDX-License-Identifier: MIT */
/*
 * A cluster: processes that accept from one listening socket. It needs Linux 5.3 and /proc.
 *
 * A member is a fork of the primary, with a new loop and a new pool. As after an exec, descriptors
 * with FD_CLOEXEC are closed, except for the listener. As after any fork, it must not need a lock
 * that another thread of the primary may have held, such as the resolver's during a lookup.
 */
#ifndef PHASELOOP_CLUSTER_H
#define PHASELOOP_CLUSTER_H

#include <phaseloop/op.h>
#include <sys/types.h>

PL_BEGIN_API

#define PL_CLUSTER_MAX 1024
#define PL_CLUSTER_MESSAGE_MAX 65536

/* A member's view of itself. */
typedef struct pl_member {
    unsigned index; /* below `processes`; a replacement has the same */
    int listener;
    pl_abort stop; /* aborts when the cluster stops or the primary dies: finish up, and return */
    void *data;    /* from the options */
} pl_member;

/* Runs `loop` itself. What it returns is the exit status; atexit handlers do not run. */
typedef int pl_member_fn(pl_loop *loop, pl_member *member);

/* Sends 1 ... PL_CLUSTER_MESSAGE_MAX bytes to the primary, where they arrive whole, in order, and
 * ahead of the exit. Another size is -EMSGSIZE. Fails with -EAGAIN while the primary is too far
 * behind, and with -EPIPE once it has died. */
int pl_member_send(pl_member *member, const void *bytes, size_t size);

typedef enum pl_cluster_event_kind {
    PL_MEMBER_STARTED,
    PL_MEMBER_MESSAGE, /* `bytes` lasts until the callback returns */
    PL_MEMBER_EXITED,  /* `status` is from waitpid, or a negative errno if that failed */
    PL_MEMBER_FAILED,  /* it could not be started: `status` is a negative errno */
} pl_cluster_event_kind;

typedef struct pl_cluster_event {
    pl_cluster_event_kind kind;
    unsigned index;
    pid_t pid;
    int status;
    const void *bytes;
    size_t size;
} pl_cluster_event;

typedef void pl_cluster_fn(pl_loop *loop, const pl_cluster_event *event, void *data);

typedef struct pl_cluster_options {
    unsigned processes; /* 1 ... PL_CLUSTER_MAX */
    int listener;       /* stays the caller's; keep it open until the result */
    uint32_t grace_ms;  /* how long a stop waits before it sends SIGKILL */
    pl_member_fn *body;
    pl_cluster_fn *on_event; /* in the primary; may be NULL */
    void *data;
} pl_cluster_options;

/* Keeps the members running: one that exits or fails to start is replaced, but no sooner than 250
 * ms after its own start. A cancel is the graceful stop. Once all have exited the result is 0, or
 * -ETIMEDOUT if any had to be killed. The options are copied. */
int pl_cluster_run(pl_loop *loop, pl_op *op, const pl_cluster_options *options);

PL_END_API

#endif

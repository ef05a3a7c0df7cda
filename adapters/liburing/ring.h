/* What the files of the liburing adapter share: how a completion finds its function. */
#ifndef LIBURING_RING_H
#define LIBURING_RING_H

#include <liburing.h>
#include <loopcheck/adapter.h>

struct ring_loop {
    struct io_uring ring;
    /* The buffers that receives choose from. The first stream that reads allocates them. */
    struct io_uring_buf_ring *buffer_ring;
    char *buffers;
};

/* Lives in a handle. Its address is the user data of the request, and names that in a cancel. */
struct operation {
    void (*complete)(struct ring_loop *loop, struct operation *operation, int result,
                     unsigned flags);
};

#define OWNER_OF(operation, type, member)                                                          \
    ((type *)(void *)((char *)(operation)-offsetof(type, member)))

/* The kernel's numbers, which liburing's header has from 2.4 and 2.5 on. */
enum {
    RING_TIMEOUT_MULTISHOT = 1U << 6, /* Linux 6.4 */
    RING_OP_WAITID = 50,              /* Linux 6.7 */
};

struct ring_timer {
    struct operation timeout, update;
    struct __kernel_timespec time;
    unsigned updates; /* in flight */
    bool repeats, has_timeout, has_expired, is_stale, is_cancelling;
};

/* Returns an entry whose completion goes to `operation`, or nowhere if that is NULL. The next turn
 * submits it. Returns NULL if the queue is full and the kernel takes nothing from it. */
struct io_uring_sqe *ring_entry(struct ring_loop *loop, struct operation *operation);

/* Asks the kernel to cancel a request. The request's own completion tells whether it did. */
int ring_cancel(struct ring_loop *loop, struct operation *operation);

int ring_timer_start(void *loop, void *handle, uint64_t delay);
int ring_timer_start_largest(void *loop, void *handle);
int ring_interval_start(void *loop, void *handle, uint64_t period);
int ring_timer_restart(void *loop, void *handle, uint64_t delay);
int ring_timer_cancel(void *loop, void *handle);

extern const lc_streams liburing_streams;
extern const lc_children liburing_children;

#endif

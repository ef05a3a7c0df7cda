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

/* Returns an entry whose completion goes to `operation`, or nowhere if that is NULL. The next turn
 * submits it. Returns NULL if the queue is full and the kernel takes nothing from it. */
struct io_uring_sqe *ring_entry(struct ring_loop *loop, struct operation *operation);

/* Asks the kernel to cancel a request. The request's own completion tells whether it did. */
int ring_cancel(struct ring_loop *loop, struct operation *operation);

extern const lc_streams liburing_streams;

#endif

/* How an operation of a stream moves its bytes. stream.c decides when each attempt is made. */
#ifndef PL_ATTEMPT_H
#define PL_ATTEMPT_H

#include <phaseloop/stream.h>

/* Each finds its arguments in the op's `buffer` and `size`, and gives -EAGAIN to be called again.
 * A read gives the op's result. A write adds the bytes that it sent to the op's `result`, and gives
 * 0 once it has sent them all. */
typedef int64_t read_fn(pl_stream *stream, pl_op *op);
typedef int write_fn(pl_stream *stream, pl_op *op);

/* These start an op, and return what the public call does. If the stream can be used and `refusal`
 * is not 0, the op ends with that, and the stream stays as it is. */
int pl_stream_queue_read(pl_loop *loop, pl_op *op, pl_stream *stream, read_fn *attempt,
                         void *buffer, size_t size, int refusal);
int pl_stream_queue_write(pl_loop *loop, pl_op *op, pl_stream *stream, write_fn *attempt,
                          const void *buffer, size_t size, int refusal);

#endif

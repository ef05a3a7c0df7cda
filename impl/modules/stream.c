/*
 * Streams. Reads, accepts and connects end in poll. Writes end in the pending phase, which keeps
 * them in order. So an event calls the user last, and the user may free the stream.
 *
 * The stream's loop is in `io.data`, or NULL while the stream is not tied to one. An op that ends
 * leaves the watcher as it is, because the next op usually wants the same events. If none has come
 * by the timers phase, `timer` stops the watcher and unties the stream. The same timer ends a
 * listener's pause.
 */
#include <fcntl.h>
#include <unistd.h>

#include "attempt.h"
#include "module.h"
#include "transfer.h"

#define STREAM_OF(member, pointer)                                                                 \
    ((pl_stream *)(void *)((char *)(pointer)-offsetof(pl_stream, member)))

enum {
    PAUSE_MS = 100,
    READ_SIZE = 65536,
    READS_PER_EVENT = 16,
};

/* What a stream waits for, besides its writes. */
enum input {
    INPUT_NONE,
    INPUT_CONNECT,
    INPUT_ACCEPT,
    INPUT_READ,
    INPUT_CONTINUOUS, /* the only one that has no op */
};

/* The stream whose data callback began last, or NULL if it has since been stopped or closed. */
static _Thread_local const pl_stream *being_read;

static int new_socket(const pl_address *address)
{
    return (int)or_errno(
        socket(address->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

int pl_listen(const pl_address *address)
{
    int fd = new_socket(address);
    if (fd < 0)
        return fd;
    const int on = 1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, &address->any, address->size) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = -errno;
    close(fd);
    return error;
}

int pl_stream_open_nonblocking(pl_stream *stream, int fd)
{
    if (stream->open)
        return -EBUSY;
    if (fd < 0)
        return -EBADF;
    *stream = (pl_stream){.fd = fd, .open = true};
    return 0;
}

int pl_stream_open(pl_stream *stream, int fd)
{
    const int error = stream->open ? -EBUSY : pl_transfer_take_over(fd);
    return error != 0 ? error : pl_stream_open_nonblocking(stream, fd);
}

/* Returns the op that was waiting, or NULL. */
static pl_op *take_input(pl_stream *stream)
{
    pl_op *op = stream->input != INPUT_CONTINUOUS ? stream->input_op : NULL;
    if (stream == being_read)
        being_read = NULL;
    stream->input = INPUT_NONE;
    stream->input_op = NULL;
    return op;
}

static void end_writes(pl_stream *stream, int error)
{
    if (first_op(&stream->writers) != NULL)
        stream->write_error = error;
    pl_op_end_all(&stream->writers, error);
}

static void end_all(pl_stream *stream, int error)
{
    pl_op *op = take_input(stream);
    if (op != NULL)
        pl_op_end(op, error);
    end_writes(stream, error);
}

static void untie(pl_stream *stream)
{
    pl_loop *loop = stream->io.data;
    if (loop == NULL)
        return;
    pl_timer_stop(loop, &stream->timer);
    pl_io_stop(loop, &stream->io);
    if (stream->is_unreferenced) {
        pl_ref(loop, &stream->io.handle);
        pl_ref(loop, &stream->timer.handle);
    }
    stream->io.data = NULL;
}

static void close_now(pl_stream *stream, int reason)
{
    if (!stream->open)
        return;
    end_all(stream, reason);
    untie(stream);
    if (stream->fd >= 0)
        close(stream->fd);
    *stream = (pl_stream){.fd = -1};
}

/* ---- The watcher ---------------------------------------------------------------------------- */

static bool is_idle(pl_stream *stream)
{
    return stream->input == INPUT_NONE && first_op(&stream->writers) == NULL;
}

static bool is_paused(const pl_stream *stream)
{
    return stream->input == INPUT_ACCEPT && stream->paused_until != 0;
}

static unsigned wanted_events(pl_stream *stream)
{
    bool reads = stream->input > INPUT_CONNECT && !is_paused(stream);
    bool writes = stream->input == INPUT_CONNECT || first_op(&stream->writers) != NULL;
    return (reads ? PL_READABLE : 0U) | (writes ? PL_WRITABLE : 0U);
}

/* An idle stream has only the timer that unties it, which must run. */
static void update_references(pl_stream *stream)
{
    pl_loop *loop = stream->io.data;
    const bool is_only_reading =
        stream->input > INPUT_CONNECT && first_op(&stream->writers) == NULL;
    void (*const apply)(pl_loop *, pl_handle *) =
        stream->is_unreferenced && is_only_reading ? pl_unref : pl_ref;
    if (loop != NULL) {
        apply(loop, &stream->io.handle);
        apply(loop, &stream->timer.handle);
    }
}

static int set_referenced(pl_stream *stream, bool is_referenced)
{
    if (!stream->open)
        return -EBADF;
    stream->is_unreferenced = !is_referenced;
    update_references(stream);
    return 0;
}

int pl_stream_ref(pl_stream *stream)
{
    return set_referenced(stream, true);
}

int pl_stream_unref(pl_stream *stream)
{
    return set_referenced(stream, false);
}

static void on_ready(pl_loop *loop, pl_io *io, unsigned events);
static void on_timer(pl_loop *loop, pl_timer *timer);

/* Makes the watcher and the timer match what the stream waits for. If the kernel refuses, that ends
 * the ops, and this returns the error. */
static int update_watcher(pl_loop *loop, pl_stream *stream)
{
    const unsigned events = wanted_events(stream);
    stream->io.data = loop;
    if (is_paused(stream))
        pl_timer_start_at(loop, &stream->timer, stream->paused_until, on_timer);
    else
        pl_timer_stop(loop, &stream->timer);
    if (events == 0)
        pl_io_stop(loop, &stream->io);
    const int error =
        events != 0 ? pl_io_start(loop, &stream->io, stream->fd, events, on_ready) : 0;
    if (error != 0 && stream->input == INPUT_CONNECT)
        close_now(stream, error);
    else if (error != 0 && stream->input == INPUT_CONTINUOUS)
        end_writes(stream, error); /* only a change for their sake can fail once it is reading */
    else if (error != 0)
        end_all(stream, error);
    if (is_idle(stream))
        untie(stream);
    else if (stream->is_unreferenced)
        update_references(stream);
    return error;
}

static void on_timer(pl_loop *loop, pl_timer *timer)
{
    pl_stream *stream = STREAM_OF(timer, timer);
    if (is_paused(stream))
        stream->paused_until = 0;
    update_watcher(loop, stream);
}

static void untie_later_if_idle(pl_stream *stream)
{
    if (stream->is_unreferenced)
        update_references(stream);
    if (stream->io.data != NULL && is_idle(stream))
        pl_timer_start_at(stream->io.data, &stream->timer, 0, on_timer);
}

/* ---- Writing. An op's `result` counts the bytes sent so far. -------------------------------- */

static int write_end(pl_stream *stream, pl_op *op)
{
    const int error = (int)or_errno(shutdown(stream->fd, SHUT_WR));
    if (error != -ENOTSOCK || (fcntl(stream->fd, F_GETFL) & O_ACCMODE) != O_WRONLY ||
        stream->input != INPUT_NONE)
        return error;
    if (stream->io.data != NULL)
        pl_io_stop(stream->io.data, &stream->io);
    close(stream->fd);
    stream->fd = -1;
    return 0;
}

static void flush(pl_stream *stream)
{
    for (pl_op *op; (op = first_op(&stream->writers)) != NULL;) {
        write_fn *attempt = (write_fn *)op->function;
        const int error = stream->write_error != 0 ? stream->write_error : attempt(stream, op);
        if (error == -EAGAIN && stream->write_error == 0)
            return;
        stream->write_error = error == 0 && attempt == write_end ? -EPIPE : error;
        pl_op_end(op, error != 0 ? error : op->result);
    }
}

/* ---- Events --------------------------------------------------------------------------------- */

static void finish_input(pl_stream *stream, int64_t result)
{
    pl_op *op = take_input(stream);
    untie_later_if_idle(stream);
    pl_op_deliver(op, result);
}

static void finish_connect(pl_stream *stream)
{
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(stream->fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        error = errno;
    if (error == 0) {
        finish_input(stream, 0);
        return;
    }
    pl_op *op = take_input(stream);
    close_now(stream, -error);
    pl_op_deliver(op, -error);
}

static void accept_or_read(pl_loop *loop, pl_stream *stream)
{
    pl_op *op = stream->input_op;
    const bool accepts = stream->input == INPUT_ACCEPT;
    const int64_t result =
        accepts ? pl_transfer_accept(stream->fd) : ((read_fn *)op->function)(stream, op);
    if (result == -EAGAIN)
        return;
    if (result < 0 && accepts)
        stream->paused_until = pl_update_time(loop) + PAUSE_MS * NS_PER_MS;
    finish_input(stream, result);
}

/* A full buffer suggests that more is waiting, and reading it now saves a poll. This is not
 * inlined, so that other events do not need the stack for the buffer. */
__attribute__((noinline)) static void read_continuously(pl_loop *loop, pl_stream *stream)
{
    char buffer[READ_SIZE];
    for (int reads = 0; reads < READS_PER_EVENT; reads++) {
        const int64_t size = pl_transfer_receive(stream, buffer, sizeof buffer);
        if (size == -EAGAIN)
            return;
        pl_data_fn *callback = stream->on_data;
        if (size <= 0)
            pl_stream_read_stop(stream);
        being_read = stream;
        callback(loop, stream, size, size > 0 ? buffer : NULL, stream->timer.data);
        if (size < READ_SIZE)
            return;
        pl_checkpoint(loop);
        if (being_read != stream || pl_is_inherited(loop))
            return;
    }
}

static void on_ready(pl_loop *loop, pl_io *io, unsigned events)
{
    pl_stream *stream = STREAM_OF(io, io);
    if (stream->input == INPUT_CONNECT) {
        finish_connect(stream);
        return;
    }
    if (events & PL_WRITABLE)
        flush(stream);
    if (events & (PL_READABLE | PL_WRITABLE) & ~wanted_events(stream))
        update_watcher(loop, stream);
    if ((events & wanted_events(stream) & PL_READABLE) == 0)
        return;
    if (stream->input == INPUT_CONTINUOUS)
        read_continuously(loop, stream);
    else
        accept_or_read(loop, stream);
}

/* ---- Operations ----------------------------------------------------------------------------- */

static int cancel(pl_op *op, int reason)
{
    pl_stream *stream = op->owner;
    if (stream->input == INPUT_CONNECT) {
        close_now(stream, reason);
        return 0;
    }
    if (stream->input != INPUT_CONTINUOUS && op == stream->input_op)
        take_input(stream);
    else if (op->result > 0)
        stream->write_error = reason; /* the peer would take the next write for this one's rest */
    pl_op_end(op, reason);
    if (stream->write_error != 0)
        flush(stream);
    untie_later_if_idle(stream);
    return 0;
}

/* Gives 0, or why the loop cannot use the stream now. */
static int check_usable(const pl_loop *loop, const pl_stream *stream)
{
    if (!stream->open)
        return -EBADF;
    if (stream->io.data != NULL && stream->io.data != loop)
        return -EXDEV;
    return stream->input == INPUT_CONNECT ? -ENOTCONN : 0;
}

static bool begin(pl_loop *loop, pl_op *op, pl_stream *stream, int *status)
{
    if (!pl_op_begin(loop, op, stream, cancel, status))
        return false;
    const int error = check_usable(loop, stream);
    if (error != 0)
        pl_op_end(op, error);
    return error == 0;
}

int pl_stream_connect(pl_loop *loop, pl_op *op, pl_stream *stream, const pl_address *address)
{
    int status;
    if (!pl_op_begin(loop, op, stream, cancel, &status))
        return status;
    int fd = stream->open ? -EISCONN : new_socket(address);
    if (fd < 0)
        return pl_op_end(op, fd);
    *stream = (pl_stream){.fd = fd, .open = true, .input = INPUT_CONNECT, .input_op = op};
    if (connect(fd, &address->any, address->size) == 0 || errno == EINPROGRESS)
        update_watcher(loop, stream);
    else
        close_now(stream, -errno);
    return 0;
}

/* A null `attempt` accepts. */
int pl_stream_queue_read(pl_loop *loop, pl_op *op, pl_stream *stream, read_fn *attempt,
                         void *buffer, size_t size, int refusal)
{
    int status;
    if (!begin(loop, op, stream, &status))
        return status;
    if (stream->input != INPUT_NONE || refusal != 0)
        return pl_op_end(op, stream->input != INPUT_NONE ? -EBUSY : refusal);
    op->function = (void (*)(void))attempt;
    op->buffer = buffer;
    op->size = size;
    stream->input = attempt != NULL ? INPUT_READ : INPUT_ACCEPT;
    stream->input_op = op;
    update_watcher(loop, stream);
    return 0;
}

int pl_stream_accept(pl_loop *loop, pl_op *op, pl_stream *stream)
{
    return pl_stream_queue_read(loop, op, stream, NULL, NULL, 0, 0);
}

int pl_stream_read_start(pl_loop *loop, pl_stream *stream, pl_data_fn *callback, void *data)
{
    int error = check_usable(loop, stream);
    if (error != 0 || stream->input != INPUT_NONE)
        return error != 0 ? error : -EBUSY;
    stream->input = INPUT_CONTINUOUS;
    stream->on_data = callback;
    stream->timer.data = data;
    error = update_watcher(loop, stream);
    if (error != 0) {
        take_input(stream);
        untie(stream);
    }
    return error;
}

void pl_stream_read_stop(pl_stream *stream)
{
    if (stream->input != INPUT_CONTINUOUS)
        return;
    take_input(stream);
    /* No result is on its way, so no turn may follow that could untie the stream. */
    if (is_idle(stream))
        untie(stream);
}

int pl_stream_queue_write(pl_loop *loop, pl_op *op, pl_stream *stream, write_fn *attempt,
                          const void *buffer, size_t size, int refusal)
{
    int status;
    if (!begin(loop, op, stream, &status))
        return status;
    if (refusal != 0)
        return pl_op_end(op, refusal);
    op->function = (void (*)(void))attempt;
    op->buffer = (void *)buffer;
    op->size = size;
    bool is_first = first_op(&stream->writers) == NULL;
    list_append(&stream->writers, &op->link);
    if (is_first)
        flush(stream);
    if (first_op(&stream->writers) != NULL)
        update_watcher(loop, stream);
    return 0;
}

int pl_stream_shutdown(pl_loop *loop, pl_op *op, pl_stream *stream)
{
    return pl_stream_queue_write(loop, op, stream, write_end, NULL, 0, 0);
}

int64_t pl_stream_try_write(pl_stream *stream, const void *bytes, size_t size)
{
    const int error = check_usable(stream->io.data, stream);
    if (error != 0 || stream->write_error != 0)
        return error != 0 ? error : stream->write_error;
    if (first_op(&stream->writers) != NULL)
        return -EAGAIN;
    const int64_t result = pl_transfer_send(stream, &(struct iovec){(void *)bytes, size}, 1);
    if (result < 0 && result != -EAGAIN)
        stream->write_error = (int)result;
    return result;
}

static void in_close_phase(pl_loop *loop, pl_task *task)
{
    pl_op_deliver(task->data, 0);
}

static void after_cancelled_ops(pl_loop *loop, pl_task *task)
{
    pl_task_queue(loop, task, PL_CLOSE, in_close_phase);
}

int pl_stream_close(pl_loop *loop, pl_op *op, pl_stream *stream)
{
    int status;
    if (op != NULL && !pl_op_begin(loop, op, NULL, NULL, &status))
        return status;
    close_now(stream, -ECANCELED);
    /* By way of the pending queue: from an immediate, the close phase would come first. */
    return op != NULL ? pl_task_queue(loop, &op->task, PL_PENDING, after_cancelled_ops) : 0;
}

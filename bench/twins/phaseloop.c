#include <errno.h>
#include <phaseloop.h>
#include <phaseloop/stream.h>
#include <stdlib.h>
#include <string.h>

/* An older library lacks these. */
#pragma weak pl_stream_open_nonblocking
#pragma weak pl_stream_read_start
#pragma weak pl_stream_try_write

typedef pl_timer direct_timer;
typedef pl_io direct_watcher;
typedef pl_job direct_job;
#define HAS_POOL
#define HAS_STREAMS

#include "bench/twins/twin.h"

static pl_loop *loop;

static inline void direct_open(void)
{
    lb_require(bench, pl_loop_new(&loop), "create a loop");
}

static inline void direct_run(void)
{
    pl_run(loop);
}

static inline void direct_stop(void)
{
    pl_stop(loop);
}

static inline void direct_turn(void)
{
    pl_run_nowait(loop);
}

static void on_idle(pl_loop *unused, pl_hook *hook)
{
    handle_turn();
}

static inline void direct_start_idle(void)
{
    static pl_hook hook;
    pl_hook_start(loop, &hook, PL_IDLE, on_idle);
}

static void on_immediate(pl_loop *unused, pl_task *task)
{
    handle_turn();
    pl_task_queue(loop, task, PL_IMMEDIATE, on_immediate);
}

static inline void direct_start_chain(void)
{
    static pl_task task;
    pl_task_queue(loop, &task, PL_IMMEDIATE, on_immediate);
}

static void on_timer(pl_loop *unused, pl_timer *timer)
{
    handle_timer(timer);
}

static inline void direct_start_timer(direct_timer *timer, uint64_t ms)
{
    pl_timer_start_cached(loop, timer, ms * LC_MS, on_timer);
}

static inline void direct_restart_timer(direct_timer *timer, uint64_t ms)
{
    direct_start_timer(timer, ms);
}

static void on_readable(pl_loop *unused, pl_io *watcher, unsigned events)
{
    handle_readable(watcher);
}

static inline void direct_watch(direct_watcher *watcher, int fd)
{
    lb_require(bench, pl_io_start(loop, watcher, fd, PL_READABLE, on_readable),
               "watch a descriptor");
}

static void on_work(pl_job *job)
{
    handle_work(job);
}

static void on_done(pl_loop *unused, pl_job *job, int status)
{
    handle_done(job);
}

static inline void direct_queue(direct_job *job)
{
    lb_require(bench, pl_job_queue(loop, job, PL_JOB_NORMAL, on_work, on_done), "queue a job");
}

static void on_written(pl_loop *unused, pl_op *op, int64_t result)
{
    free(op);
}

static void write_copy(pl_stream *stream, const char *bytes, size_t count)
{
    pl_op *op = malloc(sizeof *op + count);
    if (op == NULL)
        bench->cannot("copy a write", -ENOMEM);
    *op = (pl_op){.done = on_written};
    pl_stream_write(loop, op, stream, memcpy(op + 1, bytes, count), count);
}

static void on_data(pl_loop *unused, pl_stream *stream, int64_t count, const void *bytes,
                    void *data)
{
    if (count <= 0) {
        pl_stream_close(loop, NULL, stream);
        free(stream);
        return;
    }
    const int64_t answer = pl_stream_try_write(stream, bytes, (size_t)count);
    const int64_t sent = answer > 0 ? answer : 0;
    if (sent < count)
        write_copy(stream, (const char *)bytes + sent, (size_t)(count - sent));
}

static void on_connection(pl_loop *unused, pl_op *op, int64_t fd)
{
    pl_stream *stream = calloc(1, sizeof *stream);
    if (stream == NULL)
        bench->cannot("allocate a stream", -ENOMEM);
    lb_require(
        bench,
        pl_stream_open_nonblocking(stream, lb_require(bench, (int)fd, "accept a connection")),
        "open a connection");
    pl_stream_read_start(loop, stream, on_data, NULL);
    pl_stream_accept(loop, op, op->data);
}

static inline void direct_serve(int listener)
{
    static pl_stream server;
    static pl_op accept = {.done = on_connection, .data = &server};
    if (pl_stream_open_nonblocking == NULL)
        bench->unsupported("this version of the library cannot read continuously");
    lb_require(bench, pl_stream_open(&server, listener), "open a listener");
    pl_stream_accept(loop, &accept, &server);
}

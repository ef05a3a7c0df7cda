#include <string.h>
#include <uv.h>

typedef uv_timer_t direct_timer;
typedef uv_poll_t direct_watcher;
typedef uv_work_t direct_job;
#define HAS_POOL
#define HAS_STREAMS

#include "bench/twins/twin.h"

static uv_loop_t loop;

static inline void direct_open(void)
{
    lb_require(bench, uv_loop_init(&loop), "create a loop");
}

static inline void direct_run(void)
{
    uv_run(&loop, UV_RUN_DEFAULT);
}

static inline void direct_stop(void)
{
    uv_stop(&loop);
}

static inline void direct_turn(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
}

static void on_idle(uv_idle_t *hook)
{
    handle_turn();
}

static inline void direct_start_idle(void)
{
    static uv_idle_t hook;
    uv_idle_init(&loop, &hook);
    uv_idle_start(&hook, on_idle);
}

static void do_nothing(uv_idle_t *hook)
{
}

static void on_check(uv_check_t *hook)
{
    handle_turn();
}

static inline void direct_start_chain(void)
{
    static uv_idle_t idle;
    static uv_check_t check;
    uv_idle_init(&loop, &idle);
    uv_idle_start(&idle, do_nothing);
    uv_check_init(&loop, &check);
    uv_check_start(&check, on_check);
}

static void on_timer(uv_timer_t *timer)
{
    handle_timer(timer);
}

static inline void direct_start_timer(direct_timer *timer, uint64_t ms)
{
    uv_timer_init(&loop, timer);
    uv_timer_start(timer, on_timer, ms, 0);
}

static inline void direct_restart_timer(direct_timer *timer, uint64_t ms)
{
    uv_timer_start(timer, on_timer, ms, 0);
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    handle_readable(watcher);
}

static inline void direct_watch(direct_watcher *watcher, int fd)
{
    lb_require(bench, uv_poll_init(&loop, watcher, fd), "watch a descriptor");
    uv_poll_start(watcher, UV_READABLE, on_readable);
}

static void on_work(uv_work_t *job)
{
    handle_work(job);
}

static void on_done(uv_work_t *job, int status)
{
    handle_done(job);
}

static inline void direct_queue(direct_job *job)
{
    uv_queue_work(&loop, job, on_work, on_done);
}

static void *allocate_or_fail(size_t size)
{
    void *memory = malloc(size);
    if (memory == NULL)
        bench->cannot("allocate", -ENOMEM);
    return memory;
}

static void on_closed(uv_handle_t *stream)
{
    free(stream);
}

static void on_written(uv_write_t *request, int status)
{
    free(request);
}

static void on_allocate(uv_handle_t *stream, size_t suggested, uv_buf_t *buffer)
{
    static char bytes[64 * 1024];
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void write_copy(uv_stream_t *stream, const char *bytes, size_t count)
{
    uv_write_t *request = allocate_or_fail(sizeof *request + count);
    const uv_buf_t copy = uv_buf_init(memcpy(request + 1, bytes, count), (unsigned)count);
    if (uv_write(request, stream, &copy, 1, on_written) != 0)
        free(request);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    if (count < 0)
        uv_close((uv_handle_t *)stream, on_closed);
    if (count <= 0)
        return;
    const uv_buf_t request = uv_buf_init(buffer->base, (unsigned)count);
    const int answer = uv_try_write(stream, &request, 1);
    const ssize_t sent = answer > 0 ? answer : 0;
    if (sent < count)
        write_copy(stream, buffer->base + sent, (size_t)(count - sent));
}

static void on_connection(uv_stream_t *listener, int status)
{
    uv_tcp_t *stream = allocate_or_fail(sizeof *stream);
    uv_tcp_init(&loop, stream);
    lb_require(bench, uv_accept(listener, (uv_stream_t *)stream), "accept a connection");
    uv_read_start((uv_stream_t *)stream, on_allocate, on_read);
}

static inline void direct_serve(int listener)
{
    static uv_tcp_t server;
    uv_tcp_init(&loop, &server);
    lb_require(bench, uv_tcp_open(&server, listener), "open a listener");
    lb_require(bench, uv_listen((uv_stream_t *)&server, LB_BACKLOG, on_connection), "listen");
}

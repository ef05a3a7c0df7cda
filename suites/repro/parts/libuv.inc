/* The statements on libuv's API. */
#include <uv.h>

union native {
    uv_handle_t base;               //@
    uv_timer_t timer;               //@
    uv_poll_t poll;                 //@
    uv_idle_t idle;                 //@
    uv_prepare_t prepare;           //@
    uv_check_t check;               //@
    uv_async_t async;               //@
    uv_work_t work;                 //@
    uv_stream_t stream;             //@
    uv_tcp_t tcp;                   //@
    uv_pipe_t pipe;                 //@
    uv_write_t write_request;       //@
    uv_shutdown_t shutdown_request; //@
    uv_signal_t signal_watcher;     //@
    uv_process_t process;           //@
};

static uv_loop_t *loop;

static void open_loop(void)
{
    require(uv_loop_init(loop = malloc(sizeof *loop)));
}

static void run_loop(void)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

static void turn_loop(bool may_block)
{
    uv_run(loop, may_block ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

static void stop_loop(void)
{
    uv_stop(loop);
}

static void after_fork(void)
{
    require(uv_loop_fork(loop));
}

static double loop_ms(void)
{
    return uv_now(loop);
}

static void update_time(void)
{
    uv_update_time(loop);
}

static void set_ref(struct handle *h, bool is_referenced)
{
    (is_referenced ? uv_ref : uv_unref)(&h->native.base);
}

static void close_handle(struct handle *h)
{
    if (h->state != ENDED)
        uv_close(&h->native.base, NULL);
    h->state = ENDED;
}

static void spoil(uv_handle_t *handle)
{
    note_freed(handle, uv_handle_size(handle->type)); //@ start_race
    memset(handle, 0xAB, uv_handle_size(handle->type));
}

// What is freed is overwritten, so that a later use of it crashes.
static void free_handle(struct handle *h)
{
    if (h->native.base.type != UV_UNKNOWN_HANDLE && h->number++ == 0)
        uv_close(&h->native.base, spoil);
    h->state = ENDED;
}

/* ---- Timers and hooks ---- */

static void on_timer(uv_timer_t *timer)
{
    call_back(timer, "called", uv_timer_get_repeat(timer) > 0);
}

static void start_timer(struct handle *h)
{
    if (h->native.timer.loop == NULL)
        uv_timer_init(loop, &h->native.timer);
    activate(h);
    require(uv_timer_start(&h->native.timer, on_timer, h->delay, h->period));
}

static void start_longest_timer(struct handle *h)
{
    uv_timer_init(loop, &h->native.timer);
    activate(h);
    require(uv_timer_start(&h->native.timer, on_timer, UINT64_MAX, 0));
}

static void clear_timer(struct handle *h)
{
    uv_timer_stop(&h->native.timer);
    h->state = ENDED;
}

static void keep_awake(uv_idle_t *idle)
{
}

static void clear_immediate(struct handle *h)
{
    uv_check_stop(&h->native.check);
    uv_idle_stop(h->native.check.data);
    h->state = ENDED;
}

static void on_immediate(uv_check_t *check)
{
    uv_check_stop(check);
    uv_idle_stop(check->data);
    call_back(check, "called", false);
}

// As in Node, an immediate is a check handle, with an idle handle so that poll does not block.
static void start_immediate(struct handle *h)
{
    activate(h);
    uv_check_init(loop, &h->native.check);
    uv_check_start(&h->native.check, on_immediate);
    uv_idle_init(loop, h->native.check.data = malloc(sizeof(uv_idle_t)));
    uv_idle_start(h->native.check.data, keep_awake);
}

static void on_pending(uv_connect_t *request, int status)
{
    call_back(request->handle, "called", false);
    uv_close((uv_handle_t *)request->handle, NULL);
}

// A connect that fails at once reports from the pending queue.
static void start_pending(struct handle *h)
{
    activate(h);
    uv_pipe_init(loop, &h->native.pipe, 0);
    uv_pipe_connect(malloc(sizeof(uv_connect_t)), &h->native.pipe, "/dev/null/none", on_pending);
}

static void on_closed(uv_handle_t *handle)
{
    call_back(handle, "called", false);
}

static void start_close(struct handle *h)
{
    activate(h);
    uv_timer_init(loop, &h->native.timer);
    uv_close(&h->native.base, on_closed);
}

static void on_hook(void *hook)
{
    call_back(hook, "called", true);
}

static void start_idle(struct handle *h)
{
    activate(h);
    uv_idle_init(loop, &h->native.idle);
    uv_idle_start(&h->native.idle, (uv_idle_cb)on_hook);
}

static void start_prepare(struct handle *h)
{
    activate(h);
    uv_prepare_init(loop, &h->native.prepare);
    uv_prepare_start(&h->native.prepare, (uv_prepare_cb)on_hook);
    uv_unref(&h->native.base);
}

static void start_check(struct handle *h)
{
    activate(h);
    uv_check_init(loop, &h->native.check);
    uv_check_start(&h->native.check, (uv_check_cb)on_hook);
    uv_unref(&h->native.base);
}

#define clear_hook close_handle

/* ---- Watchers, wake-ups and jobs ---- */

static void on_poll(uv_poll_t *poll, int status, int events)
{
    on_ready((struct handle *)poll, events);
}

static void start_watcher(struct handle *h)
{
    if (h->native.poll.data == NULL && is_refused(h, uv_poll_init(loop, &h->native.poll, h->fd)))
        return;
    h->native.poll.data = h;
    activate(h);
    is_refused(h, uv_poll_start(&h->native.poll, h->events ?: UV_READABLE, on_poll));
}

static void pause_watcher(struct handle *h)
{
    if (h->state == ACTIVE) {
        uv_poll_stop(&h->native.poll);
        h->state = IDLE;
    }
}

static void start_wake(struct handle *h)
{
    activate(h);
    require(uv_async_init(loop, &h->native.async, (uv_async_cb)on_sent));
}

static void send_wake(struct handle *h)
{
    if (h->state == ACTIVE) {
        h->sent++;
        uv_async_send(&h->native.async);
    }
}

#define clear_wake close_handle

static void on_work_done(uv_work_t *work, int status)
{
    call_back(work, status == UV_ECANCELED ? "cancelled" : "success", false);
}

static void start_job(struct handle *h)
{
    activate(h);
    require(uv_queue_work(loop, &h->native.work, (uv_work_cb)do_work, on_work_done));
}

static void clear_job(struct handle *h)
{
    if (h->state == ACTIVE)
        uv_cancel((uv_req_t *)&h->native.work);
}

/* ---- Streams ---- */

static void init_stream(struct handle *h)
{
    if (h->is_tcp)
        uv_tcp_init(loop, &h->native.tcp);
    else
        uv_pipe_init(loop, &h->native.pipe, h->is_passing);
}

static struct handle *open_stream(struct handle *h)
{
    init_stream(h);
    require(h->is_tcp ? uv_tcp_open(&h->native.tcp, h->fd) : uv_pipe_open(&h->native.pipe, h->fd));
    return h;
}

#define clear_stream close_handle

static void accept_stream(struct handle *h, struct handle *listener)
{
    h->is_tcp = listener->is_tcp;
    init_stream(h);
    require(uv_accept(&listener->native.stream, &h->native.stream));
    listener->number = 0;
}

static void on_connection(uv_stream_t *server, int status)
{
    struct handle *h = (struct handle *)server;
    h->number = status == 0; // whether a connection is still to be accepted
    h->count += status == 0;
    call_back(h, status < 0 ? "error" : "success", true);
    if (h->number != 0 && h->state == ACTIVE) {
        struct handle *unwanted = new_handle("", NULL);
        accept_stream(unwanted, h);
        close_handle(unwanted);
    }
}

static void listen_stream(struct handle *h)
{
    activate(open_stream(h));
    require(uv_listen(&h->native.stream, 1024, on_connection));
}

static void bind_tcp(struct handle *h)
{
    init_stream(h);
    activate(h);
    require(uv_tcp_bind(&h->native.tcp, (struct sockaddr *)&h->address, 0));
    require(uv_listen(&h->native.stream, 1024, on_connection));
    uv_fileno(&h->native.base, &h->fd);
    learn_address(h, h->fd);
}

static void bind_abstract(struct handle *h)
{
    init_stream(h);
    activate(h);
    require(uv_pipe_bind2(&h->native.pipe, ((struct sockaddr_un *)&h->address)->sun_path,
                          h->address_length - sizeof(sa_family_t), 0));
    require(uv_listen(&h->native.stream, 1024, on_connection));
}

static void on_connect(uv_connect_t *request, int status)
{
    on_result(request->handle, status);
}

static void connect_abstract(struct handle *h, uv_connect_t *request, const char *name)
{
    const size_t length = h->address_length - sizeof(sa_family_t);
    require(uv_pipe_connect2(request, &h->native.pipe, name, length, 0, on_connect));
}

static void connect_stream(struct handle *h)
{
    uv_connect_t *request = malloc(sizeof *request);
    const char *path = ((struct sockaddr_un *)&h->address)->sun_path;
    init_stream(h);
    activate(h);
    if (h->is_tcp)
        require(
            uv_tcp_connect(request, &h->native.tcp, (struct sockaddr *)&h->address, on_connect));
    else if (*path == '\0')                 //@ with_abstract_address
        connect_abstract(h, request, path); //@ with_abstract_address
    else
        uv_pipe_connect(request, &h->native.pipe, path, on_connect);
}

static void on_allocate(uv_handle_t *handle, size_t size, uv_buf_t *buffer)
{
    *buffer = uv_buf_init(malloc(size), size); // It is never freed.
}

static void take_descriptors(struct handle *h)
{
    while (h->is_passing && uv_pipe_pending_count(&h->native.pipe) > 0) {
        accept_stream(new_handle("", NULL), h);
        call_back(h, "descriptor", true);
    }
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    if (count < 0)
        uv_read_stop(stream);
    if (count != 0)
        on_bytes((struct handle *)stream, count == UV_EOF ? 0 : count);
    take_descriptors((struct handle *)stream); //@ with_passing_peer
}

static void resume_stream(struct handle *h)
{
    if (h->state != IDLE)
        return;
    activate(h);
    require(uv_read_start(&h->native.stream, on_allocate, on_read));
}

static void pause_stream(struct handle *h)
{
    if (h->state == ACTIVE) {
        uv_read_stop(&h->native.stream);
        h->state = IDLE;
    }
}

static uv_stream_t *new_socket(void)
{
    return &open_stream(with_unix_peer(new_handle("", NULL)))->native.stream;
}

static void write_stream(struct handle *h, size_t size, bool passes)
{
    const uv_buf_t buffer = uv_buf_init(bytes, size);
    uv_stream_t *passed = NULL;
    passed = passes ? new_socket() : NULL; //@ with_passing_peer
    const int error = uv_write2(&h->native.write_request, &h->owner->native.stream, &buffer, 1,
                                passed, (uv_write_cb)on_written);
    if (error != 0)
        run_body(h, "error", false);
}

static void on_written(void *request, int status)
{
    on_result(request, status);
}

static void try_write_stream(struct handle *h, size_t size)
{
    uv_try_write(&h->native.stream, &(uv_buf_t){bytes, size}, 1);
}

static void shutdown_stream(struct handle *h)
{
    if (uv_shutdown(&h->native.shutdown_request, &h->owner->native.stream,
                    (uv_shutdown_cb)on_written) != 0)
        run_body(h, "error", false);
}

/* ---- Signals and children ---- */

static void on_signal(uv_signal_t *watcher, int number)
{
    on_sent(watcher);
}

static void start_signal(struct handle *h)
{
    activate(h);
    require(uv_signal_init(loop, &h->native.signal_watcher));
    require(uv_signal_start(&h->native.signal_watcher, on_signal, h->number));
}

#define clear_signal close_handle

static void on_child_exit(uv_process_t *process, int64_t status, int number)
{
    uv_close((uv_handle_t *)process, NULL);
    on_status(process, number != 0 ? 256 + number : status);
}

static void start_child(struct handle *h, const char *program, const char *script)
{
    char *arguments[] = {(char *)program, "-c", (char *)script, NULL};
    uv_stdio_container_t stdio[] = {{UV_INHERIT_FD, {.fd = h->fd}}, {UV_INHERIT_FD, {.fd = h->fd}}};
    const uv_process_options_t options = {on_child_exit, program, arguments, .stdio_count = 2,
                                          .stdio = stdio};
    activate(h);
    if (is_refused(h, uv_spawn(loop, &h->native.process, &options)))
        uv_close(&h->native.base, NULL);
    h->number = h->native.process.pid;
    if (h->fd != 0)
        close(h->fd);
}

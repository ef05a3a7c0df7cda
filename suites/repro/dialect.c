#include "suites/repro/dialect.h"

#include <string.h>

#include "suites/repro/repro.h"

/* ---- libuv ---- */

static const char libuv_timer[] =
    "static uv_timer_t *start_timer(uv_timer_cb callback, uint64_t ms, uint64_t repeat) {\n"
    "    uv_timer_t *timer = malloc(sizeof *timer);\n"
    "    uv_timer_init(loop, timer);\n"
    "    uv_timer_start(timer, callback, ms, repeat);\n"
    "    return timer;\n"
    "}\n";

static const char libuv_io[] = "// Watches a new descriptor that is already readable.\n"
                               "static uv_poll_t *start_poll(uv_poll_cb callback) {\n"
                               "    uv_poll_t *poll = malloc(sizeof *poll);\n"
                               "    @TRY uv_poll_init(loop, poll, eventfd(1, EFD_NONBLOCK));\n"
                               "    @TRY uv_poll_start(poll, UV_READABLE, callback);\n"
                               "    return poll;\n"
                               "}\n";

static const char libuv_immediate[] =
    "static void keep_awake(uv_idle_t *idle) {}\n"
    "\n"
    "// As in Node, an immediate is a check handle, with an idle handle so that poll does not "
    "block.\n"
    "static uv_check_t *start_immediate(uv_check_cb callback) {\n"
    "    uv_check_t *check = malloc(sizeof *check);\n"
    "    uv_check_init(loop, check);\n"
    "    uv_check_start(check, callback);\n"
    "    uv_idle_init(loop, check->data = malloc(sizeof(uv_idle_t)));\n"
    "    uv_idle_start(check->data, keep_awake);\n"
    "    return check;\n"
    "}\n";

static const char libuv_pending[] =
    "// A connect that fails at once reports from the pending queue.\n"
    "static uv_connect_t *start_pending(uv_connect_cb callback) {\n"
    "    uv_connect_t *request = malloc(sizeof *request);\n"
    "    uv_pipe_t *pipe = malloc(sizeof *pipe);\n"
    "    uv_pipe_init(loop, pipe, 0);\n"
    "    uv_pipe_connect(request, pipe, \"/dev/null/no-socket\", callback);\n"
    "    return request;\n"
    "}\n";

static const char libuv_close[] = "static uv_timer_t *start_close(uv_close_cb callback) {\n"
                                  "    uv_timer_t *handle = malloc(sizeof *handle);\n"
                                  "    uv_timer_init(loop, handle);\n"
                                  "    uv_close((uv_handle_t *)handle, callback);\n"
                                  "    return handle;\n"
                                  "}\n";

static const char libuv_job[] =
    "static void work(uv_work_t *job) {\n"
    "    uv_sem_wait(job->data);\n"
    "}\n"
    "\n"
    "// A job that is held keeps its thread until its semaphore is posted.\n"
    "static uv_work_t *start_job(uv_after_work_cb callback, int is_held) {\n"
    "    uv_work_t *job = malloc(sizeof *job);\n"
    "    uv_sem_init(job->data = malloc(sizeof(uv_sem_t)), !is_held);\n"
    "    uv_queue_work(loop, job, work, callback);\n"
    "    return job;\n"
    "}\n";

#define LIBUV_REFERENCES                                                                           \
    [ACTION(OP_REF)] = "uv_ref((uv_handle_t *)@H);",                                               \
    [ACTION(OP_UNREF)] = "uv_unref((uv_handle_t *)@H);"

/* clang-format off */
static const struct dialect libuv = {
    .library = "libuv",
    .loop = "loop",
    .preamble = "#include <uv.h>\n\nstatic uv_loop_t *loop;\n",
    .loop_ms = "return uv_now(loop);",
    .spin = "usleep(@US);",
    .update_time = "uv_update_time(loop);",
    .open = "loop = uv_default_loop();",
    .run = "uv_run(loop, UV_RUN_DEFAULT);",
    .handles = {
        [OP_TIMEOUT] = {libuv_timer, "start_timer(@F, @WHOLE_MS, 0)", "uv_timer_t *",
            "uv_timer_t *timer", NULL,
            {"uv_timer_stop(@H);", "uv_timer_start(@H, @H->timer_cb, @WHOLE_MS, 0);",
             LIBUV_REFERENCES}},
        [OP_INTERVAL] = {libuv_timer, "start_timer(@F, @WHOLE_MS, @WHOLE_MS)", "uv_timer_t *",
            "uv_timer_t *timer", NULL,
            {"uv_timer_stop(@H);", "uv_timer_again(@H);", LIBUV_REFERENCES}},
        [OP_IO] = {libuv_io, "start_poll(@F)", "uv_poll_t *",
            "uv_poll_t *poll, int status, int events", "uv_poll_stop(poll);",
            {"uv_poll_stop(@H);", LIBUV_REFERENCES}},
        [OP_IMMEDIATE] = {libuv_immediate, "start_immediate(@F)", "uv_check_t *",
            "uv_check_t *check", "uv_check_stop(check);\nuv_idle_stop(check->data);",
            {"uv_check_stop(@H);\nuv_idle_stop(@H->data);"}},
        [OP_PENDING] = {libuv_pending, "start_pending(@F)", "uv_connect_t *",
            "uv_connect_t *request, int status", "uv_close((uv_handle_t *)request->handle, NULL);",
            {NULL}},
        [OP_CLOSE] = {libuv_close, "start_close(@F)", "uv_timer_t *", "uv_handle_t *handle", NULL,
            {NULL}},
        [OP_WORK] = {libuv_job, "start_job(@F, 0)", "uv_work_t *", "uv_work_t *job, int status",
            NULL, {NULL}},
        [OP_HOLD] = {libuv_job, "start_job(@F, 1)", "uv_work_t *", "uv_work_t *job, int status",
            NULL, {[ACTION(OP_RELEASE)] = "uv_sem_post(@H->data);"}},
    },
};
/* clang-format on */

/* ---- libev ---- */

static const char libev_timer[] = "static ev_timer *start_timer(void (*callback)(EV_P_ ev_timer *, "
                                  "int), double ms, double repeat) {\n"
                                  "    ev_timer *timer = malloc(sizeof *timer);\n"
                                  "    ev_timer_init(timer, callback, ms / 1e3, repeat / 1e3);\n"
                                  "    ev_timer_start(loop, timer);\n"
                                  "    return timer;\n"
                                  "}\n";

static const char libev_io[] = "// Watches a new descriptor that is already readable.\n"
                               "static ev_io *start_io(void (*callback)(EV_P_ ev_io *, int)) {\n"
                               "    ev_io *io = malloc(sizeof *io);\n"
                               "    ev_io_init(io, callback, eventfd(1, EFD_NONBLOCK), EV_READ);\n"
                               "    ev_io_start(loop, io);\n"
                               "    return io;\n"
                               "}\n";

static const char libev_pending[] =
    "static ev_watcher *feed_event(void (*callback)(EV_P_ ev_watcher *, int)) {\n"
    "    ev_watcher *watcher = malloc(sizeof *watcher);\n"
    "    ev_init(watcher, callback);\n"
    "    ev_feed_event(loop, watcher, EV_CUSTOM);\n"
    "    return watcher;\n"
    "}\n";

/* clang-format off */
static const struct dialect libev = {
    .library = "libev",
    .loop = "loop",
    .preamble = "#include <ev.h>\n\nstatic struct ev_loop *loop;\n",
    .loop_ms = "return ev_now(loop) * 1e3;",
    .spin = "usleep(@US);",
    .update_time = "ev_now_update(loop);",
    .open = "loop = ev_loop_new(EVFLAG_AUTO);",
    .run = "ev_run(loop, 0);",
    .handles = {
        [OP_TIMEOUT] = {libev_timer, "start_timer(@F, @MS, 0)", "ev_timer *",
            "EV_P_ ev_timer *timer, int events", NULL,
            {"ev_timer_stop(loop, @H);",
             "ev_timer_stop(loop, @H);\nev_timer_set(@H, @MS / 1e3, 0);\nev_timer_start(loop, @H);"}},
        [OP_INTERVAL] = {libev_timer, "start_timer(@F, @MS, @MS)", "ev_timer *",
            "EV_P_ ev_timer *timer, int events", NULL,
            {"ev_timer_stop(loop, @H);", "ev_timer_again(loop, @H);"}},
        [OP_IO] = {libev_io, "start_io(@F)", "ev_io *", "EV_P_ ev_io *io, int events",
            "ev_io_stop(loop, io);", {"ev_io_stop(loop, @H);"}},
        [OP_PENDING] = {libev_pending, "feed_event(@F)", "ev_watcher *",
            "EV_P_ ev_watcher *watcher, int events", NULL, {NULL}},
    },
};
/* clang-format on */

/* ---- libevent ---- */

static const char libevent_timer[] =
    "static struct event *add_timer(struct event *timer, double ms) {\n"
    "    const long long us = ms * 1e3 + 0.5;\n"
    "    @TRY event_add(timer, &(struct timeval){us / 1000000, us % 1000000});\n"
    "    return timer;\n"
    "}\n";

static const char libevent_io[] = "// Waits once for a new descriptor that is already readable.\n"
                                  "static struct event *add_reader(event_callback_fn callback) {\n"
                                  "    struct event *reader = event_new(base, eventfd(1, "
                                  "EFD_NONBLOCK), EV_READ, callback, NULL);\n"
                                  "    @TRY event_add(reader, NULL);\n"
                                  "    return reader;\n"
                                  "}\n";

static const char libevent_pending[] =
    "static struct event *activate(event_callback_fn callback) {\n"
    "    struct event *event = event_new(base, -1, 0, callback, NULL);\n"
    "    event_active(event, EV_TIMEOUT, 0);\n"
    "    return event;\n"
    "}\n";

#define LIBEVENT_HANDLE "struct event *", "evutil_socket_t fd, short what, void *unused", NULL

/* clang-format off */
static const struct dialect libevent = {
    .library = "libevent",
    .loop = "base",
    .preamble = "#include <event2/event.h>\n\nstatic struct event_base *base;\n",
    .loop_ms = "struct timeval time;\n"
               "event_base_gettimeofday_cached(base, &time);\n"
               "return time.tv_sec * 1e3 + time.tv_usec / 1e3;",
    .spin = "usleep(@US);",
    .update_time = "event_base_update_cache_time(base);",
    .open = "struct event_config *config = event_config_new();\n"
            "event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);\n"
            "base = event_base_new_with_config(config);",
    .run = "event_base_dispatch(base);",
    .handles = {
        [OP_TIMEOUT] = {libevent_timer, "add_timer(evtimer_new(base, @F, NULL), @MS)",
            LIBEVENT_HANDLE, {"event_del(@H);", "add_timer(@H, @MS);"}},
        [OP_INTERVAL] = {libevent_timer, "add_timer(event_new(base, -1, EV_PERSIST, @F, NULL), @MS)",
            LIBEVENT_HANDLE, {"event_del(@H);", "add_timer(@H, @MS);"}},
        [OP_IO] = {libevent_io, "add_reader(@F)", LIBEVENT_HANDLE, {"event_del(@H);"}},
        [OP_PENDING] = {libevent_pending, "activate(@F)", LIBEVENT_HANDLE, {NULL}},
    },
};
/* clang-format on */

const struct dialect *dialect_of_library(const char *name)
{
    static const struct dialect *const dialects[] = {&libuv, &libev, &libevent};
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (strcmp(dialects[i]->library, name) == 0)
            return dialects[i];
    return NULL;
}

/* ---- Any adapter, through the harness's handles ---- */

static const char held_job[] = "static struct hold {\n"
                               "    sem_t released;\n"
                               "    struct hold *older;\n"
                               "} *holds;\n"
                               "\n"
                               "// The job keeps its thread until its semaphore is posted.\n"
                               "static struct handle *start_held_job(handle_fn *callback) {\n"
                               "    struct hold *hold = malloc(sizeof *hold);\n"
                               "    hold->older = holds;\n"
                               "    holds = hold;\n"
                               "    sem_init(&hold->released, 0, 0);\n"
                               "    return start(the_loop, CAP_JOB, callback, &hold->released);\n"
                               "}\n";

static const char input[] =
    "#include \"suites/child/inputs.h\"\n"
    "\n"
    "static struct input *start_input(enum op op, unsigned status, input_fn *callback) {\n"
    "    const struct statement statement = {.op = op, .number = status};\n"
    "    return input_start(the_loop, &statement, callback, NULL);\n"
    "}\n";

#define INPUT(op)                                                                                  \
    input, "start_input(" #op ", @STATUS, @F)", "struct input *", "void *data, uint64_t value"
#define WATCHER(op)                                                                                \
    INPUT(op),                                                                                     \
        "if (value == INPUT_FAILED)\n    fail(\"a watcher got an error, or input that was not "    \
        "sent\");",                                                                                \
    {                                                                                              \
        "input_stop(@H);", [ACTION(OP_SEND)] = "input_send(@H);",                                  \
                           [ACTION(OP_SEND_LATER)] = "input_send_later(@H);",                      \
                           [ACTION(OP_HANG_UP)] = "input_hang_up(@H);"                             \
    }
#define HANDLE "struct handle *", "struct handle *handle, unsigned events"
#define REFERENCES(condition)                                                                      \
    [ACTION(OP_REF)] = condition "handle_set_ref(@H, true);",                                      \
    [ACTION(OP_UNREF)] = condition "handle_set_ref(@H, false);"
#define TIMER_ACTIONS "handle_stop(@H);", "handle_restart_timer(@H, @NS);", REFERENCES("")
#define OTHER_ACTIONS "handle_stop(@H);", REFERENCES("if (@H->active)\n    ")

/* clang-format off */
const struct dialect adapter_dialect = {
    .preamble = "#include <semaphore.h>\n\n#include \"suites/child/probe.h\"\n\n"
                "static struct loop *the_loop;\n",
    .loop_ms = "return in_ms(loop_now(the_loop));",
    .spin = "if (simulation_is_on)\n    simulation_spin(@NS);\nelse\n    clock_spin(@NS);",
    .update_time = "loop_update_time(the_loop);",
    .release_all = "for (; holds != NULL; holds = holds->older)\n    sem_post(&holds->released);",
    .open = "the_loop = loop;",
    .run = "loop_run(loop);\nif (loop->referenced == 0)\n    loop_close(loop);",
    .handles = {
        [OP_TICK] = {NULL, "start(the_loop, CAP_TICK, @F, NULL)", HANDLE, NULL, {NULL}},
        [OP_MICRO] = {NULL, "start(the_loop, CAP_MICROTASK, @F, NULL)", HANDLE, NULL, {NULL}},
        [OP_TIMEOUT] = {NULL, "after(the_loop, @NS, @F, NULL)", HANDLE, NULL, {TIMER_ACTIONS}},
        [OP_INTERVAL] = {NULL, "every(the_loop, @NS, @F, NULL)", HANDLE, NULL, {TIMER_ACTIONS}},
        [OP_PENDING] = {NULL, "start(the_loop, CAP_PENDING, @F, NULL)", HANDLE, NULL, {NULL}},
        [OP_IO] = {NULL, "watch(the_loop, ready_descriptor(), LC_READABLE, @F, NULL)", HANDLE,
            "handle_stop(handle);", {OTHER_ACTIONS}},
        [OP_WORK] = {NULL, "start(the_loop, CAP_JOB, @F, NULL)", HANDLE,
            "require_right_thread(handle, events);\nif (events & LC_WORK)\n    return;", {NULL}},
        [OP_HOLD] = {held_job, "start_held_job(@F)", HANDLE,
            "require_right_thread(handle, events);\n"
            "if (events & LC_WORK) {\n    sem_wait(handle->data);\n    return;\n}",
            {[ACTION(OP_RELEASE)] = "sem_post(@H->data);"}},
        [OP_IMMEDIATE] = {NULL, "start(the_loop, CAP_IMMEDIATE, @F, NULL)", HANDLE, NULL,
            {OTHER_ACTIONS}},
        [OP_CLOSE] = {NULL, "start(the_loop, CAP_CLOSE, @F, NULL)", HANDLE, NULL, {NULL}},
        [OP_BEFORE_EXIT] = {NULL, "start(the_loop, CAP_BEFORE_EXIT, @F, NULL)", HANDLE, NULL,
            {"handle_stop(@H);"}},
        [OP_CHILD] = {INPUT(OP_CHILD),
            "if (value != @STATUS)\n    fail(\"a child was reported with another status\");", {NULL}},
        [OP_WATCH] = {WATCHER(OP_WATCH)},
        [OP_WATCH_PIPE] = {WATCHER(OP_WATCH_PIPE)},
        [OP_STREAM] = {WATCHER(OP_STREAM)},
        [OP_SIGNAL] = {WATCHER(OP_SIGNAL)},
    },
};
/* clang-format on */

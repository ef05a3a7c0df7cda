/* GLib's main loop. It runs until it is told to quit, so the host counts what is left. */
#include <errno.h>
#include <glib-unix.h>
#include <loopcheck/adapter.h>

/* Every kind of handle is a reference to a source, for as long as that is attached. */
struct attached_source {
    GSource *source;
};

static const char *version(void)
{
    static char text[40];
    g_snprintf(text, sizeof text, "%u.%u.%u", glib_major_version, glib_minor_version,
               glib_micro_version);
    return text;
}

static int create(void **result, unsigned flags)
{
    GMainContext *context = g_main_context_new();
    *result = g_main_loop_new(context, FALSE);
    g_main_context_unref(context);
    return 0;
}

static void destroy(void *loop)
{
    g_main_loop_unref(loop);
}

static int turn(void *loop, bool block)
{
    g_main_context_iteration(g_main_loop_get_context(loop), block);
    return 1;
}

static int run(void *loop)
{
    g_main_loop_run(loop);
    return 0;
}

static void stop(void *loop)
{
    g_main_loop_quit(loop);
}

static int attach(GMainLoop *loop, struct attached_source *handle, GSource *source,
                  GSourceFunc callback)
{
    handle->source = source;
    g_source_set_callback(source, callback, handle, NULL);
    g_source_attach(source, g_main_loop_get_context(loop));
    return 0;
}

static int detach(void *loop, void *data)
{
    struct attached_source *handle = data;
    g_source_destroy(handle->source);
    g_source_unref(handle->source);
    return LC_STOPPED;
}

static gboolean on_once(void *data)
{
    const struct attached_source *handle = data;
    g_source_unref(handle->source); /* the context holds it until this returns */
    lc_notify(data, 0);
    return G_SOURCE_REMOVE;
}

static gboolean on_each(void *handle)
{
    lc_notify(handle, 0);
    return G_SOURCE_CONTINUE;
}

static int add_timeout(void *loop, void *timer, uint64_t delay, GSourceFunc callback)
{
    if (delay / LC_MS > G_MAXUINT)
        return -ENOTSUP;
    return attach(loop, timer, g_timeout_source_new((guint)(delay / LC_MS)), callback);
}

static int timer_start(void *loop, void *timer, uint64_t delay)
{
    return add_timeout(loop, timer, delay, on_once);
}

static int timer_start_largest(void *loop, void *timer)
{
    return add_timeout(loop, timer, G_MAXUINT * LC_MS, on_once);
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    return add_timeout(loop, timer, period, on_each);
}

static gboolean on_io(int fd, GIOCondition got, void *io)
{
    lc_notify(io, (got & G_IO_IN ? LC_READABLE : 0U) | (got & G_IO_OUT ? LC_WRITABLE : 0U) |
                      (got & G_IO_HUP ? LC_HANGUP : 0U) | (got & G_IO_ERR ? LC_ERROR : 0U));
    return G_SOURCE_CONTINUE;
}

static int io_start(void *loop, void *io, int fd, unsigned events)
{
    GIOCondition wanted =
        (events & LC_READABLE ? G_IO_IN : 0) | (events & LC_WRITABLE ? G_IO_OUT : 0);
    return attach(loop, io, g_unix_fd_source_new(fd, wanted), G_SOURCE_FUNC(on_io));
}

static gboolean dispatch_wake(GSource *source, GSourceFunc callback, void *wake)
{
    g_source_set_ready_time(source, -1);
    return callback(wake);
}

static int wake_start(void *loop, void *wake)
{
    static GSourceFuncs functions = {.dispatch = dispatch_wake};
    return attach(loop, wake, g_source_new(&functions, sizeof(GSource)), on_each);
}

static void wake_send(void *loop, void *wake)
{
    g_source_set_ready_time(((struct attached_source *)wake)->source, 0);
}

static int immediate_start(void *loop, void *immediate)
{
    return attach(loop, immediate, g_idle_source_new(), on_once);
}

static int idle_start(void *loop, void *idle)
{
    return attach(loop, idle, g_idle_source_new(), on_each);
}

/* A hook is a source that is never ready. The context prepares it before each poll. */
struct hook_source {
    GSource source;
    void *hook;
};

static gboolean prepare_hook(GSource *source, int *timeout)
{
    lc_notify(((struct hook_source *)source)->hook, 0);
    return FALSE;
}

static int prepare_start(void *loop, void *hook)
{
    static GSourceFuncs functions = {.prepare = prepare_hook};
    GSource *source = g_source_new(&functions, sizeof(struct hook_source));
    ((struct hook_source *)source)->hook = hook;
    return attach(loop, hook, source, NULL);
}

/* A GThreadPool has no default size, so this is the size of the one behind GTask. As with that one,
 * nothing frees it or waits for it at exit. */
enum {
    DEFAULT_THREADS = 10
};

static unsigned pool_threads = DEFAULT_THREADS;

struct glib_job {
    GMainContext *context;
};

static void pool_configure(unsigned threads)
{
    pool_threads = threads > 0 ? threads : DEFAULT_THREADS;
}

static gboolean on_job_done(void *job)
{
    lc_notify(job, 0);
    return G_SOURCE_REMOVE;
}

/* The job may have called back, and its loop may have been destroyed, before the call returns. */
static void work(void *data, void *unused)
{
    struct glib_job *job = data;
    GMainContext *context = g_main_context_ref(job->context);
    lc_notify(job, LC_WORK);
    g_main_context_invoke(context, on_job_done, job);
    g_main_context_unref(context);
}

static void *create_pool(void *unused)
{
    return g_thread_pool_new(work, NULL, (int)pool_threads, FALSE, NULL);
}

static int job_queue(void *loop, void *data)
{
    static GOnce once = G_ONCE_INIT;
    GThreadPool *pool = g_once(&once, create_pool, NULL);
    struct glib_job *job = data;
    job->context = g_main_loop_get_context(loop);
    return g_thread_pool_push(pool, job, NULL) ? 0 : -EAGAIN;
}

static const char *backend(void)
{
    return "poll";
}

/* The library allocates its sources, and a handle that is not active has none. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_streams glib_streams __attribute__((weak));
extern const lc_signals glib_signals __attribute__((weak));
extern lc_bind_fn glib_bind __attribute__((weak));
extern const lc_children glib_children __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "restart check passing"},
    {"options", "a context of its own; each source at its default priority"},
    {"timer", "g_timeout_source_new"},
    {"turn", "g_main_context_iteration"},
    {"idle", "g_idle_source_new"},
    {"io", "g_unix_fd_source_new"},
    {"wake", "g_source_set_ready_time"},
    {"pool", "g_thread_pool_push, then g_main_context_invoke; 10 threads unless told otherwise"},
    {"immediate", "an idle source that runs once"},
    {"stream",
     "GIO: read_nonblocking into a buffer for each stream; write_nonblocking, writev_all_async"},
    {NULL, NULL},
};

static const lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "glib",
    .version = version,
    .traits = LC_MANY_LOOPS | LC_CHILDREN_ON_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))g_main_loop_new,
    .timer_resolution = LC_MS + LC_US, /* a delay is cut to milliseconds, the clock to micro */
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .run = run,
    .stop = stop,
    .timer_size = sizeof(struct attached_source),
    .timer_start = timer_start,
    .timer_cancel = detach,
    .interval_start = interval_start,
    .io_size = sizeof(struct attached_source),
    .io_start = io_start,
    .io_stop = detach,
    .wake = {sizeof(struct attached_source), wake_start, detach},
    .wake_send = wake_send,
    .job_size = sizeof(struct glib_job),
    .job_queue = job_queue,
    .pool_configure = pool_configure,
    .immediate = {sizeof(struct attached_source), immediate_start, detach},
    .idle = {sizeof(struct attached_source), idle_start, detach},
    .prepare = {sizeof(struct attached_source), prepare_start, detach},
    .backend = backend,
    .streams = &glib_streams,
    .signals = &glib_signals,
    .children = &glib_children,
    .release = release,
    .timer_start_largest = timer_start_largest,
    .stream_bind = glib_bind,
};

const lc_adapter *loopcheck_adapter(void)
{
    return &table;
}

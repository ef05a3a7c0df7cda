/* GLib's signal sources and child processes. */
#include <errno.h>
#include <glib-unix.h>
#include <loopcheck/adapter.h>
#include <sys/wait.h>

struct glib_signal {
    GSource *source;
    int number;
};

static gboolean on_signal(void *data)
{
    struct glib_signal *watcher = data;
    lc_report(watcher, LC_SIGNALLED, watcher->number);
    return G_SOURCE_CONTINUE;
}

static bool can_watch(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGTERM || number == SIGUSR1 ||
           number == SIGUSR2 || number == SIGWINCH;
}

static int signal_start(void *loop, void *data, int number)
{
    struct glib_signal *watcher = data;
    if (!can_watch(number))
        return -ENOTSUP;
    *watcher = (struct glib_signal){g_unix_signal_source_new(number), number};
    g_source_set_callback(watcher->source, on_signal, watcher, NULL);
    g_source_attach(watcher->source, g_main_loop_get_context(loop));
    return 0;
}

static int signal_stop(void *loop, void *data)
{
    const struct glib_signal *watcher = data;
    g_source_destroy(watcher->source);
    g_source_unref(watcher->source);
    return LC_STOPPED;
}

const lc_signals glib_signals = {
    .size = sizeof(struct glib_signal),
    .start = signal_start,
    .stop = signal_stop,
};

static void on_child(GPid pid, int status, void *child)
{
    if (WIFSIGNALED(status))
        lc_report(child, LC_KILLED, WTERMSIG(status));
    else
        lc_report(child, LC_EXITED, WEXITSTATUS(status));
}

static int as_errno(const GError *error)
{
    switch (error->code) {
    case G_SPAWN_ERROR_NOENT:
        return -ENOENT;
    case G_SPAWN_ERROR_ACCES:
        return -EACCES;
    case G_SPAWN_ERROR_FORK:
        return -EAGAIN;
    default:
        return -EIO;
    }
}

static int spawn(void *loop, void *child, const lc_command *command)
{
    const GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | (command->input < 0 ? G_SPAWN_CHILD_INHERITS_STDIN : 0);
    g_autoptr(GError) error = NULL;
    GPid pid;
    if (!g_spawn_async_with_fds(NULL, (char **)command->arguments, NULL, flags, NULL, NULL, &pid,
                                command->input, command->output, -1, &error))
        return as_errno(error);

    g_autoptr(GSource) source = g_child_watch_source_new(pid);
    g_source_set_callback(source, G_SOURCE_FUNC(on_child), child, NULL);
    g_source_attach(source, g_main_loop_get_context(loop));
    return pid;
}

/* The context owns a child's source, so the handle holds nothing. */
const lc_children glib_children = {
    .spawn = spawn,
};

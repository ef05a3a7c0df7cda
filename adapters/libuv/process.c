/* libuv's signal watchers and child processes. */
#include <loopcheck/adapter.h>
#include <uv.h>

static void on_signal(uv_signal_t *watcher, int number)
{
    lc_report(watcher, LC_SIGNALLED, number);
}

static int signal_start(void *loop, void *watcher, int number)
{
    int error = uv_signal_init(loop, watcher);
    return error != 0 ? error : uv_signal_start(watcher, on_signal, number);
}

static int signal_stop(void *loop, void *watcher)
{
    uv_close(watcher, NULL);
    return LC_STOPPED;
}

const lc_signals libuv_signals = {
    .size = sizeof(uv_signal_t),
    .start = signal_start,
    .stop = signal_stop,
};

static void on_child_exit(uv_process_t *child, int64_t status, int signal_number)
{
    uv_close((uv_handle_t *)child, NULL);
    if (signal_number != 0)
        lc_report(child, LC_KILLED, signal_number);
    else
        lc_report(child, LC_EXITED, status);
}

static uv_stdio_container_t inherit(int fd, int otherwise)
{
    return (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = fd >= 0 ? fd : otherwise};
}

static int spawn(void *loop, void *child, const lc_command *command)
{
    uv_stdio_container_t stdio[] = {inherit(command->input, 0), inherit(command->output, 1),
                                    inherit(-1, 2)};
    const uv_process_options_t options = {
        .exit_cb = on_child_exit,
        .file = command->arguments[0],
        .args = (char **)command->arguments,
        .stdio_count = 3,
        .stdio = stdio,
    };
    int error = uv_spawn(loop, child, &options);
    if (error == 0)
        return ((const uv_process_t *)child)->pid;
    uv_close(child, NULL);
    return error;
}

const lc_children libuv_children = {
    .size = sizeof(uv_process_t),
    .spawn = spawn,
};

/* A layered wake-up: an eventfd that the library watches. */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "adapters/harness/child/layer.h"

static void on_readable(struct handle *watcher, unsigned events)
{
    struct handle *wake = watcher->data;
    eventfd_t count;
    if (events & LC_ERROR) /* the library could not watch it after all */
        host_require_of_loop(-EIO, "io_start");
    if (wake->active && eventfd_read(wake->fd, &count) == 0)
        handle_deliver(wake, 0);
}

static void close_descriptor(struct handle *watcher)
{
    close(watcher->fd);
}

void wake_start(struct handle *wake)
{
    wake->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (wake->fd < 0)
        host_fail(-errno, "open a descriptor");
    wake->watcher = handle_new_internal(wake->loop, CAP_IO, false, on_readable, wake);
    wake->watcher->on_stopped = close_descriptor;
    handle_watch(wake->watcher, wake->fd, LC_READABLE);
}

void wake_stop(struct handle *wake)
{
    handle_stop(wake->watcher);
}

void wake_send(const struct handle *wake)
{
    eventfd_write(wake->fd, 1);
}

#include "adapters/harness/child/wake.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/native.h"

static void on_readable(struct handle *watcher, unsigned events)
{
    struct handle *wake = watcher->data;
    eventfd_t count;
    if (events & LC_ERROR) /* the library could not watch it after all */
        host_require_of_loop(-EIO, "io_start");
    if (is_active(wake) && eventfd_read(watcher->fd, &count) == 0)
        handle_deliver(wake, 0);
}

static void close_descriptor(struct handle *watcher)
{
    close(watcher->fd);
}

static int start(struct handle *wake)
{
    const int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (fd < 0)
        host_fail(-errno, "open a descriptor");
    wake->watcher =
        handle_new_internal(wake->loop, KIND_WATCHER, &native_source, on_readable, wake);
    wake->watcher->on_stopped = close_descriptor;
    handle_watch(wake->watcher, fd, LC_READABLE);
    return 0;
}

static int stop(struct handle *wake)
{
    handle_stop(wake->watcher);
    return LC_STOPPED;
}

static bool set_ref(struct handle *wake)
{
    handle_set_ref(wake->watcher, wake->reference == REFERENCED);
    return true;
}

const struct source wake_source = {true, start, stop, .set_ref = set_ref};

void handle_wake(struct handle *wake)
{
    const struct loop *loop = wake->loop;
    if (wake->source->is_layered)
        eventfd_write(wake->watcher->fd, 1);
    else
        CALL_VOID("wake_send", loop->adapter->wake_send(loop->native, native_of(wake)));
}

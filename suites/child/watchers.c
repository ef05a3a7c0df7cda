#include "suites/child/watchers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/shortage.h"
#include "spec/allowances.h"

enum {
    /* A descriptor is closed only after this many more, so that each `io` gets a fresh number. */
    RETIRED_DESCRIPTORS = 64,
    DIRECTIONS = LC_READABLE | LC_WRITABLE,
};

static int retired[RETIRED_DESCRIPTORS];
static size_t retired_count;

static void retire_descriptor(struct handle *io)
{
    int *slot = &retired[retired_count % RETIRED_DESCRIPTORS];
    if (retired_count++ >= RETIRED_DESCRIPTORS)
        close(*slot);
    *slot = io->fd;
}

void watchers_finish(void)
{
    for (size_t i = 0; i < MIN(retired_count, RETIRED_DESCRIPTORS); i++)
        close(retired[i]);
    retired_count = 0;
}

unsigned do_io(const struct statement *statement, struct object *target)
{
    struct handle *io = object_new(statement)->handle;
    io->on_stopped = retire_descriptor;
    io->fd = require_call(eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC), "open a descriptor");
    handle_start(io);
    return 0;
}

static void fill(int fd)
{
    static const char block[4096];
    while (write(fd, block, sizeof block) > 0)
        continue;
}

unsigned do_watch(const struct statement *statement, struct object *target)
{
    struct object *object = object_new(statement);
    const bool is_pipe = statement->op == OP_WATCH_PIPE;
    object->fd = object_connect(object, is_pipe ? CHANNEL_PIPE : CHANNEL_UNIX);
    if (is_pipe) { /* It is the reading end that is watched. */
        const int reader = object->peer->fd;
        object->peer->fd = object->fd;
        object->fd = reader;
    }
    if (statement->op == OP_WATCH_FULL)
        fill(object->fd);
    object->handle->fd = object->fd;
    handle_start(object->handle);
    return 0;
}

/* For a descriptor that the library may refuse. */
static unsigned try_to_watch(struct object *object, int fd)
{
    object->handle->fd = fd;
    const int error = handle_try_start(object->handle);
    if (error == 0)
        return 0;
    record(EVENT_ANSWERED, &object->handle->id, (uint64_t)-error, GOT_ERROR);
    handle_set_state(object->handle, HANDLE_GONE);
    return GOT_ERROR;
}

unsigned do_watch_file(const struct statement *statement, struct object *target)
{
    struct object *object = object_new(statement);
    object->fd = require_call(WITHOUT_SHORTAGE(memfd_create("file", MFD_CLOEXEC)), "create a file");
    return try_to_watch(object, object->fd);
}

/* Whether the layer is yet to start a watcher of it again, which the library must not refuse. */
static bool awaits_restart(int fd)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older)
        if (object->handle->id.kind == KIND_WATCHER && object->handle->fd == fd &&
            is_active(object->handle) && object->handle->state != HANDLE_ACTIVE)
            return true;
    return false;
}

unsigned do_watch_same(const struct statement *statement, struct object *target)
{
    return target->fd >= 0 && !awaits_restart(target->fd)
               ? try_to_watch(object_new(statement), target->fd)
               : 0;
}

static bool is_watched(int fd)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older)
        if (object->handle->id.kind == KIND_WATCHER && object->handle->fd == fd &&
            !object->is_cleared && !is_ended(object->handle))
            return true;
    return false;
}

unsigned do_watch_reuse(const struct statement *statement, struct object *target)
{
    const int number = target->fd;
    if (number < 0 || is_ended(target->handle))
        return 0;
    object_set_cleared(target, true);
    if (handle_stop(target->handle) != LC_STOPPED)
        host_unsupported("the library does not let go of a descriptor at once");
    if (is_watched(number))
        return 0;
    struct object *object = object_new(statement);
    const int fresh = object_connect(object, CHANNEL_UNIX);
    require_call(WITHOUT_SHORTAGE(dup3(fresh, number, O_CLOEXEC)), "reuse a descriptor");
    close(fresh);
    target->fd = -1;
    object->handle->fd = object->fd = number;
    handle_start(object->handle);
    return 0;
}

/* The library may refuse a second watcher of a descriptor, which only `watch-same` allows for. */
static bool shares_with_active_watcher(const struct handle *watcher)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older)
        if (object->handle != watcher && object->handle->id.kind == KIND_WATCHER &&
            object->handle->fd == watcher->fd && is_active(object->handle))
            return true;
    return false;
}

/* `pause`, `resume` and `want` of a watcher. */
unsigned do_want(const struct statement *statement, struct object *target)
{
    struct handle *watcher = target->handle;
    if (target->is_cleared || is_ended(watcher) ||
        (is_active(watcher) ? statement->op == OP_RESUME : shares_with_active_watcher(watcher)))
        return 0;
    if (is_active(watcher))
        handle_stop(watcher);
    if (statement->op != OP_PAUSE)
        handle_watch(watcher, watcher->fd,
                     (statement->op == OP_WANT ? statement->number : watcher->argument) &
                         DIRECTIONS);
    return 0;
}

/* ---- Callbacks ---- */

unsigned readiness_of(const struct handle *watcher)
{
    const int wanted = (watcher->argument & LC_READABLE ? POLLIN : 0) |
                       (watcher->argument & LC_WRITABLE ? POLLOUT : 0);
    struct pollfd entry = {.fd = watcher->fd, .events = (short)wanted};
    /* The simulated clock calls this with its lock held, and has its own `poll`. */
    while (syscall(SYS_ppoll, &entry, 1, &(struct timespec){0}, NULL, 0) < 0 && errno == EINTR)
        continue;
    return (entry.revents & POLLIN ? LC_READABLE : 0U) |
           (entry.revents & POLLOUT ? LC_WRITABLE : 0U) |
           (entry.revents & POLLHUP ? LC_HANGUP : 0U) |
           (entry.revents & (POLLERR | POLLNVAL) ? LC_ERROR : 0U);
}

static unsigned read_one_byte(struct object *object)
{
    char byte;
    const ssize_t count = read(object->fd, &byte, 1);
    object->handle->value = count > 0;
    if (count > 0)
        return GOT_DATA;
    if (count < 0 && errno == EAGAIN)
        return 0;
    object_set_cleared(object, true);
    handle_stop_quietly(object->handle);
    return GOT_END;
}

bool watchers_inspect(struct handle *watcher, unsigned *outcome)
{
    static const struct handle *last_spurious;
    static unsigned spurious_calls;
    watcher->value = 0;
    if (!is_active(watcher))
        return true;
    const unsigned ready = readiness_of(watcher);
    if ((*outcome & ~ready & LC_ERROR) && host_has_injected())
        host_require_of_loop(-EIO, "io_start");
    if (ready == 0) {
        record(EVENT_SPURIOUS, &watcher->id, 0, 0);
        spurious_calls = watcher == last_spurious ? spurious_calls + 1 : 1;
        last_spurious = watcher;
        if (spurious_calls == SPURIOUS_CALLS)
            recorder_cut();
        return false;
    }
    last_spurious = NULL;
    if (*outcome & LC_ERROR)
        *outcome |= GOT_ERROR;
    else if (ready & DIRECTIONS & ~*outcome && !(ready & LC_HANGUP))
        *outcome |= GOT_ONE_DIRECTION;
    struct object *object = object_of(watcher);
    if (object != NULL && object->peer != NULL && (watcher->argument & LC_READABLE))
        *outcome |= read_one_byte(object);
    return true;
}

/*
 * io_uring through liburing, used as a loop: each handle is a request, and each turn submits what
 * is queued and passes on the completions. A poll fires once, and a cancel is itself a request.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "ring.h"

enum {
    QUEUE_ENTRIES = 4096
};

/* Only 2.4 and later can tell their version, but each is named like liburing.so.2.3. */
static const char *version(void)
{
#ifdef LIBRARY_VERSION
    return LIBRARY_VERSION;
#else
    static char path[PATH_MAX];
    Dl_info library;
    if (dladdr((void *)io_uring_submit, &library) == 0 || !realpath(library.dli_fname, path))
        return "unknown";
    const char *suffix = strstr(strrchr(path, '/'), ".so.2.");
    return suffix != NULL ? suffix + strlen(".so.") : "unknown";
#endif
}

/* The flags are those that io_uring_setup(2) offers a ring of one thread, from Linux 6.1 on. */
static int create(void **result, unsigned flags)
{
    struct ring_loop *loop = calloc(1, sizeof *loop);
    if (loop == NULL)
        return -ENOMEM;
    int error = io_uring_queue_init(QUEUE_ENTRIES, &loop->ring,
                                    IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (error != 0)
        free(loop);
    else
        *result = loop;
    return error;
}

static void destroy(void *data)
{
    struct ring_loop *loop = data;
    io_uring_queue_exit(&loop->ring);
    free(loop->buffer_ring);
    free(loop->buffers);
    free(loop);
}

/* Completions that arrive while the callbacks run wait for the next turn. */
static int turn(void *data, bool block)
{
    struct ring_loop *loop = data;
    struct io_uring *ring = &loop->ring;
    int result = block ? io_uring_submit_and_wait(ring, 1) : io_uring_submit_and_get_events(ring);
    if (result < 0 && result != -EINTR && result != -EBUSY)
        return result;

    struct io_uring_cqe *entry;
    for (unsigned left = io_uring_cq_ready(ring); left > 0; left--) {
        if (io_uring_peek_cqe(ring, &entry) != 0)
            break;
        struct operation *operation = io_uring_cqe_get_data(entry);
        const int outcome = entry->res;
        const unsigned flags = entry->flags;
        io_uring_cqe_seen(ring, entry);
        if (operation != NULL)
            operation->complete(loop, operation, outcome, flags);
    }
    return 1;
}

struct io_uring_sqe *ring_entry(struct ring_loop *loop, struct operation *operation)
{
    if (io_uring_sq_space_left(&loop->ring) == 0)
        io_uring_submit(&loop->ring);
    struct io_uring_sqe *entry = io_uring_get_sqe(&loop->ring);
    if (entry != NULL)
        io_uring_sqe_set_data(entry, operation);
    return entry;
}

int ring_cancel(struct ring_loop *loop, struct operation *operation)
{
    struct io_uring_sqe *entry = ring_entry(loop, NULL);
    if (entry == NULL)
        return -EBUSY;
    io_uring_prep_cancel(entry, operation, 0);
    io_uring_sqe_set_flags(entry, IOSQE_CQE_SKIP_SUCCESS);
    return 0;
}

static int cancel(void *loop, void *handle)
{
    int error = ring_cancel(loop, handle);
    return error != 0 ? error : LC_LATER;
}

static void on_completion(struct ring_loop *loop, struct operation *handle, int result,
                          unsigned flags)
{
    lc_notify(handle, result == -ECANCELED ? LC_CANCELLED : 0);
}

static void on_poll(struct ring_loop *loop, struct operation *io, int got, unsigned flags)
{
    if (got < 0)
        lc_notify(io, got == -ECANCELED ? LC_CANCELLED : LC_ERROR);
    else
        lc_notify(io, (got & POLLIN ? LC_READABLE : 0U) | (got & POLLOUT ? LC_WRITABLE : 0U) |
                          (got & POLLHUP ? LC_HANGUP : 0U) | (got & POLLERR ? LC_ERROR : 0U));
}

/* A multishot poll would be edge-triggered. */
static int io_start(void *loop, void *handle, int fd, unsigned events)
{
    struct operation *io = handle;
    struct io_uring_sqe *entry = ring_entry(loop, io);
    if (entry == NULL)
        return -EBUSY;
    io->complete = on_poll;
    io_uring_prep_poll_add(
        entry, fd, (events & LC_READABLE ? POLLIN : 0U) | (events & LC_WRITABLE ? POLLOUT : 0U));
    return 0;
}

static int immediate_start(void *loop, void *handle)
{
    struct operation *immediate = handle;
    struct io_uring_sqe *entry = ring_entry(loop, immediate);
    if (entry == NULL)
        return -EBUSY;
    immediate->complete = on_completion;
    io_uring_prep_nop(entry);
    return 0;
}

static const char *backend(void)
{
    return "io_uring";
}

/* The kernel has no use for a request's memory after its completion. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

static const lc_note notes[] = {
    {"unmapped", "wake-up passing"},
    {"options", "IORING_SETUP_SINGLE_ISSUER and IORING_SETUP_DEFER_TASKRUN; one submit each turn"},
    {"timer", "io_uring_prep_timeout with IORING_TIMEOUT_ABS"},
    {"restart", "io_uring_prep_timeout_update"},
    {"turn", "io_uring_submit_and_get_events"},
    {"io", "io_uring_prep_poll_add, once for each event"},
    {"immediate", "io_uring_prep_nop"},
    {"stream", "multishot accept, multishot receive from a buffer ring, and io_uring_prep_send"},
    {NULL, NULL},
};

static lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "liburing",
    .version = version,
    .traits = LC_MANY_LOOPS | LC_CHILDREN_ON_MANY_LOOPS | LC_ONE_SHOT_IO,
    .notes = notes,
    .library_symbol = (void (*)(void))io_uring_submit,
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .timer_size = sizeof(struct ring_timer),
    .timer_start = ring_timer_start,
    .timer_cancel = ring_timer_cancel,
    .timer_restart = ring_timer_restart,
    .io_size = sizeof(struct operation),
    .io_start = io_start,
    .io_stop = cancel,
    .immediate = {sizeof(struct operation), immediate_start, NULL},
    .backend = backend,
    .streams = &liburing_streams,
    .release = release,
    .timer_start_largest = ring_timer_start_largest,
};

/* The kernel lists its operations but not their flags. One that has waitid has the older multishot
 * timeout too. */
const lc_adapter *loopcheck_adapter(void)
{
    struct io_uring_probe *probe = io_uring_get_probe();
    if (probe != NULL && io_uring_opcode_supported(probe, RING_OP_WAITID)) {
        table.interval_start = ring_interval_start;
        table.children = &liburing_children;
    }
    io_uring_free_probe(probe);
    return &table;
}

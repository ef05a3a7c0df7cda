#include "ring.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "fork.h"

/* The kernel then raises IORING_SQ_TASKRUN within the very call that makes a descriptor ready, on
 * whichever thread, and does nothing more until it is asked. Otherwise it would interrupt the
 * loop's thread, also in a system call of the user's. These need Linux 6.1. */
#define SETUP (IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG)

enum {
    ENTRIES = 2 /* a cancel and a poll */
};

struct ring {
    bool is_open;
    unsigned generation; /* of the process that opened it */
    uint64_t set;        /* whose poll is outstanding, or 0 */
    uint64_t poll;       /* the number of the last poll, which its completion carries */
    struct io_uring uring;
};

static _Thread_local struct ring this_thread;
static pthread_key_t exit_key;
static int exit_key_error;

/* liburing maps its memory without ThreadSanitizer's knowledge, which would take a new ring at the
 * address of another thread's old one for the same. So it is told that the one ended before the
 * other began. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
static char address_space;
#define WITH_TSAN(call) call
#else
#define WITH_TSAN(call) (void)0
#endif

static void close_ring(void *data)
{
    struct ring *ring = data;
    WITH_TSAN(__tsan_release(&address_space));
    /* A ring from before a fork is the parent's, and is not mapped here. */
    if (ring->is_open && ring->generation == pl_generation)
        io_uring_queue_exit(&ring->uring);
    *ring = (struct ring){0};
}

static void create_exit_key(void)
{
    exit_key_error = pthread_key_create(&exit_key, close_ring);
}

static int close_at_thread_exit(struct ring *ring)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    return exit_key_error != 0 ? -exit_key_error : -pthread_setspecific(exit_key, ring);
}

/* The thread refers to its ring by a registered index, so that no descriptor outlives the loop. */
static int detach_from_descriptor(struct io_uring *uring)
{
    int error = io_uring_ring_dontfork(uring);
    if (error == 0)
        error = io_uring_register_ring_fd(uring);
    if (error < 0)
        return error;
    close(uring->ring_fd);
    uring->ring_fd = -1;
    return 0;
}

int pl_ring_open(void)
{
    struct ring *ring = &this_thread;
    if (ring->is_open && ring->generation == pl_generation)
        return 0;
    *ring = (struct ring){.generation = pl_generation};
    int error = close_at_thread_exit(ring);
    if (error == 0)
        error = io_uring_queue_init(ENTRIES, &ring->uring, SETUP);
    WITH_TSAN(__tsan_acquire(&address_space));
    if (error != 0)
        return error == -EINVAL ? -ENOSYS : error; /* the flags are unknown */
    ring->is_open = true;
    /* A seccomp filter may allow one of the system calls and refuse another. */
    error = io_uring_get_events(&ring->uring);
    if (error == 0)
        error = detach_from_descriptor(&ring->uring);
    if (error != 0)
        close_ring(ring);
    return error;
}

bool pl_ring_is_quiet(uint64_t set)
{
    const struct ring *ring = &this_thread;
    return ring->set == set &&
           (IO_URING_READ_ONCE(*ring->uring.sq.kflags) & IORING_SQ_TASKRUN) == 0 &&
           io_uring_cq_ready(&ring->uring) == 0;
}

static void take_completions(struct ring *ring)
{
    for (struct io_uring_cqe *completion; io_uring_cq_ready(&ring->uring) > 0 &&
                                          io_uring_peek_cqe(&ring->uring, &completion) == 0;) {
        if (completion->user_data == ring->poll)
            ring->set = 0;
        io_uring_cqe_seen(&ring->uring, completion);
    }
}

/* Submits what is queued, and takes what has completed. Returns false if that fails. */
static bool enter(struct ring *ring)
{
    const int result = io_uring_submit_and_get_events(&ring->uring);
    take_completions(ring);
    return result >= 0 && io_uring_sq_ready(&ring->uring) == 0;
}

static void queue_cancel(struct ring *ring)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring->uring);
    io_uring_prep_poll_remove(entry, ring->poll);
    io_uring_sqe_set_data64(entry, 0);
    ring->set = 0;
}

static void queue_poll(struct ring *ring, uint64_t set, int epoll_fd)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring->uring);
    io_uring_prep_poll_add(entry, epoll_fd, POLLIN);
    io_uring_sqe_set_data64(entry, ++ring->poll);
    ring->set = set;
}

void pl_ring_arm(uint64_t set, int epoll_fd)
{
    struct ring *ring = &this_thread;
    if (pl_ring_open() != 0)
        return;
    /* An earlier poll may have fired, and a failed submission leaves its entries queued. */
    if ((ring->set != 0 || io_uring_sq_ready(&ring->uring) > 0) && !enter(ring))
        return;
    /* The kernel keeps a poll if it looks again and finds nothing. */
    if (ring->set == set)
        return;
    if (ring->set != 0)
        queue_cancel(ring);
    queue_poll(ring, set, epoll_fd);
    if (!enter(ring))
        ring->set = 0;
}

void pl_ring_forget(uint64_t set)
{
    struct ring *ring = &this_thread;
    if (ring->set != set || ring->generation != pl_generation)
        return;
    queue_cancel(ring);
    enter(ring);
}

#include "faults.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

/* Shared with forked children, from the first fail_call on. */
static struct plan {
    const char *_Atomic only, *_Atomic failed;
    atomic_long countdown;
    atomic_int error, chosen_error;
} * _Atomic plan;

static atomic_long allocation_count, poll_count;
static const char *names[64];
static size_t name_count;

void fail_call(const char *name, long nth)
{
    if (plan == NULL)
        plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    plan->only = name;
    plan->failed = NULL;
    plan->chosen_error = 0;
    plan->countdown = nth;
}

void fail_next_call_with(const char *name, int error)
{
    fail_call(name, 1);
    plan->chosen_error = error;
}

const char *stop_failing(void)
{
    plan->countdown = 0;
    return plan->failed;
}

int injected_error(void)
{
    return -plan->error;
}

const char *fallible_call(size_t index)
{
    return names[index];
}

long allocations(void)
{
    return allocation_count;
}

long polls(void)
{
    return poll_count;
}

/* Relaxed, or ThreadSanitizer would take every wrapped call for a barrier. */
static long add(atomic_long *counter, long amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static bool must_fail(const char *name, int error)
{
    add(&allocation_count, strstr(name, "alloc") != NULL);
    add(&poll_count, strcmp(name, "epoll_wait") == 0 || strstr(name, "io_uring") != NULL);
    struct plan *now = atomic_load_explicit(&plan, memory_order_relaxed);
    if (now == NULL || add(&now->countdown, 0) <= 0 ||
        (now->only != NULL && strcmp(name, now->only) != 0) || add(&now->countdown, -1) != 1)
        return false;
    now->failed = name;
    now->error = now->chosen_error != 0 ? now->chosen_error : error;
    errno = now->error;
    return true;
}

static int cannot_fail(int result)
{
    plan->failed = "";
    return result;
}

/* impl.mk reads the names from the lines that begin with this macro. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAP(name, type, failure, error, parameters, ...)                                          \
    __attribute__((constructor)) static void list_##name(void)                                     \
    {                                                                                              \
        names[name_count++] = #name;                                                               \
    }                                                                                              \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return must_fail(#name, error) ? (failure) : __real_##name(__VA_ARGS__);                   \
    }

WRAP(malloc, void *, NULL, ENOMEM, (size_t a), a)
WRAP(calloc, void *, NULL, ENOMEM, (size_t a, size_t b), a, b)
WRAP(realloc, void *, NULL, ENOMEM, (void *a, size_t b), a, b)
WRAP(reallocarray, void *, NULL, ENOMEM, (void *a, size_t b, size_t c), a, b, c)
WRAP(aligned_alloc, void *, NULL, ENOMEM, (size_t a, size_t b), a, b)
WRAP(timerfd_create, int, -1, EMFILE, (int a, int b), a, b)
WRAP(timerfd_settime, int, -1, EINVAL, (int a, int b, void *c, void *d), a, b, c, d)
WRAP(epoll_create1, int, -1, EMFILE, (int a), a)
WRAP(epoll_wait, int, -1, EINVAL, (int a, void *b, int c, int d), a, b, c, d)
WRAP(eventfd, int, -1, EMFILE, (unsigned a, int b), a, b)
WRAP(eventfd_read, int, -1, EIO, (int a, void *b), a, b)
WRAP(pthread_create, int, EAGAIN, EAGAIN, (void *a, void *b, void *(*c)(void *), void *d), a, b, c,
     d)
/* A removal cannot fail. A close or a wait that fails has had its effect all the same. */
WRAP(epoll_ctl, int, b == EPOLL_CTL_DEL ? cannot_fail(__real_epoll_ctl(a, b, c, d)) : -1, ENOSPC,
     (int a, int b, int c, void *d), a, b, c, d)
WRAP(close, int, (__real_close(a), errno = EIO, -1), EIO, (int a), a)
WRAP(fcntl, int, -1, EBADF, (int a, int b, long c), a, b, c)
WRAP(mmap, void *, MAP_FAILED, ENOMEM, (void *a, size_t b, int c, int d, int e, off_t f), a, b, c,
     d, e, f)
WRAP(mprotect, int, -1, ENOMEM, (void *a, size_t b, int c), a, b, c)
WRAP(socket, int, -1, EMFILE, (int a, int b, int c), a, b, c)
WRAP(socketpair, int, -1, EMFILE, (int a, int b, int c, int *d), a, b, c, d)
WRAP(setsockopt, int, -1, ENOBUFS, (int a, int b, int c, void *d, socklen_t e), a, b, c, d, e)
WRAP(getsockopt, int, -1, ENOBUFS, (int a, int b, int c, void *d, void *e), a, b, c, d, e)
WRAP(getsockname, int, -1, ENOBUFS, (int a, void *b, void *c), a, b, c)
WRAP(ioctl, int, -1, EBADF, (int a, unsigned long b, void *c), a, b, c)
WRAP(bind, int, -1, EADDRINUSE, (int a, void *b, socklen_t c), a, b, c)
WRAP(listen, int, -1, EADDRINUSE, (int a, int b), a, b)
WRAP(connect, int, -1, ENETUNREACH, (int a, void *b, socklen_t c), a, b, c)
WRAP(accept4, int, -1, EMFILE, (int a, void *b, void *c, int d), a, b, c, d)
WRAP(send, ssize_t, -1, ENOBUFS, (int a, void *b, size_t c, int d), a, b, c, d)
WRAP(recv, ssize_t, -1, ENOMEM, (int a, void *b, size_t c, int d), a, b, c, d)
WRAP(shutdown, int, -1, ENOTCONN, (int a, int b), a, b)
WRAP(getaddrinfo, int, EAI_MEMORY, ENOMEM, (void *a, void *b, void *c, void *d), a, b, c, d)
WRAP(sigaction, int, -1, EINVAL, (int a, void *b, void *c), a, b, c)
WRAP(open, int, -1, EMFILE, (const char *a, int b, mode_t c), a, b, c)
WRAP(read, ssize_t, -1, EIO, (int a, void *b, size_t c), a, b, c)
WRAP(pread, ssize_t, -1, EIO, (int a, void *b, size_t c, off_t d), a, b, c, d)
WRAP(preadv2, ssize_t, -1, EIO, (int a, void *b, int c, off_t d, int e), a, b, c, d, e)
WRAP(poll, int, -1, ENOMEM, (void *a, unsigned long b, int c), a, b, c)
WRAP(fstat, int, -1, EIO, (int a, void *b), a, b)
WRAP(pwritev2, ssize_t, -1, ENOSPC, (int a, void *b, int c, off_t d, int e), a, b, c, d, e)
WRAP(sendmsg, ssize_t, -1, ENOBUFS, (int a, void *b, int c), a, b, c)
WRAP(pipe2, int, -1, EMFILE, (int *a, int b), a, b)
WRAP(posix_spawnp, int, EAGAIN, EAGAIN, (void *a, void *b, void *c, void *d, void *e, void *f), a,
     b, c, d, e, f)
WRAP(stat, int, -1, EIO, (const char *a, void *b), a, b)
WRAP(opendir, void *, NULL, EMFILE, (const char *a), a)
WRAP(fork, pid_t, -1, EAGAIN, (void), )
WRAP(syscall, long, -1, EMFILE, (long a, long b, long c, long d, long e, long f, long g), a, b, c,
     d, e, f, g)
WRAP(waitpid, pid_t, (__real_waitpid(a, b, c), errno = ECHILD, -1), ECHILD,
     (pid_t a, int *b, int c), a, b, c)
#ifdef HAS_RING
WRAP(io_uring_queue_init, int, -ENOMEM, ENOMEM, (unsigned a, void *b, unsigned c), a, b, c)
WRAP(io_uring_get_events, int, -EAGAIN, EAGAIN, (void *a), a)
WRAP(io_uring_register_ring_fd, int, -ENOMEM, ENOMEM, (void *a), a)
WRAP(io_uring_submit_and_get_events, int, -EAGAIN, EAGAIN, (void *a), a)
#endif
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

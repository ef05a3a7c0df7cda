/* Calls that take a resource. A failure of each can be injected, and a real one is recorded. */
#include "adapters/harness/child/libc/replace.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"

#define LIKE_OPEN (MAY_FAIL(EMFILE) | MAY_FAIL(ENOMEM))

static int note_if_short(const char *call, int result)
{
    const int error = errno;
    if (result < 0 && (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOSPC))
        host_note_shortage(-error, call);
    errno = error;
    return result;
}

#define TAKE(name, kinds, ...)                                                                     \
    (injection_fails(#name, kinds) ? -1 : note_if_short(#name, REAL(name)(__VA_ARGS__)))

REPLACEMENT int epoll_create(int size)
{
    return TAKE(epoll_create, LIKE_OPEN, size);
}

REPLACEMENT int epoll_create1(int flags)
{
    return TAKE(epoll_create1, LIKE_OPEN, flags);
}

REPLACEMENT int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    const unsigned kinds = operation == EPOLL_CTL_ADD ? MAY_FAIL(ENOMEM) | MAY_FAIL(ENOSPC) : 0;
    return TAKE(epoll_ctl, kinds, epoll, operation, fd, event);
}

REPLACEMENT int eventfd(unsigned count, int flags)
{
    return TAKE(eventfd, LIKE_OPEN, count, flags);
}

REPLACEMENT int signalfd(int fd, const sigset_t *mask, int flags)
{
    return TAKE(signalfd, fd < 0 ? LIKE_OPEN : 0, fd, mask, flags);
}

/* A sanitizer tests an address by writing it to a pipe, and reports an error if it gets no pipe. */
static bool is_in_sanitizer(const void *code)
{
    Dl_info library;
    return dladdr(code, &library) != 0 && strstr(library.dli_fname, "san.so") != NULL;
}

REPLACEMENT int pipe(int fds[2])
{
    const unsigned kinds = is_in_sanitizer(__builtin_return_address(0)) ? 0 : MAY_FAIL(EMFILE);
    return TAKE(pipe, kinds, fds);
}

REPLACEMENT int pipe2(int fds[2], int flags)
{
    return TAKE(pipe2, MAY_FAIL(EMFILE), fds, flags);
}

REPLACEMENT int socketpair(int domain, int type, int protocol, int fds[2])
{
    return TAKE(socketpair, MAY_FAIL(EMFILE), domain, type, protocol, fds);
}

REPLACEMENT int timerfd_create(clockid_t clock, int flags)
{
    if (!simulation_is_on)
        return TAKE(timerfd_create, LIKE_OPEN, clock, flags);
    if (injection_fails("timerfd_create", LIKE_OPEN))
        return -1;
    return note_if_short("timerfd_create", timerfd_simulated_create(clock, flags));
}

REPLACEMENT int pthread_create(pthread_t *restrict thread,
                               const pthread_attr_t *restrict attributes, void *(*body)(void *),
                               void *restrict argument)
{
    const int error = REAL(pthread_create)(thread, attributes, body, argument);
    if (error == EAGAIN)
        host_note_shortage(-error, "pthread_create");
    return error;
}

/* Calls that take a resource. A failure of each can be injected, and a real one is recorded. */
#include "adapters/harness/child/libc/replace.h"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/libc/transfers.h"
#include "adapters/harness/child/shortage.h"

#define LIKE_OPEN MAY_FAIL(ENOMEM)
#define LIKE_FORK (MAY_FAIL(ENOMEM) | MAY_FAIL(EAGAIN))

static int note_if_short(const char *call, int result)
{
    const int error = errno;
    if (result < 0 && (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOSPC))
        host_note_shortage(-error, call);
    if (result < 0 && error == EMFILE)
        injection_note_no_descriptor(call);
    errno = error;
    return result;
}

#define TAKE(name, kinds, ...)                                                                     \
    (injection_fails(#name, kinds)                                                                 \
         ? -1                                                                                      \
         : note_if_short(#name, calls_in_library() ? REAL(name)(__VA_ARGS__)                       \
                                                   : WITHOUT_SHORTAGE(REAL(name)(__VA_ARGS__))))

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
    if (operation != EPOLL_CTL_DEL && event != NULL && (event->events & EPOLLET))
        transfers_note_edge_triggered(fd);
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
    if (is_in_sanitizer(__builtin_return_address(0)))
        return WITHOUT_SHORTAGE(REAL(pipe)(fds));
    return TAKE(pipe, 0, fds);
}

REPLACEMENT int pipe2(int fds[2], int flags)
{
    return TAKE(pipe2, 0, fds, flags);
}

REPLACEMENT int socketpair(int domain, int type, int protocol, int fds[2])
{
    return TAKE(socketpair, 0, domain, type, protocol, fds);
}

REPLACEMENT int socket(int domain, int type, int protocol)
{
    return TAKE(socket, LIKE_OPEN, domain, type, protocol);
}

REPLACEMENT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *restrict length, int flags)
{
    if (injection_fails("accept", MAY_FAIL(ENOMEM) | MAY_FAIL(EINTR) | NEVER_PERSISTS))
        return -1;
    if (!calls_in_library())
        return WITHOUT_SHORTAGE(REAL(accept4)(fd, address, length, flags));
    return note_if_short("accept", REAL(accept4)(fd, address, length, flags));
}

REPLACEMENT int accept(int fd, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    return accept4(fd, address, length, 0);
}

REPLACEMENT int timerfd_create(clockid_t clock, int flags)
{
    if (!simulation_is_on)
        return TAKE(timerfd_create, LIKE_OPEN, clock, flags);
    if (injection_fails("timerfd_create", LIKE_OPEN))
        return -1;
    return note_if_short("timerfd_create", timerfd_simulated_create(clock, flags));
}

/* For a call that starts a thread or a process, and its errno or 0. */
static int note_if_no_task(const char *call, int error)
{
    if (error == EAGAIN || error == ENOMEM)
        host_note_shortage(-error, call);
    return error;
}

REPLACEMENT int pthread_create(pthread_t *restrict thread,
                               const pthread_attr_t *restrict attributes, void *(*body)(void *),
                               void *restrict argument)
{
    return note_if_no_task("pthread_create",
                           REAL(pthread_create)(thread, attributes, body, argument));
}

REPLACEMENT pid_t fork(void)
{
    if (injection_fails("fork", LIKE_FORK))
        return -1;
    const pid_t pid = REAL(fork)();
    return pid >= 0 ? pid : fail_with(note_if_no_task("fork", errno));
}

#define DEFINE_SPAWN(name)                                                                         \
    REPLACEMENT int name(pid_t *restrict pid, const char *restrict program,                        \
                         const posix_spawn_file_actions_t *restrict actions,                       \
                         const posix_spawnattr_t *restrict attributes,                             \
                         char *const arguments[restrict], char *const environment[restrict])       \
    {                                                                                              \
        if (injection_fails(#name, LIKE_FORK))                                                     \
            return errno;                                                                          \
        return note_if_no_task(#name,                                                              \
                               REAL_SINCE(name, "GLIBC_2.15")(pid, program, actions, attributes,   \
                                                              arguments, environment));            \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* Making the library's system calls fail. */
#include <linux/filter.h>  //@ sock_filter
#include <linux/seccomp.h> //@ sock_filter
#include <sys/epoll.h>     //@ epoll_event SYS_epoll_create1
#include <sys/prctl.h>     //@ prctl
#include <sys/resource.h>  //@ setrlimit
#include <sys/syscall.h>   //@ syscall sock_filter

static void leave_descriptors(int count)
{
    const rlim_t limit = dup(STDOUT_FILENO) + 1 + count;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit});
}

// As a container or a sandbox does.
static void forbid_io_uring(unsigned action)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_io_uring_setup, 0, 1),
                                   BPF_STMT(BPF_RET, action), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
}

static bool must_fail(void)
{
    static int calls;
    errno = INJECTED_ERROR;
    return ++calls == FAILING_CALL || (calls > FAILING_CALL && INJECTED_ERROR == ENOSPC);
}

// This takes the place of libc's function. It fails as its man page allows.
int epoll_ctl(int epoll, int op, int fd, struct epoll_event *event)
{
    return op == EPOLL_CTL_ADD && must_fail() ? -1 : syscall(SYS_epoll_ctl, epoll, op, fd, event);
}

// This takes the place of libc's function. It fails as its man page allows.
int epoll_create1(int flags)
{
    return must_fail() ? -1 : syscall(SYS_epoll_create1, flags);
}

// This takes the place of libc's function. It fails as its man page allows.
int epoll_wait(int epoll, struct epoll_event *events, int size, int timeout)
{
    if (timeout != 0 && must_fail())
        return -1;
    return syscall(SYS_epoll_pwait, epoll, events, size, timeout, NULL, 0);
}

#include "adapters/harness/child/simulation/injection.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"

static enum injection chosen;
static atomic_int calls_left;

static void refuse_io_uring(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        host_unsupported("this machine allows no seccomp filter: %s", strerror(errno));
    host_note_injection(-EPERM, "any io_uring_setup");
}

void injection_start(enum injection kind, unsigned number)
{
    chosen = kind;
    calls_left = (int)number;
    if (kind == INJECTION_IO_URING && number == 1)
        refuse_io_uring();
}

bool injection_fails(const char *call, unsigned kinds)
{
    static const int errors[INJECTION_COUNT] = {
        [INJECTION_EINTR] = EINTR,
        [INJECTION_EMFILE] = EMFILE,
        [INJECTION_ENOMEM] = ENOMEM,
        [INJECTION_ENOSPC] = ENOSPC,
    };
    if (!(kinds >> chosen & 1) || !calls_in_library() || calls_left <= 0 || --calls_left != 0)
        return false;
    host_note_injection(-errors[chosen], call);
    errno = errors[chosen];
    return true;
}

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
#include "adapters/harness/child/shortage.h"

static enum injection chosen;
static unsigned chosen_attempt;
static bool chosen_persists;
static atomic_uint calls;

static void filter_io_uring(unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        host_unsupported("this machine allows no seccomp filter: %s", strerror(errno));
}

void injection_refuse_io_uring(void)
{
    filter_io_uring(SECCOMP_RET_ERRNO | EPERM);
}

static void start_shortage(unsigned free_count)
{
    host_intend_shortage();
    shortage_limit_descriptors(free_count);
    host_note_injection("", "the limit on descriptors left %u free", free_count);
}

void injection_start(enum injection kind, unsigned attempt, bool persists)
{
    chosen = kind;
    chosen_persists = persists || kind == INJECTION_ENOSPC;
    chosen_attempt = attempt;
    if (kind == INJECTION_EMFILE)
        start_shortage(attempt - 1);
    if (kind == INJECTION_IO_URING && attempt == 1) {
        injection_refuse_io_uring();
        host_note_injection("io_uring_setup", "any io_uring_setup failed with EPERM");
    }
    if (kind == INJECTION_IO_URING_TRAP && attempt == 1) {
        filter_io_uring(SECCOMP_RET_TRAP);
        host_note_injection("io_uring_setup", "any io_uring_setup raised SIGSYS");
    }
}

void injection_restart(void)
{
    calls = 0;
}

bool injection_is_of(unsigned kinds)
{
    return (kinds >> chosen & 1) != 0;
}

bool injection_fails(const char *call, unsigned kinds)
{
    static const int errors[INJECTION_COUNT] = {
        [INJECTION_EINTR] = EINTR,
        [INJECTION_ENOMEM] = ENOMEM,
        [INJECTION_ENOSPC] = ENOSPC,
        [INJECTION_EAGAIN] = EAGAIN,
    };
    if (!injection_is_of(kinds) || !calls_in_library())
        return false;
    const unsigned number = ++calls;
    const bool persists = chosen_persists && chosen != INJECTION_EINTR && !(kinds & NEVER_PERSISTS);
    if (persists ? number < chosen_attempt : number != chosen_attempt)
        return false;
    if (chosen == INJECTION_SHORT) {
        host_note_injection(call, "%s was cut short", call);
        return true;
    }
    host_note_injection(call, "%s failed with %s", call, strerrorname_np(errors[chosen]));
    errno = errors[chosen];
    return true;
}

void injection_note_no_descriptor(const char *call)
{
    if (chosen == INJECTION_EMFILE)
        host_note_injection(call,
                            "the limit on descriptors left %u free, and %s failed with EMFILE",
                            chosen_attempt - 1, call);
}

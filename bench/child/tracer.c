#include "bench/child/tracer.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"

enum {
    NOT_ATTACHED_YET = -1,
    CALL_STOP = SIGTRAP | 0x80,
};

static struct {
    sem_t allowed;
    atomic_int error;
    _Atomic uint64_t stops; /* one as a call begins, and one as it ends */
} * shared;

static uint64_t stops_at_start;

static noreturn void trace(pid_t traced)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sem_wait(&shared->allowed);
    if (ptrace(PTRACE_SEIZE, traced, 0L, (long)PTRACE_O_TRACESYSGOOD) ||
        ptrace(PTRACE_INTERRUPT, traced, 0L, 0L)) {
        shared->error = errno;
        _exit(0);
    }
    for (int status; waitpid(traced, &status, __WALL) > 0 && WIFSTOPPED(status);) {
        bool is_call = WSTOPSIG(status) == CALL_STOP, is_event = status >> 16 != 0;
        shared->stops += is_call;
        shared->error = 0;
        ptrace(PTRACE_SYSCALL, traced, 0L, is_call || is_event ? 0L : (long)WSTOPSIG(status));
    }
    _exit(0);
}

void tracer_prepare(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || sem_init(&shared->allowed, true, 0) != 0)
        host_fail(-errno, "share memory with the tracer");
    shared->error = NOT_ATTACHED_YET;

    pid_t traced = getpid(), tracer = fork();
    if (tracer < 0)
        host_fail(-errno, "start the tracer");
    if (tracer == 0)
        trace(traced);
    prctl(PR_SET_PTRACER, tracer); /* Yama lets only an ancestor trace unasked */
}

int tracer_start(void)
{
    sem_post(&shared->allowed);
    while (shared->error == NOT_ATTACHED_YET)
        usleep(100);
    stops_at_start = shared->stops;
    return shared->error;
}

double tracer_finish(void)
{
    return (double)(shared->stops - stops_at_start) / 2;
}

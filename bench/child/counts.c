#include "bench/child/counts.h"

#include <errno.h>
#include <math.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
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

/* By which a fork has the loop's process start and stop the profile. valgrind keeps SIGRTMAX. */
#define PROFILE_SIGNAL (SIGRTMAX - 2)

static struct {
    sem_t allowed;
    atomic_int error;
    atomic_bool is_counting;
    _Atomic uint64_t calls[SYSTEM_CALLS], allocations;
    uint64_t allocations_at_start, allocations_at_stop;
} * shared;

static enum sample_kind kind;
static pid_t loop_process;

static void count_call(pid_t traced)
{
    struct __ptrace_syscall_info call;
    if (shared->is_counting && ptrace(PTRACE_GET_SYSCALL_INFO, traced, sizeof call, &call) > 0 &&
        call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr < SYSTEM_CALLS)
        shared->calls[call.entry.nr]++;
}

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
        const bool is_call = WSTOPSIG(status) == CALL_STOP, is_event = status >> 16 != 0;
        if (is_call)
            count_call(traced);
        shared->error = 0;
        ptrace(PTRACE_SYSCALL, traced, 0L, is_call || is_event ? 0L : (long)WSTOPSIG(status));
    }
    _exit(0);
}

static void start_tracer(void)
{
    shared->error = NOT_ATTACHED_YET;
    const pid_t tracer = fork();
    if (tracer < 0)
        host_fail(-errno, "start the tracer");
    if (tracer == 0)
        trace(loop_process);
    prctl(PR_SET_PTRACER, tracer); /* Yama lets only an ancestor trace unasked */
}

void loopbench_profile_start(void)
{
    shared->is_counting = true;
}

void loopbench_profile_stop(void)
{
    shared->is_counting = false;
}

static void toggle_profile(int number)
{
    (shared->is_counting ? loopbench_profile_stop : loopbench_profile_start)();
}

static void set_profiling(bool is_on)
{
    if (getpid() == loop_process)
        toggle_profile(0);
    else
        kill(loop_process, PROFILE_SIGNAL);
    while (shared->is_counting != is_on)
        usleep(100);
}

void counts_prepare(enum sample_kind sample_kind)
{
    kind = sample_kind;
    loop_process = getpid();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || sem_init(&shared->allowed, true, 0) != 0)
        host_fail(-errno, "share memory with the tracer");
    if (kind == SAMPLE_INSTRUCTIONS)
        signal(PROFILE_SIGNAL, toggle_profile);
    else
        start_tracer();
    if (allocations_count_in != NULL)
        allocations_count_in(&shared->allocations);
}

void counts_start(void)
{
    if (kind == SAMPLE_INSTRUCTIONS) {
        set_profiling(true);
        return;
    }
    sem_post(&shared->allowed);
    while (shared->error == NOT_ATTACHED_YET)
        usleep(100);
    shared->allocations_at_start = shared->allocations;
    shared->is_counting = true;
}

void counts_stop(void)
{
    if (kind == SAMPLE_INSTRUCTIONS)
        set_profiling(false);
    shared->is_counting = false;
    shared->allocations_at_stop = shared->allocations;
}

void counts_report(struct sample_reply *reply, uint64_t operations)
{
    if (shared->error != 0)
        host_unsupported("ptrace is refused here: %s", strerror(shared->error));
    reply->operations = operations;
    for (size_t number = 0; number < SYSTEM_CALLS; number++)
        reply->calls[number] = (double)shared->calls[number] / (double)operations;
}

double counts_allocations(void)
{
    return allocations_count_in != NULL
               ? (double)(shared->allocations_at_stop - shared->allocations_at_start)
               : NAN;
}

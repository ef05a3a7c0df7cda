/* A thread that met a breakpoint with SIGTRAP blocked would die, so no mask may have that signal
 * while the scheduler is on. */
#include "adapters/harness/child/libc/replace.h"

#include <signal.h>

#include "adapters/harness/child/scheduler/scheduler.h"

static const sigset_t *without_trap(const sigset_t *set, sigset_t *copy)
{
    if (!scheduler_is_on || set == NULL)
        return set;
    *copy = *set;
    sigdelset(copy, SIGTRAP);
    return copy;
}

REPLACEMENT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    sigset_t copy;
    return REAL(pthread_sigmask)(how, without_trap(set, &copy), old);
}

REPLACEMENT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict old)
{
    const int error = pthread_sigmask(how, set, old);
    return error == 0 ? 0 : fail_with(error);
}

REPLACEMENT int sigaction(int number, const struct sigaction *restrict action,
                          struct sigaction *restrict old)
{
    if (!scheduler_is_on || action == NULL)
        return REAL(sigaction)(number, action, old);
    struct sigaction copy = *action;
    sigdelset(&copy.sa_mask, SIGTRAP);
    return REAL(sigaction)(number, &copy, old);
}

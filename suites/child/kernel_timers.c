#include "suites/child/kernel_timers.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static cpu_set_t noted;

void kernel_timers_note_processor(void)
{
    const int processor = sched_getcpu();
    if (processor >= 0)
        CPU_SET((size_t)processor, &noted);
}

void kernel_timers_let_fire(void)
{
    cpu_set_t usual, one;
    if (sched_getaffinity(0, sizeof usual, &usual) != 0)
        return;
    for (size_t processor = 0; processor < CPU_SETSIZE; processor++) {
        if (!CPU_ISSET(processor, &noted))
            continue;
        CPU_ZERO(&one);
        CPU_SET(processor, &one);
        sched_setaffinity(0, sizeof one, &one);
        /* The child replaces libc's function, which is for the library's sleeps. */
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 1}, NULL);
    }
    sched_setaffinity(0, sizeof usual, &usual);
}

#include "suites/probes/rest.h"

#include <sys/resource.h>

#define ALLOWANCE (IDLE_CPU_MS * LC_MS)

enum {
    TRIES = 4,
    WAITS_IN_A_TRY = 8,
};

static long count_sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void rest_begin(struct rest_meter *meter)
{
    meter->sleeps = count_sleeps();
    meter->began_at = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

bool rest_end(struct rest_meter *meter)
{
    meter->used += clock_read(CLOCK_PROCESS_CPUTIME_ID) - meter->began_at;
    /* A busy machine gives a loop that spins less than the allowance in one wait. So the try goes
     * on until the thread has slept. */
    if (meter->used <= ALLOWANCE)
        return count_sleeps() > meter->sleeps || ++meter->waits == WAITS_IN_A_TRY;
    if (meter->tries++ == 0 || meter->used < meter->least)
        meter->least = meter->used;
    if (meter->tries == TRIES)
        probe_fail(
            "sleeps-when-idle",
            "in the best of %d tries it used %.1f ms of processor time, and had only to wait",
            TRIES, in_ms(meter->least));
    meter->used = meter->waits = 0;
    return false;
}

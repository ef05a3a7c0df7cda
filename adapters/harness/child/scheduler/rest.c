#include "adapters/harness/child/scheduler/rest.h"

#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/child/threads.h"

#define SHORTEST_NAP (20 * LC_US)

static _Thread_local struct rest *current;

static bool has_spun(pid_t thread)
{
    unsigned index = 0;
    while (index < current->thread_count && current->threads[index].id != thread)
        index++;
    if (index == WATCHED_THREAD_LIMIT)
        return false;
    const uint64_t used = thread_processor_time(thread);
    if (index == current->thread_count) {
        current->threads[current->thread_count++].id = thread;
        current->threads[index].time_used = used;
    }
    const bool spins = used >= current->threads[index].time_used + current->spin_time;
    current->has_seen_a_spin |= spins;
    return spins;
}

static bool is_exempt(pid_t thread)
{
    return thread == gettid() || (simulation_is_on && simulation_is_waiting(thread)) ||
           has_spun(thread);
}

/* The threads are read one after another, so a second look must confirm the first. One that spins
 * may do so through waits that end at once. */
bool rest_is_reached(struct rest *rest)
{
    current = rest;
    const uint64_t waits = simulation_state_of_waits();
    const uint64_t signature = threads_sleep_signature(is_exempt);
    return signature != 0 && signature == threads_sleep_signature(is_exempt) &&
           (rest->has_seen_a_spin || (waits != 0 && waits == simulation_state_of_waits()));
}

void rest_await(struct rest *rest)
{
    while (!__libc_single_threaded && !rest_is_reached(rest))
        rest_nap(0);
}

/* The child replaces libc's function, which is for the library's sleeps. */
void rest_nap(uint64_t duration)
{
    const struct timespec time = timespec_from_ns(duration + SHORTEST_NAP);
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, NULL);
}

#include "adapters/harness/child/simulation/calibrate.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/simulation/internal.h"
#include "adapters/harness/child/threads.h"

#define DELAY (10 * LC_SECOND)
/* These are real times. Under a wrapper the simulation itself rests before each jump. */
#define LOOK_EVERY (15 * LC_MS)
#define LOOK_EVERY_UNDER_A_WRAPPER (500 * LC_MS)

static uint64_t give_up_at;

static bool is_this_thread(pid_t thread)
{
    return thread == gettid();
}

/* A thread that waits in the simulation wakes often. So if all threads sleep on, the loop is
 * waiting somewhere else. */
static void *watch_for_real_sleep(void *unused)
{
    for (uint64_t signature = 0, before = 0;
         signature == 0 || signature != before || !calls_loop_is_waiting();) {
        struct timespec time =
            timespec_from_ns(host_is_wrapped() ? LOOK_EVERY_UNDER_A_WRAPPER : LOOK_EVERY);
        syscall(SYS_ppoll, NULL, 0, &time, NULL, 0);
        before = signature;
        signature = threads_sleep_signature(is_this_thread);
    }
    host_unsupported("it sleeps in a call that is not one of libc's waits");
}

static void on_stuck(void)
{
    host_unsupported("its timers do not go through libc");
}

static void on_sleep(uint64_t duration, uint64_t timeout)
{
    if (simulation_now() > give_up_at)
        host_unsupported("it does not read the time through libc");
}

static void on_timer(struct handle *timer, unsigned events)
{
    host_complete();
}

void simulation_calibrate(const lc_adapter *adapter)
{
    const uint64_t delay = MAX(DELAY, adapter->min_delay);
    give_up_at = simulation_now() + 20 * delay;
    simulation_set_hooks(&(struct simulation_hooks){
        .on_sleep = on_sleep, .on_stuck = on_stuck, .next_deadline = loops_next_deadline});
    struct loop *loop = loop_open(adapter, 0, LC_NEEDS_PRECISION);
    handle_start_timer(handle_new(loop, KIND_TIMEOUT, on_timer, NULL), delay);

    pthread_t thread;
    host_require(-pthread_create(&thread, NULL, watch_for_real_sleep, NULL), "start a thread");
    loop_run(loop);
}

#include "suites/child/watchdog.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/threads.h"
#include "adapters/harness/common/clock.h"
#include "suites/child/senders.h"
#include "suites/child/watchers.h"

enum {
    LOOK_EVERY_US = 250000,
    LOOKS_BEFORE_ENDING = 4,
    LOOKS_UNDER_A_WRAPPER = 40, /* as long as the time limit is without one */
};

static uint64_t time_limit_at;
static atomic_bool is_exiting;

static const struct handle *find_ready_watcher(void)
{
    for (const struct loop *loop = loops_newest(); loop != NULL; loop = loop->older) {
        const bool is_running = loop->place != LOOP_OUTSIDE && loop->place != LOOP_DESTROYED;
        for (const struct handle *io = loop->newest; is_running && io != NULL; io = io->older)
            if (io->id.kind == KIND_WATCHER && io->role == ROLE_CASE && is_active(io) &&
                readiness_of(io) != 0)
                return io;
    }
    return NULL;
}

bool watchdog_note_ready_watcher(void)
{
    const struct handle *watcher = find_ready_watcher();
    if (watcher != NULL)
        record(EVENT_SEEN, &watcher->id, SEEN_READY, readiness_of(watcher));
    return watcher != NULL;
}

static bool is_this_thread(pid_t thread)
{
    return thread == gettid();
}

/* Under valgrind or a debugger, a thread that could run may still be blocked, but only while some
 * other thread runs. */
static bool has_slept_since_last_look(void)
{
    static uint64_t signature;
    if (!host_is_wrapped())
        return thread_is_asleep(getpid());
    const uint64_t before = signature;
    signature = threads_sleep_signature(is_this_thread);
    return signature != 0 && signature == before;
}

/* It reads the loop's state without a lock, but only once no callback has run for a whole look. */
static void *watch_for_hang(void *unused)
{
    uint64_t callbacks = UINT64_MAX;
    for (unsigned stuck_looks = 0, idle_looks = 0;
         stuck_looks < LOOKS_BEFORE_ENDING && idle_looks < LOOKS_UNDER_A_WRAPPER;) {
        usleep(LOOK_EVERY_US);
        const bool is_silent = callbacks == calls_callback_count();
        callbacks = calls_callback_count();
        const bool ignores_input =
            is_silent && calls_loop_is_waiting() && find_ready_watcher() != NULL;
        const bool is_asleep =
            (ignores_input || is_exiting || host_is_wrapped()) && has_slept_since_last_look();
        stuck_looks = is_asleep && (ignores_input || is_exiting) ? stuck_looks + 1 : 0;
        const bool awaits_nothing = is_asleep && loops_next_deadline(clock_now()) > time_limit_at;
        idle_looks = awaits_nothing ? idle_looks + 1 : 0;
    }
    if (!is_exiting)
        watchdog_note_ready_watcher();
    host_stuck("would never have ended");
}

/* LeakSanitizer asks this. A case that calls exit() has not freed what it was using. */
__attribute__((visibility("default"))) int skips_leak_check(void) __asm__("__lsan_is_turned_off");

int skips_leak_check(void)
{
    return is_exiting;
}

void watchdog_exit(void)
{
    record(EVENT_QUIT, NULL, 0, 0);
    observations->current = (struct call){0};
    host_expect_exit();
    is_exiting = true;
    exit(0);
}

void watchdog_start(uint64_t time_limit)
{
    time_limit_at = clock_now() + time_limit;
    pthread_detach(host_start_thread(watch_for_hang, NULL));
}

#include "suites/child/watchdog.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/threads.h"
#include "suites/child/probe.h"

#define LOOK_EVERY (250 * LC_MS)

enum {
    LOOKS_BEFORE_ENDING = 4,
    LOOKS_UNDER_A_WRAPPER = 40, /* as long as the time limit is without one */
};

static const struct loop *watched;
static struct probe_report *destination;

static uint64_t time_limit_at;
static atomic_bool is_exiting;

static const char *readiness_phrase(unsigned events)
{
    if (events & LC_ERROR)
        return "has failed";
    if (events & LC_HANGUP)
        return "has hung up";
    return events & LC_READABLE ? "is readable" : "is writable";
}

bool watchdog_explain(const struct loop *loop, struct probe_report *report)
{
    report->hang_rule[0] = report->hang_cause[0] = '\0';
    if (loop->in_run && loop->referenced == 0) {
        snprintf(report->hang_rule, sizeof report->hang_rule, "ends-when-idle");
        snprintf(report->hang_cause, sizeof report->hang_cause, "nothing referenced was left");
        return false;
    }
    for (const struct handle *io = loop->newest; io != NULL; io = io->older) {
        const unsigned events = io->kind == CAP_IO && io->active ? readiness_of(io) : 0;
        if (events == 0)
            continue;
        snprintf(report->hang_rule, sizeof report->hang_rule, "io-readiness");
        snprintf(report->hang_cause, sizeof report->hang_cause,
                 "descriptor %d %s, but the loop does not call its watcher", io->fd,
                 readiness_phrase(events));
        return true;
    }
    return false;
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
        sleep_for(LOOK_EVERY);
        const bool is_silent = callbacks == calls_callback_count();
        const bool is_idle = watched->in_run && watched->referenced == 0;
        callbacks = calls_callback_count();
        destination->hang_rule[0] = destination->hang_cause[0] = '\0';
        const bool ignores_input = (is_idle || (is_silent && calls_loop_is_waiting())) &&
                                   watchdog_explain(watched, destination);
        const bool is_asleep =
            (ignores_input || is_exiting || host_is_wrapped()) && has_slept_since_last_look();
        stuck_looks = is_asleep && (ignores_input || is_exiting) ? stuck_looks + 1 : 0;
        const bool awaits_nothing = is_asleep && loops_next_deadline(clock_now()) > time_limit_at;
        idle_looks = awaits_nothing ? idle_looks + 1 : 0;
    }
    host_stuck(is_exiting ? "exit() blocked, and the process would never have ended"
                          : "would never have ended");
}

/* LeakSanitizer asks this. A case that calls exit() has not freed what it was using. */
__attribute__((visibility("default"))) int skips_leak_check(void) __asm__("__lsan_is_turned_off");

int skips_leak_check(void)
{
    return is_exiting;
}

void watchdog_expect_exit(void)
{
    host_expect_exit();
    is_exiting = true;
}

void watchdog_start(const struct loop *loop, struct request *request)
{
    watched = loop;
    destination = &request->report;
    time_limit_at = clock_now() + request->time_limit;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_detach(start_thread(watch_for_hang, NULL));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

#include "suites/child/invariants.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/crash.h"
#include "adapters/harness/child/guard.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/shortage.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"
#include "suites/child/children.h"
#include "suites/child/kernel_timers.h"
#include "suites/child/senders.h"
#include "suites/child/streams.h"
#include "suites/child/watchdog.h"
#include "suites/child/watchers.h"

enum {
    /* Several times in the shortest chain that counts as starving. */
    CALLBACKS_BETWEEN_LOOKS = STARVING_LINKS / 4,
    DESCRIPTOR_RANGE = 512,
};

static capabilities needs;

/* ---- Callbacks ---- */

static bool inspect(struct handle *input, unsigned *outcome, const void *bytes)
{
    if (input->id.kind == KIND_STREAM)
        streams_inspect(input, outcome, bytes);
    return input->id.kind != KIND_WATCHER || watchers_inspect(input, outcome);
}

static bool has_overdue_timer(const struct loop *loop)
{
    const uint64_t long_ago = clock_now() - COARSE_CLOCK_MS * LC_MS;
    /* The oldest timers come first, and looking at all could take longer than the case. */
    const struct handle *timer = TAILQ_FIRST(&loop->timers);
    for (int count = 0; timer != NULL && count < 1000; count++, timer = TAILQ_NEXT(timer, link))
        if (timer->due < long_ago)
            return true;
    return false;
}

static void before_end(struct loop *loop)
{
    static uint64_t callbacks;
    callbacks++;
    if (callbacks >= FLAT_MEMORY_CALLBACKS && (callbacks & (callbacks - 1)) == 0)
        record(EVENT_HEAP, NULL, (uint64_t)host_heap_of_others(), loop->unfreed);
    if (simulation_is_on)
        return;
    kernel_timers_note_processor();
    if (callbacks % CALLBACKS_BETWEEN_LOOKS == 0 && !is_among(loop->running, CHECKPOINT_KINDS) &&
        has_overdue_timer(loop))
        kernel_timers_let_fire();
}

/* ---- Waits ---- */

static void record_sleep(uint64_t duration, uint64_t timeout)
{
    record(EVENT_WAIT, NULL, timeout, 0);
    record(EVENT_SLEEP, NULL, duration, loops_kinds_behind_turn_timer());
}

static void record_suspension(uint64_t duration)
{
    record(EVENT_SUSPEND, NULL, duration, 0);
}

static void record_spin(uint64_t last_timeout)
{
    record(EVENT_WAIT, NULL, last_timeout, 0);
    record(EVENT_SPIN, NULL, 0, 0);
}

static void pump_peers(void)
{
    peers_pump(&scenario.peers);
}

static void on_stuck(void)
{
    watchdog_note_ready_watcher();
}

/* ---- Freed memory ---- */

static struct sigaction earlier_action;

static void on_fault(int number, siginfo_t *info, void *context)
{
    for (const struct loop *loop = loops_newest(); loop != NULL; loop = loop->older) {
        const struct handle *handle = guard_find(loop, info->si_addr);
        if (handle == NULL)
            continue;
        crash_record_stack();
        record(EVENT_SEEN, handle->id.number != 0 ? &handle->id : NULL, SEEN_FREED_MEMORY, 0);
        recorder_cut();
    }
    sigaction(SIGSEGV, &earlier_action, NULL); /* the fault comes again on return */
}

/* ---- The start and the end ---- */

void invariants_start(const struct request *request)
{
    needs = request->needs;
    callback_hooks = (struct callback_hooks){inspect, before_end};
    scenario.peers.pumps_by_hand = simulation_is_on;
    simulation_set_hooks(&(struct simulation_hooks){
        .on_wait = pump_peers,
        .on_sleep = record_sleep,
        .on_pause = record_suspension,
        .on_spin = record_spin,
        .on_stuck = on_stuck,
        .next_deadline = loops_next_deadline,
    });
    if (needs & NEEDS(RELEASE))
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  &earlier_action);
    if (needs & NEEDS(CHILD))
        children_note_inheritance();
    kernel_timers_note_processor();
}

struct loop *invariants_open_loop(const lc_adapter *adapter, const struct request *request)
{
    struct loop *loop = loop_open(adapter, needs, request->default_clock ? 0 : LC_NEEDS_PRECISION);
    loop->guards_handles = (needs & NEEDS(RELEASE)) != 0;
    return loop;
}

bool invariants_finish(void)
{
    current_statement = 0;
    senders_finish();
    peers_stop(&scenario.peers);
    record(EVENT_EXIT, NULL, 0, 0);
    streams_finish();
    if (needs & NEEDS(CHILD))
        children_check_reaping();
    for (const struct loop *loop = loops_newest(); loop != NULL; loop = loop->older)
        if (loop->referenced > 0)
            return false; /* It holds work that cannot be stopped. */
    senders_check_signals();
    for (struct loop *loop = loops_newest(); loop != NULL; loop = loop->older)
        if (loop->place != LOOP_DESTROYED)
            loop_close(loop);
    streams_finish();
    senders_check_signals();
    watchers_finish();
    objects_close();
    return true;
}

/* Listing /proc/self/fd would take a tenth of a short run. So this polls ranges of numbers, until
 * one has none open. */
int count_descriptors(void)
{
    static struct pollfd range[DESCRIPTOR_RANGE];
    struct rlimit limit;
    shortage_lift();
    getrlimit(RLIMIT_NOFILE, &limit);
    const int size = (int)MIN(limit.rlim_cur, DESCRIPTOR_RANGE);
    int count = 0;
    for (int first = 0, before = -1; count > before; first += size) {
        before = count;
        for (int i = 0; i < size; i++)
            range[i] = (struct pollfd){.fd = first + i};
        while (syscall(SYS_ppoll, range, size, &(struct timespec){0}, NULL, 0) < 0)
            if (errno != EINTR)
                host_fail(-errno, "count the open descriptors");
        for (int i = 0; i < size; i++)
            count += !(range[i].revents & POLLNVAL);
    }
    shortage_restore();
    return count;
}

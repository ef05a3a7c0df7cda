/* Very many handles at once. */
#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spec/allowances.h"
#include "suites/child/probe.h"

static rlim_t descriptor_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

/* ---- Descriptors ---- */

enum {
    WATCHERS = 1500 /* libuv takes 1024 from one poll, and most others fewer */
};

static void counts_calls(struct handle *io, unsigned outcome)
{
    static unsigned served;
    unsigned *calls = io->data;
    served += ++*calls == 1;
    if (served == WATCHERS || *calls > 2 * STARVING_LINKS)
        loop_stop(io->loop);
}

PROBE("starvation", more_ready_descriptors_than_one_poll_returns, "no-starvation accepts-work",
      "Each of 1,500 descriptors that stay ready gets its call",
      "each of its watchers counts its own calls", .needs = NEEDS(IO) | NEEDS(STOP))
{
    static unsigned calls[WATCHERS];
    if (descriptor_limit() < WATCHERS + 100)
        host_fail(-EMFILE, "open %d descriptors; see `ulimit -n`", WATCHERS + 100);
    for (unsigned i = 0; i < WATCHERS; i++)
        handle_watch(handle_new(loop, KIND_WATCHER, counts_calls, &calls[i]), quiet_descriptor(),
                     LC_WRITABLE);
    loop_run(loop);
}

/* ---- Timers ---- */

enum {
    TIMERS = 100000,
    DELAYS = 300,
    GROWTH = 4, /* from one round to the next */
};

/* If the work is quadratic, the next round then takes 2.4 s of processor time at most. */
#define ROUND_BUDGET (150 * LC_MS)

static size_t count; /* of this round's timers */

static int lowest_free_descriptor(void)
{
    const int fd = quiet_descriptor();
    close(fd);
    return fd;
}

static void starts_many(struct handle *first, unsigned outcome)
{
    static struct handle *timers[TIMERS];
    const int lowest = lowest_free_descriptor();
    for (size_t i = 0; i < count; i++) {
        timers[i] = handle_new(first->loop, KIND_TIMEOUT, does_nothing, NULL);
        handle_start_timer(timers[i], (1 + i * 7919 % (DELAYS * count / TIMERS)) * LC_MS);
    }
    *(bool *)first->data = lowest_free_descriptor() - lowest >= (int)count / 2;
    for (size_t i = 0; i < count; i += 3)
        handle_stop(timers[i]);
}

/* Returns whether the next round would be too large for this loop on this machine. A list of timers
 * is legal and would take minutes, and so is a descriptor for each timer. */
static bool run_round(struct loop *loop)
{
    const uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    bool takes_descriptors = false;
    after(loop, LC_MS, starts_many, &takes_descriptors);
    loop_run(loop);
    return (takes_descriptors && descriptor_limit() < (GROWTH + 1) * count) ||
           clock_read(CLOCK_PROCESS_CPUTIME_ID) - began > ROUND_BUDGET;
}

PROBE("timers", hundred_thousand_at_once, "runs-once never-early cleared-never-runs",
      "Of up to 100,000 timers with 300 delays, a third are cleared and the rest run once, none "
      "early",
      "it takes as many timers as the loop can in a reasonable time", .needs = 0)
{
    for (count = TIMERS / GROWTH / GROWTH / GROWTH + 1; !run_round(loop) && count < TIMERS;)
        count = MIN(count * GROWTH, TIMERS);
}

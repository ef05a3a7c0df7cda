/* What a loop does with a handle that has been freed, and what it leaves behind. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/crash.h"
#include "adapters/harness/child/guard.h"
#include "suites/child/probe.h"
#include "suites/child/watchdog.h"

/* ---- Freed handles ---- */

static const struct loop *guarded;
static struct sigaction earlier_action;

static void on_fault(int number, siginfo_t *info, void *context)
{
    const struct handle *handle = guard_find(guarded, info->si_addr);
    if (handle == NULL) {
        sigaction(SIGSEGV, &earlier_action, NULL); /* the fault comes again on return */
        return;
    }
    crash_record_stack();
    probe_fail("handle-lifetime", "the memory of %s %u was used after the loop had released it",
               capability_name(handle->kind), handle->number);
}

static void guard_handles(struct loop *loop)
{
    if (guarded == NULL)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
                  &earlier_action);
    guarded = loop;
    loop->guards_handles = true;
}

/* A few more turns, and then `destroy`, give the loop the chance to come back to a freed handle. */
static void run_and_close(struct loop *loop)
{
    after(loop, 15 * LC_MS, does_nothing, NULL);
    loop_run(loop);
    loop_close(loop);
}

static void free_handle(struct handle *handle)
{
    handle_stop(handle);
    handle_release(handle);
}

static void frees_itself(struct handle *handle, unsigned events)
{
    if (!(events & LC_WORK))
        free_handle(handle);
}

/* Handles that will be ready in the same turn. */
static struct handle *group[4];
#define GROUP_SIZE (sizeof group / sizeof group[0])

static void frees_the_group(struct handle *handle, unsigned events)
{
    for (size_t i = 0; i < GROUP_SIZE; i++)
        free_handle(group[i]);
}

typedef struct handle *starter_fn(struct loop *loop, handle_fn *callback);

/* One group frees itself one by one, and in the next the first to run frees all. */
static void free_from_callbacks(struct loop *loop, starter_fn *start_one)
{
    guard_handles(loop);
    for (size_t i = 0; i < GROUP_SIZE; i++)
        start_one(loop, frees_itself);
    for (size_t i = 0; i < GROUP_SIZE; i++)
        group[i] = start_one(loop, frees_the_group);
    sleep_for(5 * LC_MS);
    run_and_close(loop);
}

static struct handle *a_timer(struct loop *loop, handle_fn *callback)
{
    return after(loop, 2 * LC_MS, callback, NULL);
}

PROBE("lifetime", timers_are_freed_in_callbacks, "handle-lifetime",
      "A due timer can be freed in its own callback, and in another's", NEEDS(RELEASE))
{
    free_from_callbacks(loop, a_timer);
}

static struct handle *an_interval(struct loop *loop, handle_fn *callback)
{
    return every(loop, 2 * LC_MS, callback, NULL);
}

PROBE("lifetime", intervals_are_freed_in_callbacks, "handle-lifetime",
      "A due interval can be freed in its own callback, and in another's",
      NEEDS(RELEASE) | NEEDS(INTERVAL))
{
    free_from_callbacks(loop, an_interval);
}

static struct handle *a_watcher(struct loop *loop, handle_fn *callback)
{
    return watch(loop, ready_descriptor(), LC_READABLE | LC_WRITABLE, callback, NULL);
}

PROBE("lifetime", watchers_are_freed_in_callbacks, "handle-lifetime",
      "A watcher that is ready both ways can be freed in its own callback, and in another's",
      NEEDS(RELEASE) | NEEDS(IO))
{
    free_from_callbacks(loop, a_watcher);
}

static struct handle *an_immediate(struct loop *loop, handle_fn *callback)
{
    return start(loop, CAP_IMMEDIATE, callback, NULL);
}

PROBE("lifetime", immediates_are_freed_in_callbacks, "handle-lifetime",
      "An immediate can be freed in its own callback, and in another's",
      NEEDS(RELEASE) | NEEDS(IMMEDIATE))
{
    free_from_callbacks(loop, an_immediate);
}

static struct handle *an_idle_hook(struct loop *loop, handle_fn *callback)
{
    return start(loop, CAP_IDLE, callback, NULL);
}

PROBE("lifetime", idle_hooks_are_freed_in_callbacks, "handle-lifetime",
      "An idle hook can be freed in its own callback, and in another's",
      NEEDS(RELEASE) | NEEDS(IDLE))
{
    free_from_callbacks(loop, an_idle_hook);
}

static struct handle *a_wake_up(struct loop *loop, handle_fn *callback)
{
    struct handle *wake = start(loop, CAP_WAKE, callback, NULL);
    handle_wake(wake);
    return wake;
}

PROBE("lifetime", wake_ups_are_freed_in_callbacks, "handle-lifetime",
      "A wake-up that has been sent can be freed in its own callback, and in another's",
      NEEDS(RELEASE) | NEEDS(WAKE))
{
    free_from_callbacks(loop, a_wake_up);
}

PROBE("lifetime", jobs_are_freed_in_their_callbacks, "handle-lifetime",
      "Neither the loop nor the pool uses a job once its callback has freed it",
      NEEDS(RELEASE) | NEEDS(JOB))
{
    guard_handles(loop);
    for (int i = 0; i < 50; i++)
        start(loop, CAP_JOB, frees_itself, NULL);
    run_and_close(loop);
}

PROBE("lifetime", handles_are_freed_before_the_run, "handle-lifetime",
      "Timers and watchers that are started, stopped and freed before any turn are not used again",
      NEEDS(RELEASE) | NEEDS(IO))
{
    guard_handles(loop);
    struct handle *timers[7];
    for (size_t i = 0; i < 7; i++)
        timers[i] = after(loop, (2 + i * 5 % 7) * LC_MS, frees_itself, NULL);
    for (size_t i = 0; i < 7; i += 2)
        free_handle(timers[i]);
    free_handle(a_watcher(loop, does_nothing));
    run_and_close(loop);
}

/* ---- Leaks ---- */

enum {
    /* These set up whatever the whole process shares, and fill malloc's caches. */
    WARM_UP_LOOPS = 16,
    COUNTED_LOOPS = 32,
    SMALLEST_ALLOCATION = 16,
    MOST_DESCRIPTORS_OF_A_LOOP = 32,
};

static void closes_its_descriptor(struct handle *io, unsigned events)
{
    io->on_stopped = close_descriptor_of;
    free_handle(io);
}

/* A loop's whole life, with one handle of each kind that the library runs itself. */
static void use_a_loop(const struct loop *first)
{
    const capabilities kinds =
        first->support.native & (NEEDS(IO) | NEEDS(WAKE) | NEEDS(JOB) | NEEDS(IMMEDIATE));
    struct loop *loop = loop_open(first->adapter, kinds, LC_NEEDS_PRECISION);
    guard_handles(loop);
    a_timer(loop, frees_itself);
    free_handle(after(loop, 3600 * LC_SECOND, does_nothing, NULL));
    if (kinds & NEEDS(IO))
        a_watcher(loop, closes_its_descriptor);
    if (kinds & NEEDS(WAKE))
        a_wake_up(loop, frees_itself);
    if (kinds & NEEDS(JOB))
        start(loop, CAP_JOB, frees_itself, NULL);
    if (kinds & NEEDS(IMMEDIATE))
        an_immediate(loop, frees_itself);
    loop_run(loop);
    loop_close(loop);
}

/* The least growth in any of three rounds, since a leak grows in each and a cache does not. */
static int64_t growth_over_many_loops(const struct loop *first, int64_t (*measure)(void))
{
    for (int i = 0; i < WARM_UP_LOOPS; i++)
        use_a_loop(first);
    int64_t least = INT64_MAX;
    for (int round = 0; round < 3 && least > 0; round++) {
        const int64_t before = measure();
        for (int i = 0; i < COUNTED_LOOPS; i++)
            use_a_loop(first);
        const int64_t growth = measure() - before;
        least = growth < least ? growth : least;
    }
    return least;
}

static int64_t open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL)
        host_fail(-errno, "list the open descriptors");
    int64_t count = 0;
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

PROBE("lifetime", destroy_closes_every_descriptor, "no-leak",
      "Creating, using and destroying many loops leaves no descriptor open", NEEDS(SECOND_LOOP),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    const int64_t leaked = growth_over_many_loops(loop, open_descriptors);
    probe_require(leaked < COUNTED_LOOPS, "each loop left %.1f descriptors open",
                  (double)leaked / COUNTED_LOOPS);
}

PROBE("faults", failed_create_closes_its_descriptors, "no-leak",
      "A loop that cannot be created for lack of descriptors leaves none of its own open",
      NEEDS(SECOND_LOOP), .if_crashed = "survives-failures")
{
    const int64_t before = open_descriptors();
    const int lowest_free = quiet_descriptor();
    close(lowest_free);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    host_intend_shortage();
    for (int spare = 1; spare <= MOST_DESCRIPTORS_OF_A_LOOP; spare++) {
        void *native;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)(lowest_free + spare), usual.rlim_max});
        const int error = CALL("create", NULL, 0, loop->adapter->create(&native, 0));
        setrlimit(RLIMIT_NOFILE, &usual);
        if (error == 0)
            return;
        probe_require(open_descriptors() == before,
                      "with room for %d, `create` failed and left %" PRId64 " descriptors open",
                      spare, open_descriptors() - before);
    }
}

/* A sanitizer has its own allocator, and its own count. */
size_t sanitizer_allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

static int64_t allocated_bytes(void)
{
    if (sanitizer_allocated_bytes != NULL)
        return (int64_t)sanitizer_allocated_bytes();
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

PROBE("lifetime", destroy_frees_all_memory, "no-leak",
      "Creating, using and destroying many loops leaves no memory allocated", NEEDS(SECOND_LOOP),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    if (allocated_bytes() == 0)
        host_unsupported("malloc has been replaced, and keeps no count");
    const int64_t leaked = growth_over_many_loops(loop, allocated_bytes);
    probe_require(leaked < (int64_t)COUNTED_LOOPS * SMALLEST_ALLOCATION,
                  "each loop left %.0f bytes allocated", (double)leaked / COUNTED_LOOPS);
}

/* ---- The end of the process ---- */

static sem_t job_has_started;

static void blocks_for_ever(struct handle *job, unsigned events)
{
    require_right_thread(job, events);
    sem_post(&job_has_started);
    for (;;)
        pause();
}

PROBE("lifetime", exit_while_a_job_is_blocked, "exit-is-prompt",
      "exit() ends the process, though a job is blocked on a thread of the pool", NEEDS(JOB),
      .clock = CHOOSE_REAL)
{
    sem_init(&job_has_started, 0, 0);
    start(loop, CAP_JOB, blocks_for_ever, NULL);
    while (sem_wait(&job_has_started) != 0)
        continue;
    watchdog_expect_exit();
    exit(0);
}

PROBE("lifetime", exit_after_jobs, "exit-is-prompt",
      "exit() ends the process cleanly once the pool has done its jobs and the loop is destroyed",
      NEEDS(JOB), .clock = CHOOSE_REAL)
{
    for (int i = 0; i < 8; i++)
        start(loop, CAP_JOB, does_nothing, NULL);
    loop_run(loop);
    loop_close(loop);
    watchdog_expect_exit();
    exit(0);
}

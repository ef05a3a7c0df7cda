/* Faults with freed handles, leaks, awkward descriptors and failed system calls. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "suites/test/broken/wrap.h"

static void touch_after_callback(struct shadow *shadow, unsigned events)
{
    const enum kind kind = shadow->kind;
    call_back(shadow, events);
    if (kind == TIMER)
        shadow->mark++;
}
FAULT(uses_a_timer_after_its_callback, "handle-lifetime", .escapes_fuzzer = true, .releases = true,
      .deliver = touch_after_callback);

static int create_with_a_descriptor(void **loop, unsigned flags)
{
    return eventfd(0, EFD_CLOEXEC) < 0 ? -errno : sound->create(loop, flags);
}
FAULT(leaks_a_descriptor, "no-leak", .escapes_fuzzer = true,
      .calls.create = create_with_a_descriptor);

static int create_and_forget_on_failure(void **loop, unsigned flags)
{
    const int first = eventfd(0, EFD_CLOEXEC);
    const int error = first < 0 ? -errno : sound->create(loop, flags);
    if (error == 0)
        close(first);
    return error;
}
FAULT(leaks_when_create_fails, "no-leak", .escapes_fuzzer = true,
      .calls.create = create_and_forget_on_failure);

static int create_with_memory(void **loop, unsigned flags)
{
    static void **newest;
    void **block = malloc(40);
    if (block == NULL)
        return -ENOMEM;
    *block = newest;
    newest = block;
    return sound->create(loop, flags);
}
FAULT(leaks_memory, "no-leak", .escapes_fuzzer = true, .calls.create = create_with_memory);

/* As in oven-sh/bun#3810: it is freed only with the loop. */
static void **kept_blocks;

static int start_and_keep_a_block(struct shadow *shadow)
{
    void **block = malloc(sizeof *block);
    if (block == NULL)
        return -ENOMEM;
    *block = kept_blocks;
    kept_blocks = block;
    return start_soundly(shadow);
}

static void destroy_with_the_blocks(void *loop)
{
    for (void **block; (block = kept_blocks) != NULL; free(block))
        kept_blocks = *block;
    sound->destroy(loop);
}
FAULT(grows_with_each_start, "flat-memory", .escapes_fuzzer = true, .start = start_and_keep_a_block,
      .calls.destroy = destroy_with_the_blocks);

static void wait_for_jobs(void)
{
    while (oldest(JOB) != NULL)
        pause();
}

static void wait_for_a_thread_that_never_ends(void)
{
    for (;;)
        pause();
}

static void destroy_and_join_at_exit(void *loop)
{
    static bool is_registered;
    is_registered = is_registered || atexit(wait_for_a_thread_that_never_ends) == 0;
    sound->destroy(loop);
}
FAULT(waits_for_idle_threads_at_exit, "exit-is-prompt", .escapes_fuzzer = true,
      .calls.destroy = destroy_and_join_at_exit);

static int create_and_join_at_exit(void **loop, unsigned flags)
{
    static bool is_registered;
    is_registered = is_registered || atexit(wait_for_jobs) == 0;
    return sound->create(loop, flags);
}
FAULT(waits_for_jobs_at_exit, "exit-is-prompt", .escapes_fuzzer = true,
      .calls.create = create_and_join_at_exit);

/* The loop stays alive for a watcher that it never polls. */
static int start_and_hide(struct shadow *shadow, bool (*is_hidden)(int error))
{
    const int error = start_soundly(shadow);
    if (shadow->kind != IO || !is_hidden(-error))
        return error;
    return start_as(shadow, WAKE);
}

static bool is_refusal(int error)
{
    return error == EPERM || error == EEXIST || error == EBUSY;
}

static int hide_refusals(struct shadow *shadow)
{
    return start_and_hide(shadow, is_refusal);
}
FAULT(ignores_a_refused_descriptor, "serves-or-refuses", .escapes_fuzzer = true,
      .start = hide_refusals);

static bool is_shortage(int error)
{
    return error == ENOMEM || error == ENOSPC;
}

static int hide_shortages(struct shadow *shadow)
{
    return start_and_hide(shadow, is_shortage);
}
FAULT(ignores_a_failed_epoll_ctl, "survives-failures", .escapes_fuzzer = true,
      .start = hide_shortages);

static void end_run_at_a_closed_descriptor(void *loop)
{
    if (oldest(IO) != NULL && fcntl(oldest(IO)->fd, F_GETFD) < 0)
        sound->stop(loop);
}
FAULT(gives_up_at_a_closed_descriptor, "closed-descriptor", .escapes_fuzzer = true,
      .before_poll = end_run_at_a_closed_descriptor);

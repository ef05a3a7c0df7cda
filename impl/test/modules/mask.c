/* Signal masks: in coroutines, and on the threads that the library starts. */
#include <phaseloop/file.h>
#include <phaseloop/worker.h>
#include <pthread.h>

#include "ops.h"

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void change_mask(int how, int number)
{
    const sigset_t set = only(number);
    assert_ok(pthread_sigmask(how, &set, NULL));
}

static bool is_blocked(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    return sigismember(&mask, number);
}

static pl_outcome swap_the_blocked_signal(pl_loop *loop, pl_coroutine *self, void *data)
{
    pl_op *op = &(pl_op){0};
    AWAIT(pl_sleep, 1);
    note("%d", is_blocked(SIGUSR1));
    change_mask(SIG_UNBLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGUSR2);
    return (pl_outcome){0};
}

LOOP_TEST(mask, a_change_lasts_across_a_switch_into_a_coroutine_and_out_of_it)
{
    assert_ok(pl_async(loop, swap_the_blocked_signal, NULL, 0, NULL));
    change_mask(SIG_BLOCK, SIGUSR1);
    assert_run(loop, "1");
    cr_assert(!is_blocked(SIGUSR1) && is_blocked(SIGUSR2));
}

static int64_t has_only_usr1_blocked(void *unused)
{
    return is_blocked(SIGUSR1) && !is_blocked(SIGTERM) && !is_blocked(SIGSEGV);
}

static int check_in_worker(pl_loop *loop, pl_port *parent, void *unused)
{
    return (int)has_only_usr1_blocked(NULL);
}

ASYNC_TEST(mask, jobs_and_workers_inherit_it)
{
    pl_port *port;
    change_mask(SIG_BLOCK, SIGUSR1);
    for (int i = 0; i < 2; i++) { /* the second time, after the thread has slept */
        assert_is(AWAIT(pl_work, PL_JOB_NORMAL, has_only_usr1_blocked, NULL), 1);
        AWAIT(pl_sleep, 5);
    }
    assert_is(AWAIT(pl_worker_start, check_in_worker, NULL, &port), 1);
    pl_port_close(port);
    assert_is(has_only_usr1_blocked(NULL), 1);
}

static int64_t start_a_program_that_terminates_itself(void *unused)
{
    return system("kill -TERM $$; exit 0");
}

ASYNC_TEST(mask, a_program_that_a_job_starts_can_be_terminated)
{
    assert_is(AWAIT(pl_work, PL_JOB_NORMAL, start_a_program_that_terminates_itself, NULL), SIGTERM);
}

static int64_t get_thread(void *thread)
{
    *(pthread_t *)thread = pthread_self();
    return gettid();
}

static bool thread_blocks(int64_t thread, int number)
{
    char path[64], line[256];
    unsigned long long mask = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/status", (int)thread);
    FILE *status = fopen(path, "re");
    while (fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "SigBlk:", 7) == 0)
            mask = strtoull(line + 7, NULL, 16);
    fclose(status);
    return (mask >> (number - 1) & 1) != 0;
}

/* If it never does, this hangs. */
ASYNC_TEST(mask, an_idle_pool_thread_blocks_signals)
{
    pthread_t unused;
    const int64_t thread = AWAIT(pl_work, PL_JOB_NORMAL, get_thread, &unused);
    while (!thread_blocks(thread, SIGTERM))
        spin(1);
}

static void ignore(int number)
{
}

ASYNC_TEST(mask, a_file_call_is_not_interrupted_and_raises_no_signal)
{
    int ends[2];
    char byte;
    pthread_t thread;
    setenv("PL_THREADPOOL_SIZE", "1", 1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    signal(SIGPIPE, SIG_DFL);
    assert_ok(pipe(ends));
    AWAIT(pl_work, PL_JOB_NORMAL, get_thread, &thread);
    pl_file_read(loop, op, ends[0], &byte, 1, PL_FILE_POSITION);
    for (int i = 0; i < 10; i++) {
        spin(1);
        assert_ok(pthread_kill(thread, SIGUSR1));
    }
    spin(1);
    assert_is(write(ends[1], "x", 1), 1);
    assert_is(pl_await_op(self, op), 1);

    close(ends[0]);
    assert_is(AWAIT(pl_file_write, ends[1], "x", 1, PL_FILE_POSITION), -EPIPE);
    close(ends[1]);
}

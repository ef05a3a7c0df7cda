/* A program on the first release of phaseloop. It owns a handle of each common kind, and prints
 * what happens in the order of the model. */
#include <phaseloop.h>
#include <phaseloop/promise.h>
#include <phaseloop/signal.h>
#include <phaseloop/stream.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static pl_timer timer;
static pl_task tick = {.data = "tick"}, immediate = {.data = "immediate"};
static pl_job job;
static pl_signal watcher;
static pl_stream reader, writer;
static pl_op reading, writing;
static char received[16];

static void require(int result)
{
    if (result < 0) {
        printf("error %d\n", result);
        exit(1);
    }
}

static void on_read(pl_loop *loop, pl_op *op, int64_t result)
{
    printf("%.*s\n", (int)result, received);
    require(pl_stream_close(loop, NULL, &reader));
    require(pl_stream_close(loop, NULL, &writer));
}

static void on_signal(pl_loop *loop, pl_signal *signal, int number)
{
    int fds[2];
    printf("signal ");
    pl_signal_stop(loop, signal);
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    require(pl_stream_open(&reader, fds[0]));
    require(pl_stream_open(&writer, fds[1]));
    reading.done = on_read;
    require(pl_stream_read(loop, &reading, &reader, received, sizeof received));
    require(pl_stream_write(loop, &writing, &writer, "stream", 6));
}

static void work(pl_job *own)
{
    own->data = "job";
}

static void on_job(pl_loop *loop, pl_job *own, int status)
{
    printf("%s ", (const char *)own->data);
    require(pl_signal_start(loop, &watcher, SIGUSR1, on_signal));
    raise(SIGUSR1);
}

static void on_task(pl_loop *loop, pl_task *task)
{
    printf("%s ", (const char *)task->data);
    if (task == &immediate)
        require(pl_job_queue(loop, &job, PL_JOB_NORMAL, work, on_job));
}

static pl_outcome on_value(pl_loop *loop, pl_outcome outcome, void *data)
{
    printf("promise-%d ", (int)outcome.number);
    return outcome;
}

static void on_timer(pl_loop *loop, pl_timer *own)
{
    pl_promise *promise;
    printf("timer ");
    require(pl_task_queue(loop, &immediate, PL_IMMEDIATE, on_task));
    require(pl_promise_new(loop, &promise));
    require(pl_promise_then(promise, on_value, NULL, NULL, NULL));
    pl_promise_resolve(promise, (pl_outcome){.number = 7});
    pl_promise_release(promise);
    require(pl_task_queue(loop, &tick, PL_TICK, on_task));
}

int main(void)
{
    pl_loop *loop;
    require(pl_loop_new(&loop));
    pl_timer_start(loop, &timer, 1, on_timer);
    require(pl_run(loop));
    require(pl_loop_free(loop));
    return 0;
}

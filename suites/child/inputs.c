#include "suites/child/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "adapters/harness/child/process.h"
#include "adapters/harness/child/stream.h"
#include "suites/child/probe.h"

#define SEND_LATER_DELAY (100 * LC_MS)
#define BYTE 'x'

/* It is never freed, so a late callback finds it intact. */
struct input {
    enum op op;
    input_fn *callback;
    void *data;
    struct handle *watcher;    /* of a `watch` or a `watch-pipe` */
    struct reporter *reporter; /* of the others */
    int peer;                  /* where the bytes are written, or -1 */
    unsigned spurious_calls;   /* in a row */
    bool is_stopped;
};

void input_stop(struct input *input)
{
    if (input->is_stopped)
        return;
    input->is_stopped = true;
    if (input->watcher != NULL)
        handle_stop(input->watcher);
    else if (input->op == OP_STREAM)
        stream_close(input->reporter);
    else if (input->op == OP_SIGNAL)
        signal_unwatch(input->reporter);
}

static void on_readable(struct handle *watcher, unsigned events)
{
    struct input *input = watcher->data;
    char byte;
    const ssize_t count = read(watcher->fd, &byte, 1);
    input->spurious_calls = count < 0 ? input->spurious_calls + 1 : 0;
    if (count < 0 && input->spurious_calls < SPURIOUS_CALLS)
        return;
    if (count <= 0)
        input_stop(input);
    input->callback(input->data, count < 0 ? INPUT_FAILED : (uint64_t)count);
}

static uint64_t bytes_in(const struct notice *notice)
{
    const char *bytes = notice->bytes;
    for (int64_t i = 0; i < notice->result; i++)
        if (bytes == NULL || bytes[i] != BYTE)
            return INPUT_FAILED;
    return notice->result < 0 ? INPUT_FAILED : (uint64_t)notice->result;
}

static void on_notice(struct reporter *reporter, const struct notice *notice)
{
    struct input *input = reporter->data;
    if (notice->kind == LC_CLOSED || (input->is_stopped && notice->is_expected))
        return;
    if (input->op == OP_CHILD) {
        const int64_t offset = notice->kind == LC_KILLED ? STATUS_KILLED : 0;
        if (notice->result < 0)
            host_require_accepted((int)notice->result, "children->spawn");
        input->callback(input->data, (uint64_t)(notice->result + offset));
    } else if (input->op == OP_SIGNAL) {
        input->callback(input->data, 1);
    } else {
        if (notice->result <= 0)
            input_stop(input);
        input->callback(input->data, bytes_in(notice));
    }
}

/* Returns the end that is read. */
static int open_channel(struct input *input)
{
    int fds[2];
    if (input->op != OP_WATCH_PIPE)
        socket_pair(fds);
    else if (pipe2(fds, O_NONBLOCK | O_CLOEXEC) != 0)
        host_fail(-errno, "open a pipe");
    input->peer = fds[1];
    return fds[0];
}

/* Each watcher has a signal of its own, from those that every library can watch. */
static void watch_next_signal(struct loop *loop, struct input *input)
{
    static const int numbers[] = {SIGUSR2, SIGHUP, SIGTERM, SIGWINCH};
    static size_t used;
    if (used == sizeof numbers / sizeof *numbers)
        host_fail(0, "watch more than the limit of %zu signals", used);
    input->reporter = signal_watch(loop, numbers[used++], on_notice, input);
    if (input->reporter == NULL)
        host_require_accepted(-EBUSY, "signals->start");
}

static void start_child(struct loop *loop, struct input *input, unsigned status)
{
    char script[16];
    snprintf(script, sizeof script, "exit %u", status);
    const lc_command command = {(const char *[]){"/bin/sh", "-c", script, NULL}, -1, -1};
    input->reporter = process_new(loop, on_notice, input);
    host_require_accepted(process_start(input->reporter, &command), "children->spawn");
}

struct input *input_start(struct loop *loop, const struct statement *statement, input_fn *callback,
                          void *data)
{
    struct input *input = host_allocate(sizeof *input);
    *input = (struct input){.op = statement->op, .callback = callback, .data = data, .peer = -1};
    if (input->op == OP_SIGNAL) {
        watch_next_signal(loop, input);
    } else if (input->op == OP_CHILD) {
        start_child(loop, input, (unsigned)statement->number);
    } else if (input->op == OP_STREAM) {
        input->reporter = stream_new(loop, on_notice, input);
        stream_open(input->reporter, open_channel(input));
        stream_start_reading(input->reporter);
    } else {
        input->watcher = handle_new(loop, CAP_IO, on_readable, input);
        handle_watch(input->watcher, open_channel(input), LC_READABLE);
    }
    return input;
}

static void write_byte(int fd)
{
    if (write(fd, &(char){BYTE}, 1) != 1)
        host_fail(-errno, "send one more byte");
}

void input_send(struct input *input)
{
    if (!input->is_stopped && input->op == OP_SIGNAL)
        kill(getpid(), input->reporter->number);
    else if (!input->is_stopped && input->peer >= 0)
        write_byte(input->peer);
}

static void *write_byte_later(void *data)
{
    const int fd = *(const int *)data;
    free(data);
    sleep_for(SEND_LATER_DELAY);
    write_byte(fd);
    close(fd);
    return NULL;
}

void input_send_later(struct input *input)
{
    if (input->is_stopped || input->peer < 0)
        return;
    int *copy = malloc(sizeof *copy);
    if (copy == NULL)
        host_fail(-ENOMEM, "start a thread");
    *copy = fcntl(input->peer, F_DUPFD_CLOEXEC, 0);
    host_require(*copy < 0 ? -errno : 0, "copy a descriptor");
    /* The thread must not take a signal that a library waits for with signalfd. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_detach(start_thread(write_byte_later, copy));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void input_hang_up(struct input *input)
{
    if (input->is_stopped || input->peer < 0)
        return;
    close(input->peer);
    input->peer = -1;
}

#include "suites/child/probe.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "suites/child/watchdog.h"

enum {
    GARBAGE = 0x5A, /* malloc fills freed memory with this, and fresh memory with its complement */
};

static const struct probe *running;
static struct probe_report *report;

unsigned readiness_of(const struct handle *io)
{
    const int wanted =
        (io->events & LC_READABLE ? POLLIN : 0) | (io->events & LC_WRITABLE ? POLLOUT : 0);
    struct pollfd entry = {.fd = io->fd, .events = (short)wanted};
    while (poll(&entry, 1, 0) < 0 && errno == EINTR)
        continue;
    return (entry.revents & POLLIN ? LC_READABLE : 0U) |
           (entry.revents & POLLOUT ? LC_WRITABLE : 0U) |
           (entry.revents & POLLHUP ? LC_HANGUP : 0U) |
           (entry.revents & (POLLERR | POLLNVAL) ? LC_ERROR : 0U);
}

/* The manuals of libuv and libev allow a spurious call, so only a series of them breaks the rule.
 */
static bool is_really_ready(struct handle *io)
{
    io->spurious = readiness_of(io) != 0 ? 0 : io->spurious + 1;
    if (io->spurious == SPURIOUS_CALLS)
        probe_fail("io-readiness",
                   "a watcher was called %d times in a row, though its descriptor was not ready",
                   SPURIOUS_CALLS);
    return io->spurious == 0;
}

static struct loop *first_loop;

static void fail_for_spinning(uint64_t last_timeout)
{
    probe_fail("sleeps-when-idle", "the loop polled %d times, with no sleep and no callback",
               SPINNING_POLLS);
}

static void explain_hang(void)
{
    if (first_loop != NULL)
        watchdog_explain(first_loop, report);
}

const struct probe *probe_find(const char *name)
{
    for (const struct probe *const *probe = probes_begin; probe < probes_end; probe++)
        if (strcmp((*probe)->name, name) == 0)
            return *probe;
    host_fail(0, "find the probe %s; are loopcheck and its child of one build?", name);
}

void probe_run(const lc_adapter *adapter, const struct probe *probe, struct request *request)
{
    running = probe;
    report = &request->report;
    simulation_set_hooks(&(struct simulation_hooks){
        .on_sleep = calls_log_sleep,
        .on_spin = fail_for_spinning,
        .on_stuck = explain_hang,
        .next_deadline = loops_next_deadline,
    });
    if (strcmp(probe->suite, "lifetime") == 0)
        mallopt(M_PERTURB, GARBAGE);

    first_loop = loop_open(adapter, probe->needs, probe->default_clock ? 0 : LC_NEEDS_PRECISION);
    first_loop->filter_readiness = is_really_ready;
    if (!simulation_is_on)
        watchdog_start(first_loop, request);
    probe->run(first_loop);
}

void probe_log(const char *label)
{
    size_t used = strlen(report->order);
    snprintf(report->order + used, sizeof report->order - used, "%s%s", used > 0 ? " " : "", label);
}

void probe_expect(const char *order)
{
    snprintf(report->expected, sizeof report->expected, "%s", order);
    probe_require(strcmp(report->order, order) == 0, "the order is not the expected one");
}

void probe_fail(const char *rule, const char *format, ...)
{
    /* The first thread to fail keeps it, until the process is gone. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->message, sizeof report->message, format, arguments);
    va_end(arguments);
    rule = rule != NULL ? rule : running->rules;
    snprintf(report->rule, sizeof report->rule, "%.*s", (int)strcspn(rule, " "), rule);
    host_complete();
}

void require_right_thread(const struct handle *handle, unsigned events)
{
    bool on_loop_thread = pthread_equal(pthread_self(), handle->loop->thread);
    if (on_loop_thread == ((events & LC_WORK) != 0))
        probe_fail("loop-thread", on_loop_thread ? "a job's work was done on the loop's thread"
                                                 : "a callback ran on another thread");
}

void probe_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->message, sizeof report->message, format, arguments);
    va_end(arguments);
}

struct handle *start(struct loop *loop, enum capability kind, handle_fn *callback, const void *data)
{
    struct handle *handle = handle_new(loop, kind, callback, (void *)data);
    handle_start(handle);
    return handle;
}

struct handle *after(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data)
{
    struct handle *timer = handle_new(loop, CAP_TIMEOUT, callback, (void *)data);
    handle_start_timer(timer, delay);
    return timer;
}

struct handle *after_now(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data)
{
    loop_update_time(loop);
    return after(loop, delay, callback, data);
}

struct handle *every(struct loop *loop, uint64_t period, handle_fn *callback, const void *data)
{
    struct handle *timer = handle_new(loop, CAP_INTERVAL, callback, (void *)data);
    handle_start_timer(timer, period);
    return timer;
}

struct handle *watch(struct loop *loop, int fd, unsigned events, handle_fn *callback,
                     const void *data)
{
    struct handle *io = handle_new(loop, CAP_IO, callback, (void *)data);
    handle_watch(io, fd, events);
    return io;
}

void logs(struct handle *handle, unsigned events)
{
    if (!(events & LC_WORK))
        probe_log(handle->data);
}

void logs_and_stops(struct handle *handle, unsigned events)
{
    probe_log(handle->data);
    handle_stop(handle);
}

void stops(struct handle *handle, unsigned events)
{
    handle_stop(handle);
}

void stops_other(struct handle *handle, unsigned events)
{
    handle_stop(handle->data);
}

void close_descriptor_of(struct handle *io)
{
    close(io->fd);
}

void does_nothing(struct handle *handle, unsigned events)
{
}

static int counter_at(unsigned count)
{
    int fd = eventfd(count, EFD_NONBLOCK | EFD_CLOEXEC);
    return host_require(fd < 0 ? -errno : fd, "open a descriptor");
}

int ready_descriptor(void)
{
    return counter_at(1);
}

int quiet_descriptor(void)
{
    return counter_at(0);
}

void socket_pair(int fds[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) != 0)
        host_fail(-errno, "open a pair of sockets");
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    host_require(-pthread_create(&thread, NULL, body, argument), "start a thread");
    return thread;
}

void sleep_for(uint64_t duration)
{
    if (simulation_is_on)
        return simulation_spin(duration);
    struct timespec left = timespec_from_ns(duration);
    while (nanosleep(&left, &left) != 0)
        continue;
}

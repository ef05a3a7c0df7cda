/* Descriptor readiness. probe.c judges the calls of a watcher whose descriptor is not ready. */
#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "suites/child/probe.h"

/* Long enough for a loop to poll many times, if it is going to call back. */
#define QUIET_TIME (10 * LC_MS)

static void open_pipe(int fds[2])
{
    host_require(pipe2(fds, O_NONBLOCK | O_CLOEXEC) < 0 ? -errno : 0, "open a pipe");
}

static void fill(int fd)
{
    static const char block[4096];
    while (write(fd, block, sizeof block) > 0)
        continue;
}

PROBE("io", restarted_watcher_sees_old_input, "io-readiness",
      "A watcher that is started again is told of input that it left unread", NEEDS(IO))
{
    struct handle *io = watch(loop, ready_descriptor(), LC_READABLE, logs_and_stops, "readable");
    loop_run(loop);
    handle_watch(io, io->fd, LC_READABLE);
    loop_run(loop);
    probe_expect("readable readable");
}

static void logs_direction(struct handle *io, unsigned events)
{
    if (events & LC_READABLE)
        probe_log("readable");
    if (events & LC_WRITABLE)
        probe_log("writable");
    handle_stop(io);
}

PROBE("io", only_the_asked_direction_is_reported, "io-readiness",
      "On a descriptor that is ready both ways, a watcher hears of the way that it last asked for",
      NEEDS(IO))
{
    struct handle *io = watch(loop, ready_descriptor(), LC_WRITABLE, logs_direction, NULL);
    loop_run(loop);
    handle_watch(io, io->fd, LC_READABLE);
    loop_run(loop);
    probe_expect("writable readable");
}

PROBE("io", interest_changed_before_poll, "io-readiness",
      "A watcher that changes its direction before the first poll waits for the new one", NEEDS(IO))
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, logs_direction, NULL);
    handle_stop(io);
    handle_watch(io, io->fd, LC_WRITABLE);
    loop_run(loop);
    probe_expect("writable");
}

static void collects_directions(struct handle *io, unsigned events)
{
    static unsigned seen, calls;
    seen |= events & (LC_READABLE | LC_WRITABLE);
    if (seen == (LC_READABLE | LC_WRITABLE))
        handle_stop(io);
    probe_require(++calls < 100, "in 100 calls the watcher was never told that it could %s",
                  seen & LC_READABLE ? "write" : "read");
}

PROBE("io", both_directions_are_reported, "io-readiness",
      "A watcher for both directions hears of both, in one call or in two", NEEDS(IO))
{
    watch(loop, ready_descriptor(), LC_READABLE | LC_WRITABLE, collects_directions, NULL);
    loop_run(loop);
}

static void empties_peer(struct handle *timer, unsigned events)
{
    const int *peer = timer->data;
    char block[4096];
    while (read(*peer, block, sizeof block) > 0)
        continue;
    probe_log("drained");
}

PROBE("io", full_socket_becomes_writable, "io-readiness",
      "A full socket is writable only once its peer has read", NEEDS(IO))
{
    int fds[2];
    socket_pair(fds);
    fill(fds[0]);
    watch(loop, fds[0], LC_WRITABLE, logs_direction, NULL);
    after(loop, QUIET_TIME, empties_peer, &fds[1]);
    loop_run(loop);
    probe_expect("drained writable");
}

static void closes_peer(struct handle *timer, unsigned events)
{
    close(*(const int *)timer->data);
    probe_log("closed");
}

PROBE("io", error_wakes_a_writer, "io-readiness",
      "A writer is called when its full pipe breaks, which the kernel does not call writable",
      NEEDS(IO))
{
    int fds[2];
    open_pipe(fds);
    fill(fds[1]);
    watch(loop, fds[1], LC_WRITABLE, logs_and_stops, "told");
    after(loop, LC_MS, closes_peer, &fds[0]);
    loop_run(loop);
    probe_expect("closed told");
}

/* Closes the watcher's descriptor, and gives its number to `fd`. */
static int take_number_of(struct handle *io, int fd)
{
    if (handle_stop(io) != LC_STOPPED)
        host_unsupported("the library does not let go of a descriptor at once");
    host_require(dup3(fd, io->fd, O_CLOEXEC) < 0 ? -errno : 0, "reuse a descriptor");
    close(fd);
    return io->fd;
}

static void reuses_own_number(struct handle *io, unsigned events)
{
    probe_log("old");
    watch(io->loop, take_number_of(io, ready_descriptor()), LC_READABLE, logs_and_stops, "new");
}

PROBE("io", reused_number_is_watched_afresh, "io-readiness",
      "A new descriptor with the number of one just closed is watched in its own right", NEEDS(IO))
{
    watch(loop, ready_descriptor(), LC_READABLE, reuses_own_number, NULL);
    loop_run(loop);
    probe_expect("old new");
}

static void reuses_others_number(struct handle *io, unsigned events)
{
    handle_stop(io);
    int fd = take_number_of(io->data, quiet_descriptor());
    after(io->loop, QUIET_TIME, stops_other, watch(io->loop, fd, LC_READABLE, does_nothing, NULL));
}

PROBE("io", reused_number_gets_no_stale_event, "io-readiness",
      "Events for a closed descriptor do not keep coming to the next one that has its number",
      NEEDS(IO))
{
    struct handle *one = watch(loop, ready_descriptor(), LC_READABLE, reuses_others_number, NULL);
    one->data = watch(loop, ready_descriptor(), LC_READABLE, reuses_others_number, one);
    loop_run(loop);
}

PROBE("io", high_descriptor_number, "io-readiness accepts-work",
      "A descriptor with a number past 1023, where select(2) ends, can be watched", NEEDS(IO))
{
    int fd = fcntl(ready_descriptor(), F_DUPFD_CLOEXEC, 1500);
    if (fd < 0)
        host_fail(0, "open descriptor number 1500; see `ulimit -n`");
    watch(loop, fd, LC_READABLE, logs_and_stops, "readable");
    loop_run(loop);
    probe_expect("readable");
}

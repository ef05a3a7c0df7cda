/* Watchers in awkward situations: shared, changed or closed descriptors, files, and passing errors.
 */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "suites/child/probe.h"

/* False if the library refuses it. */
static bool try_to_watch(struct loop *loop, int fd, unsigned events, handle_fn *callback,
                         const char *label)
{
    const int error =
        handle_try_watch(handle_new(loop, CAP_IO, callback, (void *)label), fd, events);
    if (error < 0)
        probe_note("it was refused: %s", strerror(-error));
    return error == 0;
}

PROBE("lifetime", two_watchers_on_one_descriptor, "serves-or-refuses",
      "A second watcher on a descriptor is served or refused, and the first is served either way",
      NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE, .if_hung = "serves-or-refuses")
{
    const int fd = ready_descriptor();
    watch(loop, fd, LC_READABLE, logs_and_stops, "called");
    const bool has_two = try_to_watch(loop, fd, LC_WRITABLE, logs_and_stops, "called");
    loop_run(loop);
    probe_expect(has_two ? "called called" : "called");
}

static void stops_one_and_feeds_the_other(struct handle *timer, unsigned events)
{
    struct handle *second = timer->data;
    handle_stop(second);
    eventfd_write(second->fd, 1);
}

PROBE("lifetime", stopping_one_of_two_watchers, "serves-or-refuses",
      "Stopping a second watcher on a descriptor, or refusing it, leaves the first one watching",
      NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE, .if_hung = "serves-or-refuses")
{
    const int fd = quiet_descriptor();
    watch(loop, fd, LC_READABLE, logs_and_stops, "first");
    struct handle *second = handle_new(loop, CAP_IO, logs_and_stops, "second");
    handle_try_watch(second, fd, LC_READABLE);
    after(loop, 5 * LC_MS, stops_one_and_feeds_the_other, second);
    loop_run(loop);
    probe_expect("first");
}

PROBE("lifetime", regular_file_is_watched, "serves-or-refuses",
      "A regular file, which epoll rejects, is refused or is reported as ready or as failed",
      NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE, .if_hung = "serves-or-refuses")
{
    const int fd = memfd_create("file", MFD_CLOEXEC);
    host_require(fd < 0 ? -errno : 0, "create a file");
    const bool is_watched = try_to_watch(loop, fd, LC_READABLE, logs_and_stops, "called");
    loop_run(loop);
    probe_expect(is_watched ? "called" : "");
}

static void changes_direction(struct handle *io, unsigned events)
{
    static unsigned calls;
    const unsigned wanted = io->events;
    probe_require((events & (LC_READABLE | LC_WRITABLE)) == wanted,
                  "call %u reported a direction that the watcher had not asked for", calls + 1);
    handle_stop(io);
    if (++calls < 6)
        handle_watch(io, io->fd, wanted ^ (LC_READABLE | LC_WRITABLE));
}

PROBE("lifetime", watcher_changes_its_events, "io-readiness",
      "A watcher that changes its direction in each callback hears only of the new one", NEEDS(IO))
{
    watch(loop, ready_descriptor(), LC_READABLE, changes_direction, NULL);
    loop_run(loop);
}

static void narrows_to_reading(struct handle *io, unsigned events)
{
    handle_stop(io);
    handle_watch(io, io->fd, LC_READABLE);
    after(io->loop, 50 * LC_MS, stops_other, io);
}

PROBE("lifetime", narrowed_watcher_lets_the_loop_sleep, "sleeps-when-idle",
      "Once a watcher no longer asks to write, a writable descriptor does not wake the loop",
      NEEDS(IO), .clock = CHOOSE_SIMULATED)
{
    watch(loop, quiet_descriptor(), LC_READABLE | LC_WRITABLE, narrows_to_reading, NULL);
    loop_run(loop);
}

/* ---- A descriptor that is closed under its watcher ---- */

static void closes_descriptor(struct handle *timer, unsigned events)
{
    close(((const struct handle *)timer->data)->fd);
}

static void closes_then_stops(struct handle *timer, unsigned events)
{
    closes_descriptor(timer, events);
    handle_stop(timer->data);
}

/* The watcher may be told of an error, or may hear nothing. */
static void require_loop_carries_on(struct loop *loop, struct handle *io)
{
    after(loop, 50 * LC_MS, stops_other, io);
    after(loop, 100 * LC_MS, logs, "timer");
    loop_run(loop);
    probe_expect("timer");
}

PROBE("lifetime", descriptor_is_closed_and_then_stopped, "closed-descriptor",
      "Closing a descriptor just before stopping its watcher does the loop no harm", NEEDS(IO),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, stops, NULL);
    after(loop, 10 * LC_MS, closes_then_stops, io);
    require_loop_carries_on(loop, io);
}

PROBE(
    "lifetime", descriptor_is_closed_while_watched, "closed-descriptor",
    "The loop's other work goes on after a descriptor is closed under a watcher that it has polled",
    NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, stops, NULL);
    after(loop, 10 * LC_MS, closes_descriptor, io);
    require_loop_carries_on(loop, io);
}

PROBE("lifetime", descriptor_is_closed_before_the_first_poll, "closed-descriptor",
      "The loop's other work goes on after a descriptor is closed under a watcher that is new",
      NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    /* A high number, which the loop will not be given for a descriptor of its own. */
    const int fd = dup2(quiet_descriptor(), 60);
    struct handle *io = watch(loop, host_require(fd < 0 ? -errno : fd, "copy a descriptor"),
                              LC_READABLE, stops, NULL);
    close(io->fd);
    require_loop_carries_on(loop, io);
}

/* ---- An error that passes ---- */

static int loopback_socket(struct sockaddr_in *address)
{
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *address =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (fd < 0 || bind(fd, (const struct sockaddr *)address, sizeof *address) != 0 ||
        getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) != 0)
        host_fail(-errno, "open a socket on loopback");
    return fd;
}

static void connect_to(int fd, const struct sockaddr_in *address)
{
    if (connect(fd, (const struct sockaddr *)address, sizeof *address) != 0)
        host_fail(-errno, "connect a socket on loopback");
}

static struct sockaddr_in own_address;
static int peer;

static void reads_datagram(struct handle *io, unsigned events)
{
    char byte;
    if (recv(io->fd, &byte, 1, 0) == 1) {
        probe_log("data");
        handle_stop(io);
    } else if (errno == ECONNREFUSED) {
        probe_log("error");
        connect_to(peer, &own_address);
        send(peer, "x", 1, 0);
    }
}

PROBE("lifetime", watcher_outlives_a_passing_error, "io-readiness",
      "A watcher whose socket has reported an error is still told of the input that comes later",
      NEEDS(IO), .clock = CHOOSE_REAL)
{
    /* While the peer is connected to itself, the kernel refuses what anybody else sends to it. */
    struct sockaddr_in peer_address;
    const int fd = loopback_socket(&own_address);
    peer = loopback_socket(&peer_address);
    connect_to(peer, &peer_address);
    connect_to(fd, &peer_address);
    send(fd, "x", 1, 0);
    if (poll(&(struct pollfd){.fd = fd}, 1, 2000) != 1)
        host_fail(0, "get this machine to report a refused datagram");
    const struct handle *io = watch(loop, fd, LC_READABLE, reads_datagram, NULL);
    loop_run(loop);
    probe_require(!io->active, "after the error, the loop dropped the watcher and ended");
    probe_expect("error data");
}

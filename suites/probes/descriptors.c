/* Watchers of descriptors that the language does not make: copies, closed ones and failing ones. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "suites/child/object.h"
#include "suites/child/probe.h"

PROBE("io", high_descriptor_number, "io-readiness accepts-work",
      "A descriptor with a number past 1023, where select(2) ends, can be watched",
      "it chooses the descriptor's number", .needs = NEEDS(IO))
{
    const int fd = fcntl(ready_descriptor(), F_DUPFD_CLOEXEC, 1500);
    if (fd < 0)
        host_fail(0, "open descriptor number 1500; see `ulimit -n`");
    watch(loop, fd, LC_READABLE, stops, NULL);
    loop_run(loop);
}

static void closes_peer(struct handle *timer, unsigned outcome)
{
    close(*(const int *)timer->data);
}

PROBE("io", error_wakes_a_writer, "io-readiness",
      "A writer is called when its full pipe breaks, which the kernel does not call writable",
      "it watches the writing end of a pipe", .needs = NEEDS(IO))
{
    static const char block[4096];
    int fds[2];
    require_call(pipe2(fds, O_NONBLOCK | O_CLOEXEC), "open a pipe");
    while (write(fds[1], block, sizeof block) > 0)
        continue;
    watch(loop, fds[1], LC_WRITABLE, stops, NULL);
    after(loop, LC_MS, closes_peer, &fds[0]);
    loop_run(loop);
}

/* ---- Closed descriptors ---- */

static void close_descriptor(struct handle *io)
{
    close(io->fd);
}

/* epoll goes on reporting a closed descriptor while a copy is open, and can no longer drop it. */
static void stops_and_closes(struct handle *io, unsigned outcome)
{
    io->on_stopped = close_descriptor;
    handle_stop(io);
}

PROBE("liveness", sleeps_after_a_copy_is_closed, "sleeps-when-idle",
      "A descriptor that was stopped and closed does not wake the loop through its open copy",
      "it watches a copy of a descriptor", .needs = NEEDS(IO))
{
    const int copy = require_call(dup(ready_descriptor()), "copy a descriptor");
    watch(loop, copy, LC_READABLE, stops_and_closes, NULL);
    check_sleep(loop, does_nothing, NULL);
    loop_run(loop);
}

#define BREAKS_THE_CONTRACT "it closes a descriptor under its watcher, which a scenario cannot"

static void close_under_watcher(struct handle *io)
{
    record(EVENT_DISTURB, NULL, DISTURBANCE_CLOSED_DESCRIPTOR, 0);
    close(io->fd);
}

static void closes_descriptor(struct handle *timer, unsigned outcome)
{
    close_under_watcher(timer->data);
}

static void closes_then_stops(struct handle *timer, unsigned outcome)
{
    close_under_watcher(timer->data);
    handle_stop(timer->data);
}

/* The watcher may be told of an error, or may hear nothing. */
static void carry_on_beside(struct loop *loop, struct handle *io)
{
    after(loop, 50 * LC_MS, stops_other, io);
    after(loop, 100 * LC_MS, does_nothing, NULL);
    loop_run(loop);
}

PROBE("lifetime", descriptor_is_closed_and_then_stopped, "closed-descriptor",
      "Closing a descriptor just before stopping its watcher does the loop no harm",
      BREAKS_THE_CONTRACT, NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, stops, NULL);
    after(loop, 10 * LC_MS, closes_then_stops, io);
    carry_on_beside(loop, io);
}

PROBE(
    "lifetime", descriptor_is_closed_while_watched, "closed-descriptor",
    "The loop's other work goes on after a descriptor is closed under a watcher that it has polled",
    BREAKS_THE_CONTRACT, NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, stops, NULL);
    after(loop, 10 * LC_MS, closes_descriptor, io);
    carry_on_beside(loop, io);
}

PROBE("lifetime", descriptor_is_closed_before_the_first_poll, "closed-descriptor",
      "The loop's other work goes on after a descriptor is closed under a watcher that is new",
      BREAKS_THE_CONTRACT, NEEDS(IO), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    /* A high number, which the loop will not be given for a descriptor of its own. */
    const int fd = require_call(dup2(quiet_descriptor(), 60), "copy a descriptor");
    struct handle *io = watch(loop, fd, LC_READABLE, stops, NULL);
    close_under_watcher(io);
    carry_on_beside(loop, io);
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
    require_call(connect(fd, (const struct sockaddr *)address, sizeof *address),
                 "connect a socket on loopback");
}

static struct sockaddr_in own_address;
static int peer;

static void reads_datagram(struct handle *io, unsigned outcome)
{
    char byte;
    if (recv(io->fd, &byte, 1, 0) == 1) {
        handle_stop(io);
    } else if (errno == ECONNREFUSED) {
        connect_to(peer, &own_address);
        send(peer, "x", 1, 0);
    }
}

PROBE("lifetime", watcher_outlives_a_passing_error, "io-readiness",
      "A watcher whose socket has reported an error is still told of the input that comes later",
      "only a datagram socket has an error that passes", NEEDS(IO), .clock = CHOOSE_REAL)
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
    watch(loop, fd, LC_READABLE, reads_datagram, NULL);
    loop_run(loop);
}

/*
 * What the probes of streams and processes share.
 *
 * The far end of a connection is a plain descriptor, which the probe works from a callback or from
 * a thread. All data is a stretch of one fixed pattern, so a byte that is lost, doubled or moved
 * shows at once.
 */
#ifndef PROBES_STREAMS_H
#define PROBES_STREAMS_H

#include <sys/un.h>

#include "adapters/harness/child/stream.h"
#include "suites/child/probe.h"

/* Long enough for a loop to poll many times, if it is going to call back. */
#define A_WHILE (10 * LC_MS)

enum {
    LARGE = 512 * 1024, /* far more than the buffers of these sockets, or of a pipe, can hold */
    PATTERN_SIZE = 2 * LARGE,
    CHAIN_LIMIT = 100, /* the links that no-starvation allows */
};

/* ---- Judging ---- */

/* Ends the probe if a notice comes on another thread, within a callback, or when it must not. It
 * is a notice_observer, and the helpers here that begin a handle install it. */
notice_fn judge_notice;

/* Where judge_notice sends its findings. A forked process, which has no record, replaces it. */
extern void (*report_finding)(const char *rule, const char *message);

/* Measures the processor time of a wait. It ends the probe if the loop spins, and otherwise calls
 * `then` with a timer that has this data. */
void require_rest(struct loop *loop, handle_fn *then, void *data);

/* Ends the probe if a chain has passed its limit while the victim has not run. */
void require_turn_for(const char *victim, unsigned links);

/* ---- Data ---- */

const char *pattern(size_t offset);

/* Checks that the bytes carry on the pattern from `*offset`, and moves that past them. */
void require_pattern(size_t *offset, const void *bytes, size_t count);

/* ---- Sockets, none of which blocks ---- */

struct endpoint {
    int fd;
    socklen_t length;
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    };
};

/* A socket that is bound to a loopback port, or to a path that has already been removed. It listens
 * unless the backlog is negative. */
struct endpoint bind_endpoint(int family, int backlog);

/* A plain socket that is connected to it, or a negative errno. */
int try_dial(const struct endpoint *endpoint);
int dial(const struct endpoint *endpoint);

/* A stream, with small buffers, and its far end. */
struct connection {
    struct reporter *stream;
    int fd, peer;
    size_t received; /* by the stream */
};

/* The stream's data is the connection. */
struct connection *open_connection(struct loop *loop, int family, notice_fn *callback);
struct reporter *new_stream(struct loop *loop, notice_fn *callback, void *data);

void shrink_buffers(int fd);

/* Waits outside the loop until poll(2) gives one of the events, a hang-up or an error. */
void await_events(int fd, short events);

/* Closes a TCP socket with a reset. */
void reset(int fd);

/* These two wait, so use them for more than fits in a buffer only from a thread. The second checks
 * the pattern up to the end of the input, or until it has `count` bytes. It gives how many came. */
void send_pattern(int fd, size_t offset, size_t count);
size_t receive_pattern(int fd, size_t count);

/* Starts a thread that receives the pattern from the peer, and one that waits for its count. */
void start_draining(const struct connection *connection, size_t count);
size_t finish_draining(void);

/* ---- Streams ---- */

/* Writes a stretch of the pattern with a new request, whose data is the stream's. */
struct reporter *write_pattern(struct reporter *stream, size_t offset, size_t count,
                               notice_fn *callback);

/* For a connection's LC_READ: checks data and returns true, or logs "end" or "error". */
bool takes_data(struct reporter *stream, const struct notice *notice);

/* The first passes each LC_READ to takes_data. The second logs "written" or "failed". */
notice_fn reads_pattern, logs_write;

/* A timer's callback, whose data is a stream. */
handle_fn closes_stream;

#endif

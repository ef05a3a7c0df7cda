/*
 * A server that sends the same messages to all of its connections, through the library's queue of
 * writes. Every fourth reader lags by a fixed number of messages, so that its socket is full.
 *
 * The readers are plain sockets on the loop's own thread, and their time is not counted. A round
 * begins once each has got its share of the last, so every loop does the same work.
 */
#include <errno.h>
#include <loopcheck/workload.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"

enum {
    BYTES,
    LAG,
};

enum {
    SLOW_EVERY = 4,
    SOCKET_BUFFER = 32 * 1024,
    LONGEST_MESSAGE = SOCKET_BUFFER / 2,
    ROUNDS_KEPT = 4096,
};

/* It goes with a stream. The counts are of messages. */
struct reader {
    int fd;
    uint64_t lag, submitted, written;
    lb_handles requests; /* a ring of lag + 1, whose data is the stream */
};

static lb_bench *bench;
static const lc_streams *streams;
static void *loop;
static lb_handles connections;
static char message[LONGEST_MESSAGE];
static struct iovec part = {message, 0};
static uint64_t rounds;
static uint64_t behind, fast_behind; /* readers whose share of this round is not yet written */
static uint64_t round_began, fast_times[ROUNDS_KEPT];
static size_t heap_at_start;

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static bool has_its_share(const struct reader *reader)
{
    return reader->written + reader->lag >= rounds;
}

static void submit(void *stream)
{
    struct reader *reader = LB_DATA(struct reader, stream);
    while (reader->submitted < rounds &&
           (streams->queues_writes || reader->submitted == reader->written)) {
        void *request = lb_handle(reader->requests, reader->submitted++ % (reader->lag + 1));
        *LB_DATA(void *, request) = stream;
        lb_require(bench, streams->write(loop, stream, request, &part, 1), "write to a stream");
    }
}

static void on_written(void *request, lc_notice notice, int64_t result, const void *bytes)
{
    void *stream = *LB_DATA(void *, request);
    struct reader *reader = LB_DATA(struct reader, stream);
    if (result < 0)
        bench->wrong("a write failed: %s", strerror((int)-result));
    const bool was_behind = !has_its_share(reader);
    reader->written++;
    behind -= was_behind;
    if (reader->lag == 0 && --fast_behind == 0)
        fast_times[(rounds - 1) % ROUNDS_KEPT] = clock_now() - round_began;
    submit(stream);
}

static void on_stream(void *stream, lc_notice notice, int64_t result, const void *bytes)
{
    bench->wrong("a stream that does not read had a callback");
}

static void read_shares(void)
{
    static char received[LONGEST_MESSAGE];
    const uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < bench->size; i++) {
        const struct reader *reader = LB_DATA(struct reader, lb_handle(connections, i));
        if (rounds > reader->lag &&
            (read(reader->fd, received, part.iov_len) != (ssize_t)part.iov_len ||
             memcmp(received, message, part.iov_len) != 0))
            bench->wrong("a write was reported, but its bytes did not arrive");
    }
    bench->exclude(clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void start_round(void)
{
    rounds++;
    for (size_t i = 0; i < bench->size; i++) {
        const struct reader *reader = LB_DATA(struct reader, lb_handle(connections, i));
        behind += !has_its_share(reader);
        fast_behind += reader->lag == 0;
    }
    round_began = clock_now();
    for (size_t i = 0; i < bench->size; i++)
        submit(lb_handle(connections, i));
}

/* Of the heap, and of the requests that a loop with a queue needs. */
static void report_memory(void)
{
    const size_t heap = heap_in_use();
    const uint64_t slow_readers = bench->size / SLOW_EVERY;
    double bytes = heap > heap_at_start ? (double)(heap - heap_at_start) : 0;
    for (size_t i = 0; i < bench->size; i++) {
        const struct reader *reader = LB_DATA(struct reader, lb_handle(connections, i));
        bytes += (double)((reader->submitted - reader->written) * streams->write_size);
    }
    bench->report("bytes", "B", bytes / (double)slow_readers);
}

/* The timing starts when the slow readers have fallen behind. */
static void on_turn(void *io, unsigned events)
{
    static bool is_over;
    if (behind > 0 || is_over)
        return;
    read_shares();
    for (size_t i = 0; i < bench->size && rounds > bench->parameters[LAG]; i++)
        is_over = !lb_next(bench);
    if (!is_over) {
        start_round();
        return;
    }
    report_memory();
    bench->percentiles("fast-", fast_times, rounds < ROUNDS_KEPT ? rounds : ROUNDS_KEPT);
    bench->stop();
}

static void set_report(void *handle, lc_report_fn *report)
{
    ((lc_report_header *)handle - 1)->report = report;
}

static void add_reader(void *stream, uint64_t lag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int)) != 0)
        bench->cannot("open a socket pair", -errno);
    const lb_handles requests =
        lb_handles_new(bench, lag + 1, streams->write_size, sizeof(void *), NULL);
    for (size_t i = 0; i <= lag; i++)
        set_report(lb_handle(requests, i), on_written);
    *LB_DATA(struct reader, stream) = (struct reader){ends[1], lag, .requests = requests};
    set_report(stream, on_stream);
    lb_require(bench, streams->open(loop, stream, ends[0]), "open a stream");
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    bench->cycle = bench->size;
    bench->need_descriptors(2 * bench->size);
    bench->idiom("stream", NULL);
    loop = bench->open(LB_IO | LB_STREAMS, LC_ALLOWS_CACHED_TIME);
    streams = bench->adapter->streams;
    if (strcmp(bench->adapter->name, "floor") == 0)
        bench->unsupported("bare system calls have no queue of writes");
    part.iov_len = bench->parameters[BYTES];
    for (size_t i = 0; i < part.iov_len; i++)
        message[i] = (char)(i % 127);
    connections =
        lb_handles_new(bench, bench->size, streams->stream_size, sizeof(struct reader), NULL);
    for (size_t i = 0; i < bench->size; i++)
        add_reader(lb_handle(connections, i),
                   (i + 1) % SLOW_EVERY == 0 ? bench->parameters[LAG] : 0);

    /* A descriptor that stays readable gives a callback in each turn. */
    const int fd = eventfd(1, EFD_NONBLOCK);
    lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
    void *io = lb_handle_new(bench, bench->adapter->io_size, on_turn);
    lb_require(bench, bench->adapter->io_start(loop, io, fd, LC_READABLE), "watch a descriptor");
    heap_at_start = heap_in_use();
    bench->run(NULL);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "stream-slow-reader",
        .operation = "queue a write and complete it, while every fourth reader lags behind",
        .metric = "cpu",
        .size = {"connections", NULL, 16, SLOW_EVERY, 10000},
        .parameters = {[BYTES] = {"bytes", "a message's length", 1024, 1, LONGEST_MESSAGE},
                       [LAG] = {"lag", "messages by which a slow reader is behind", 64, 1, 10000}},
        .sweeps = {{"size", {256}, .is_long = true}, {"bytes", {64, 16384}, .is_long = true}},
        .main_size = 16,
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}

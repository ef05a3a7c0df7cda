/*
 * Legal loops for streams and signals: phaseloop's adapter behind a wrapper that takes a freedom of
 * the contract. $LEGAL_LOOP names the freedom, or is "all". No case may fail on any of them.
 */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    PIECE = 700
};

/* A stream's flags, which follow phaseloop's own part of it. */
enum {
    IS_CLOSED = 1,
    IS_REPORTING = 2,
};

/* adapters/phaseloop/adapter.c, under another name. */
const lc_adapter *sound_adapter(void);

static const lc_adapter *sound;
static lc_report_fn *pass_on;
static const char *chosen;

static bool takes(const char *freedom)
{
    return strcmp(chosen, "all") == 0 || strcmp(chosen, freedom) == 0;
}

/* ---- Streams ---- */

static size_t flags_offset(void)
{
    return roundup(sound->streams->stream_size, _Alignof(unsigned));
}

static unsigned *flags_of(void *stream)
{
    return (void *)((char *)stream + flags_offset());
}

static void report_in_pieces(void *stream, const char *bytes, int64_t count)
{
    *flags_of(stream) |= IS_REPORTING;
    for (int64_t done = 0; done < count && !(*flags_of(stream) & IS_CLOSED); done += PIECE)
        pass_on(stream, LC_READ, MIN(PIECE, count - done), bytes + done);
    *flags_of(stream) &= ~(unsigned)IS_REPORTING;
}

static void on_stream_notice(void *stream, lc_notice notice, int64_t result, const void *bytes)
{
    if ((*flags_of(stream) & IS_CLOSED) && takes("closes_at_once"))
        return;
    if (notice == LC_READ && result > 0 && takes("reads_in_pieces"))
        report_in_pieces(stream, bytes, result);
    else
        pass_on(stream, notice, result, bytes);
}

/* A request's scratch word holds its stream. */
static void on_write_notice(void *request, lc_notice notice, int64_t result, const void *bytes)
{
    void *stream;
    memcpy(&stream, lc_scratch(request), sizeof stream);
    if (!(*flags_of(stream) & IS_CLOSED) || !takes("closes_at_once"))
        pass_on(request, notice, result, bytes);
}

static void *redirect(void *handle, lc_report_fn *report)
{
    lc_report_header *header = (lc_report_header *)handle - 1;
    if (header->report != report)
        pass_on = header->report;
    header->report = report;
    return handle;
}

static int stream_open(void *loop, void *stream, int fd)
{
    return sound->streams->open(loop, redirect(stream, on_stream_notice), fd);
}

static int stream_listen(void *loop, void *listener, int fd, int backlog)
{
    return sound->streams->listen(loop, redirect(listener, on_stream_notice), fd, backlog);
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t token)
{
    return sound->streams->accept(loop, listener, redirect(stream, on_stream_notice), token);
}

static int stream_connect(void *loop, void *stream, const struct sockaddr *address, size_t length)
{
    return sound->streams->connect(loop, redirect(stream, on_stream_notice), address, length);
}

static int read_stop(void *loop, void *stream)
{
    const int answer = sound->streams->read_stop(loop, stream);
    return *flags_of(stream) & IS_REPORTING ? LC_TOO_LATE : answer;
}

static int stream_write(void *loop, void *stream, void *request, const struct iovec *parts,
                        size_t count)
{
    struct pollfd state = {.fd = sound->streams->descriptor(loop, stream)};
    if (takes("fails_writes_at_once") && poll(&state, 1, 0) > 0)
        return -EPIPE;
    memcpy(lc_scratch(request), &stream, sizeof stream);
    return sound->streams->write(loop, stream, redirect(request, on_write_notice), parts, count);
}

static int shut_down_at_once(void *loop, void *stream)
{
    return shutdown(sound->streams->descriptor(loop, stream), SHUT_WR) == 0 ? LC_STOPPED : -errno;
}

static int stream_close(void *loop, void *stream)
{
    *flags_of(stream) |= IS_CLOSED;
    const int answer = sound->streams->close(loop, stream);
    return takes("closes_at_once") ? LC_STOPPED : answer;
}

/* ---- Signals: a stop that takes until the end of the turn ---- */

struct late_stop {
    void *loop, *watcher;
    _Alignas(max_align_t) lc_header header; /* an immediate follows */
};

static void finish_stop(void *immediate, unsigned events)
{
    const char *header = (char *)immediate - sizeof(lc_header);
    const struct late_stop *stop = (const void *)(header - offsetof(struct late_stop, header));
    sound->signals->stop(stop->loop, stop->watcher);
    lc_report(stop->watcher, LC_CLOSED, 0);
}

static int stop_signal_later(void *loop, void *watcher)
{
    struct late_stop *stop =
        (void *)((char *)watcher + roundup(sound->signals->size, _Alignof(max_align_t)));
    *stop = (struct late_stop){loop, watcher, {finish_stop, 0}};
    const int error = sound->immediate.start(loop, &stop->header + 1);
    return error != 0 ? error : LC_LATER;
}

const lc_adapter *loopcheck_adapter(void)
{
    static lc_adapter table;
    static lc_streams streams;
    static lc_signals signals;
    chosen = getenv("LEGAL_LOOP");
    if (chosen == NULL)
        return NULL;
    sound = sound_adapter();

    streams = *sound->streams;
    streams.stream_size = flags_offset() + sizeof(unsigned);
    streams.open = stream_open;
    streams.listen = stream_listen;
    streams.accept = stream_accept;
    streams.connect = stream_connect;
    streams.read_stop = read_stop;
    streams.write = stream_write;
    streams.close = stream_close;
    if (takes("has_no_write_queue")) {
        streams.queues_writes = false;
        streams.try_write = NULL;
        streams.shutdown = shut_down_at_once;
    }
    signals = *sound->signals;
    if (takes("stops_signals_later")) {
        signals.size = roundup(signals.size, _Alignof(max_align_t)) + sizeof(struct late_stop) +
                       sound->immediate.size;
        signals.stop = stop_signal_later;
    }

    table = *sound;
    table.name = "legal-streams";
    table.profile = LC_PROFILE_CORE;
    table.streams = &streams;
    table.signals = &signals;
    return &table;
}

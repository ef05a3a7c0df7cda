/*
 * Legal loops for streams and signals: phaseloop's adapter behind a wrapper that takes a freedom of
 * the contract. $LEGAL_LOOP names the freedom, or is "all". No case may fail on any of them.
 */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <phaseloop/stream.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    PIECE = 700,
    QUEUE_LIMIT = 4096,
};

/* The host's handle only points to this, since phaseloop may need its part for longer. */
struct stream {
    void *loop, *outer;
    bool is_closed, is_reporting;
    _Alignas(max_align_t) lc_report_header header; /* phaseloop's stream follows */
};

/* adapters/phaseloop/adapter.c, under another name. */
const lc_adapter *sound_adapter(void);

static const lc_adapter *sound;
static lc_report_fn *pass_on; /* the host's, which is the same for all handles */
static const char *chosen;

static bool takes(const char *freedom)
{
    return strcmp(chosen, "all") == 0 || strcmp(chosen, freedom) == 0;
}

/* It is never freed, so it is not taken from malloc, where it would count as a leak. */
static void *allocate(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static struct stream *stream_of(void *outer)
{
    return *(struct stream **)outer;
}

static void *inner_of(void *outer)
{
    return &stream_of(outer)->header + 1;
}

/* ---- What is put off until an immediate: notices, or writes ---- */

struct entry {
    struct stream *stream;
    void *handle;
    lc_notice notice;
    int64_t result; /* or the number of parts */
    const struct iovec *parts;
};

struct queue {
    void (*run)(const struct entry *entry);
    struct entry entries[QUEUE_LIMIT];
    size_t first, end;
};

static void flush(struct queue *queue)
{
    for (const size_t end = queue->end; queue->first < end;)
        queue->run(&queue->entries[queue->first++ % QUEUE_LIMIT]);
}

static struct queue writes;

static void deliver(const struct entry *entry)
{
    /* The writes that have been begun still fail, but those from now on are sent. */
    if (entry->notice == LC_WRITTEN && entry->result == -EINTR && takes("writes_after_a_failure")) {
        flush(&writes);
        ((pl_stream *)(void *)(&entry->stream->header + 1))->write_error = 0;
    }
    if (!entry->stream->is_closed || !takes("closes_at_once"))
        pass_on(entry->handle, entry->notice, entry->result, NULL);
}

static void submit(const struct entry *entry)
{
    struct stream *stream = entry->stream;
    const int error = sound->streams->write(stream->loop, &stream->header + 1, entry->handle,
                                            entry->parts, (size_t)entry->result);
    if (error != 0)
        abort();
}

static struct queue notices = {.run = deliver}, writes = {.run = submit};

static void flush_both(void *immediate, unsigned events)
{
    flush(&writes);
    flush(&notices);
}

static void put_off(struct queue *queue, struct entry entry)
{
    lc_header *header = allocate(sizeof *header + sound->immediate.size);
    header->notify = flush_both;
    if (queue->end - queue->first == QUEUE_LIMIT ||
        sound->immediate.start(entry.stream->loop, header + 1) != 0)
        abort();
    queue->entries[queue->end++ % QUEUE_LIMIT] = entry;
}

static void complete(struct entry entry)
{
    if (takes("completes_late"))
        put_off(&notices, entry);
    else
        deliver(&entry);
}

/* ---- Streams ---- */

static void report_in_pieces(struct stream *stream, const char *bytes, int64_t count)
{
    const int64_t piece = takes("reads_in_pieces") ? PIECE : count;
    stream->is_reporting = piece < count;
    for (int64_t done = 0; done < count && !stream->is_closed; done += piece)
        pass_on(stream->outer, LC_READ, MIN(piece, count - done), bytes + done);
    stream->is_reporting = false;
}

static void on_stream_notice(void *inner, lc_notice notice, int64_t result, const void *bytes)
{
    char *header = (char *)inner - sizeof(lc_report_header);
    struct stream *stream = (void *)(header - offsetof(struct stream, header));
    const struct entry entry = {stream, stream->outer, notice, result, NULL};
    if (notice == LC_READ && result > 0)
        report_in_pieces(stream, bytes, result);
    else if (notice == LC_SHUT_DOWN || notice == LC_CLOSED || notice == LC_CONNECTED)
        complete(entry);
    else
        deliver(&entry);
}

/* A request's scratch word holds its stream. */
static void on_write_notice(void *request, lc_notice notice, int64_t result, const void *bytes)
{
    struct stream *stream;
    memcpy(&stream, lc_scratch(request), sizeof(struct stream *));
    complete((struct entry){stream, request, notice, result, NULL});
}

static void *begin(void *loop, void *outer)
{
    struct stream *stream = allocate(sizeof *stream + sound->streams->stream_size);
    *stream = (struct stream){loop, outer, .header.report = on_stream_notice};
    pass_on = ((lc_report_header *)outer - 1)->report;
    *(struct stream **)outer = stream;
    return inner_of(outer);
}

static int stream_open(void *loop, void *stream, int fd)
{
    return sound->streams->open(loop, begin(loop, stream), fd);
}

static int stream_listen(void *loop, void *listener, int fd, int backlog)
{
    return sound->streams->listen(loop, begin(loop, listener), fd, backlog);
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t token)
{
    return sound->streams->accept(loop, inner_of(listener), begin(loop, stream), token);
}

static int stream_connect(void *loop, void *stream, const struct sockaddr *address, size_t length)
{
    return sound->streams->connect(loop, begin(loop, stream), address, length);
}

static int accept_resume(void *loop, void *listener)
{
    return sound->streams->accept_resume(loop, inner_of(listener));
}

static int descriptor(void *loop, void *stream)
{
    return sound->streams->descriptor(loop, inner_of(stream));
}

static int read_start(void *loop, void *stream)
{
    return sound->streams->read_start(loop, inner_of(stream));
}

static int read_stop(void *loop, void *stream)
{
    const int answer = sound->streams->read_stop(loop, inner_of(stream));
    return stream_of(stream)->is_reporting ? LC_TOO_LATE : answer;
}

static int stream_write(void *loop, void *outer, void *request, const struct iovec *parts,
                        size_t count)
{
    struct stream *stream = stream_of(outer);
    struct pollfd state = {.fd = descriptor(loop, outer)};
    if (takes("fails_writes_at_once") && poll(&state, 1, 0) > 0)
        return -EPIPE;
    memcpy(lc_scratch(request), &stream, sizeof(struct stream *));
    ((lc_report_header *)request - 1)->report = on_write_notice;
    if (!takes("merges_writes"))
        return sound->streams->write(loop, inner_of(outer), request, parts, count);
    put_off(&writes, (struct entry){stream, request, LC_WRITTEN, (int64_t)count, parts});
    return 0;
}

static int64_t try_write(void *loop, void *stream, const void *bytes, size_t count)
{
    flush(&writes);
    return sound->streams->try_write(loop, inner_of(stream), bytes, count);
}

static int shut_down(void *loop, void *stream)
{
    flush(&writes);
    if (!takes("has_no_write_queue"))
        return sound->streams->shutdown(loop, inner_of(stream));
    return shutdown(descriptor(loop, stream), SHUT_WR) == 0 ? LC_STOPPED : -errno;
}

static int stream_close(void *loop, void *stream)
{
    flush(&writes);
    stream_of(stream)->is_closed = true;
    const int answer = sound->streams->close(loop, inner_of(stream));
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

    const bool queues_writes = !takes("has_no_write_queue");
    streams = (lc_streams){
        .stream_size = sizeof(struct stream *),
        .write_size = sound->streams->write_size,
        .queues_writes = queues_writes,
        .open = stream_open,
        .listen = stream_listen,
        .connect = stream_connect,
        .accept = stream_accept,
        .accept_resume = accept_resume,
        .descriptor = descriptor,
        .read_start = read_start,
        .read_stop = read_stop,
        .write = stream_write,
        .try_write = queues_writes ? try_write : NULL,
        .shutdown = shut_down,
        .close = stream_close,
    };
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
    table.stream_bind = NULL;
    table.passing = NULL;
    table.set_input_ref = NULL;
    return &table;
}

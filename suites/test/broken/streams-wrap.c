#include "suites/test/broken/streams.h"

lc_streams faulty_streams;
lc_signals faulty_signals;
lc_children faulty_children;
void *only_loop;

static lc_report_fn *notice_filter;

/* The host's functions. */
static lc_report_fn *of_streams, *of_signals, *of_children;

void pass_on(NOTICE_PARAMETERS)
{
    const bool is_of_child = notice == LC_EXITED || notice == LC_KILLED;
    (is_of_child              ? of_children
     : notice == LC_SIGNALLED ? of_signals
                              : of_streams)(handle, notice, result, bytes);
}

static void *filtered_from(lc_report_fn **host, void *loop, void *handle)
{
    lc_report_header *header = (lc_report_header *)handle - 1;
    only_loop = loop;
    if (header->report != notice_filter)
        *host = header->report;
    if (notice_filter != NULL)
        header->report = notice_filter;
    return handle;
}

static void *filtered(void *loop, void *stream)
{
    return filtered_from(&of_streams, loop, stream);
}

static int open_filtered(void *loop, void *stream, int fd)
{
    return sound->streams->open(loop, filtered(loop, stream), fd);
}

static int listen_filtered(void *loop, void *listener, int fd, int backlog)
{
    return sound->streams->listen(loop, filtered(loop, listener), fd, backlog);
}

static int connect_filtered(void *loop, void *stream, const struct sockaddr *address, size_t length)
{
    return sound->streams->connect(loop, filtered(loop, stream), address, length);
}

static int accept_filtered(void *loop, void *listener, void *stream, int64_t token)
{
    return sound->streams->accept(loop, listener, filtered(loop, stream), token);
}

static int write_filtered(void *loop, void *stream, void *request, const struct iovec *parts,
                          size_t count)
{
    return sound->streams->write(loop, stream, filtered(loop, request), parts, count);
}

static int open_passing_filtered(void *loop, void *stream, int fd)
{
    return sound->passing->open(loop, filtered(loop, stream), fd);
}

int start_filtered(void *loop, void *watcher, int number)
{
    return sound->signals->start(loop, filtered_from(&of_signals, loop, watcher), number);
}

static int spawn_filtered(void *loop, void *child, const lc_command *command)
{
    return sound->children->spawn(loop, filtered_from(&of_children, loop, child), command);
}

void alter_tables(lc_adapter *table, lc_report_fn *filter)
{
    notice_filter = filter;
    faulty_streams = *sound->streams;
    faulty_streams.open = open_filtered;
    faulty_streams.listen = listen_filtered;
    faulty_streams.connect = connect_filtered;
    faulty_streams.accept = accept_filtered;
    faulty_streams.write = write_filtered;
    faulty_signals = *sound->signals;
    faulty_signals.start = start_filtered;
    faulty_children = *sound->children;
    faulty_children.spawn = spawn_filtered;
    static lc_passing passing;
    passing = *sound->passing;
    passing.open = open_passing_filtered;
    table->passing = &passing;
    table->streams = &faulty_streams;
    table->signals = &faulty_signals;
    table->children = &faulty_children;
}

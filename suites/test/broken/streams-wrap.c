#include "suites/test/broken/streams.h"

lc_streams faulty_streams;
lc_signals faulty_signals;
lc_children faulty_children;
void *only_loop;
lc_report_fn *pass_on;

static lc_report_fn *notice_filter;

/* The host has one function for all of its handles. */
static void *filtered(void *loop, void *handle)
{
    lc_report_header *header = (lc_report_header *)handle - 1;
    only_loop = loop;
    if (header->report != notice_filter)
        pass_on = header->report;
    if (notice_filter != NULL)
        header->report = notice_filter;
    return handle;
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

int start_filtered(void *loop, void *watcher, int number)
{
    return sound->signals->start(loop, filtered(loop, watcher), number);
}

static int spawn_filtered(void *loop, void *child, const lc_command *command)
{
    return sound->children->spawn(loop, filtered(loop, child), command);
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
    table->streams = &faulty_streams;
    table->signals = &faulty_signals;
    table->children = &faulty_children;
}

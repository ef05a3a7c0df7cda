#include "http.h"

#include <errno.h>
#include <phaseloop/await.h>
#include <phaseloop/flow.h>
#include <phaseloop/signal.h>
#include <phaseloop/stream.h>
#include <phaseloop/worker.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

enum {
    DEFAULT_ROUNDS = 5000,
    MAX_ROUNDS = 10000000,
    SLICE_US = 500,
    QUEUE_LIMIT = 16,
    READ_TIMEOUT_MS = 5000,
};

static enum mode report_mode;
static pl_workers *workers;
static unsigned reports, users; /* the users of `workers`: each connection, and the listener */

/* ---- The report: a stand-in for any long computation ---------------------------------------- */

struct report {
    long rounds_left;
    uint64_t digest;
};

static int64_t compute_round(void *argument)
{
    struct report *report = argument;
    for (int i = 0; i < 10000; i++)
        report->digest = (report->digest ^ report->digest >> 29) * 0x9e3779b97f4a7c15 + 1;
    return --report->rounds_left;
}

static int64_t compute_all(pl_loop *loop, void *report)
{
    while (compute_round(report) > 0)
        continue;
    return 0;
}

static int64_t make_report(pl_loop *loop, pl_coroutine *self, struct report *report)
{
    pl_op op = {0};
    if (report_mode == INLINE)
        return compute_all(loop, report);
    if (report_mode == SLICES)
        pl_slices(loop, &op, SLICE_US, compute_round, report);
    else
        pl_workers_run(loop, &op, workers, compute_all, report);
    return pl_await_op(self, &op);
}

/* ---- A connection --------------------------------------------------------------------------- */

static bool read_head(pl_loop *loop, pl_coroutine *self, pl_stream *stream, char *head, size_t size)
{
    pl_abort timeout = {0};
    pl_op op = {.abort = &timeout};
    pl_abort_after(loop, &timeout, READ_TIMEOUT_MS);
    int64_t count = 1;
    for (size_t used = 0; count > 0 && strstr(head, "\r\n\r\n") == NULL; used += (size_t)count) {
        pl_stream_read(loop, &op, stream, head + used, size - used - 1);
        count = pl_await_op(self, &op);
    }
    pl_abort_reset(loop, &timeout);
    return count > 0;
}

/* Returns the status line. */
static const char *route(pl_loop *loop, pl_coroutine *self, const char *path, char *body,
                         size_t size)
{
    if (strcmp(path, "/health") == 0) {
        snprintf(body, size, "ok, reports under way: %u\n", reports);
        return "200 OK";
    }
    struct report report = {0};
    if (strcmp(path, "/report") == 0)
        report.rounds_left = DEFAULT_ROUNDS;
    else if (strncmp(path, "/report/", 8) == 0)
        report.rounds_left = parse_number(path + 8, MAX_ROUNDS);
    if (report.rounds_left <= 0)
        return "404 Not Found";

    reports++;
    int64_t result = make_report(loop, self, &report);
    reports--;
    if (result < 0)
        return "503 Service Unavailable";
    snprintf(body, size, "%016llx\n", (unsigned long long)report.digest);
    return "200 OK";
}

static void release_workers(void)
{
    if (--users == 0)
        pl_workers_close(workers);
}

static pl_outcome answer(pl_loop *loop, pl_coroutine *self, void *fd)
{
    pl_stream stream = {0};
    char text[4096] = "", path[64] = "", body[64] = "";
    users++;
    if (pl_stream_open(&stream, *(int *)fd) != 0) {
        close(*(int *)fd);
    } else if (read_head(loop, self, &stream, text, sizeof text)) {
        sscanf(text, "GET %63s", path);
        const char *status = route(loop, self, path, body, sizeof body);
        int size = snprintf(text, sizeof text,
                            "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
                            status, strlen(body), body);
        pl_op op = {0};
        pl_stream_write(loop, &op, &stream, text, (size_t)size);
        pl_await_op(self, &op);
    }
    pl_stream_close(loop, NULL, &stream);
    release_workers();
    return (pl_outcome){0};
}

/* ---- The service ---------------------------------------------------------------------------- */

static pl_stream server;

static pl_outcome accept_all(pl_loop *loop, pl_coroutine *self, void *data)
{
    pl_op op = {.abort = data};
    users++;
    while (op.abort->reason == 0) {
        pl_stream_accept(loop, &op, &server);
        int fd = (int)pl_await_op(self, &op);
        if (fd >= 0 && pl_async(loop, answer, &fd, 0, NULL) != 0)
            close(fd);
    }
    pl_stream_close(loop, NULL, &server);
    release_workers();
    return (pl_outcome){0};
}

int http_serve(pl_loop *loop, int listener, enum mode mode, pl_abort *stop)
{
    /* One core is left for the loop. */
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    report_mode = mode;
    check(pl_workers_new(loop, cores > 1 ? (unsigned)cores - 1 : 1, QUEUE_LIMIT, &workers),
          "make a pool of workers");
    check(pl_stream_open(&server, listener), "use the listener");
    check(pl_async(loop, accept_all, stop, 0, NULL), "start a coroutine");
    return (int)check(pl_run(loop), "run the loop");
}

int http_listen(uint16_t port)
{
    pl_address address;
    pl_address_ip(&address, "127.0.0.1", port);
    int listener = (int)check(pl_listen(&address), "listen");
    check(pl_address_of(&address, listener), "find the port");
    dprintf(STDOUT_FILENO, "http://127.0.0.1:%u\n", pl_address_port(&address));
    return listener;
}

static void on_signal(pl_loop *loop, pl_signal *signal, int number)
{
    pl_abort_now(loop, signal->data, -EINTR);
}

void stop_on_signals(pl_loop *loop, pl_abort *stop)
{
    static pl_signal watchers[2];
    for (int i = 0; i < 2; i++) {
        watchers[i] = (pl_signal){.data = stop};
        check(pl_signal_start(loop, &watchers[i], i == 0 ? SIGINT : SIGTERM, on_signal),
              "watch a signal");
        pl_unref(loop, &watchers[i].io.handle);
    }
}

int parse_mode(const char *text)
{
    static const char *const names[] = {"inline", "slices", "workers"};
    int found = WORKERS;
    while (found >= 0 && strcmp(text, names[found]) != 0)
        found--;
    return found;
}

long parse_number(const char *text, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    return end != text && *end == '\0' && number >= 0 && number <= most ? number : -1;
}

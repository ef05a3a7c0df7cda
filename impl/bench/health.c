/*
 * Usage: health FOLDER_OF_EXAMPLES
 *
 * Measures /health on the example servers while /report is being computed, and prints a page of
 * Markdown. print_method gives the method.
 */
#include <phaseloop/await.h>
#include <phaseloop/stream.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../examples/check.h"

enum {
    ROUNDS = 7,
    REQUESTS = 1000,
    GAP_NS = 2000000,
};

enum figure {
    P50,
    P99,
    REPORT_MS,
    REPORTS_PER_SECOND,
    FIGURES
};

static struct setup {
    const char *program, *mode, *processes;
    int clients; /* each asks for one report after another */
    double figures[FIGURES][ROUNDS];
} setups[] = {
    {"server", "workers", .clients = 0},       {"server", "inline", .clients = 1},
    {"server", "slices", .clients = 1},        {"server", "workers", .clients = 2},
    {"cluster", "inline", "1", .clients = 2},  {"cluster", "inline", "2", .clients = 2},
    {"cluster", "workers", "1", .clients = 4}, {"cluster", "workers", "2", .clients = 4},
};

static struct round {
    pl_address address;
    uint64_t began, last_report;
    int sent, answered, reports;
    double latencies[REQUESTS], report_ms;
} current;

/* In milliseconds, from before the connect to the end of the answer. */
static double get(pl_loop *loop, pl_coroutine *self, const char *path)
{
    pl_stream stream = {0};
    pl_op op = {0};
    char text[256];
    uint64_t began = pl_update_time(loop);
    pl_stream_connect(loop, &op, &stream, &current.address);
    check(pl_await_op(self, &op), "connect");
    int size = snprintf(text, sizeof text, "GET %s HTTP/1.0\r\n\r\n", path);
    pl_stream_write(loop, &op, &stream, text, (size_t)size);
    check(pl_await_op(self, &op), "send a request");
    size_t used = 0;
    for (int64_t count = 1; count > 0; used += (size_t)count) {
        pl_stream_read(loop, &op, &stream, text + used, sizeof text - used);
        count = check(pl_await_op(self, &op), "read an answer");
    }
    if (used < 12 || memcmp(text, "HTTP/1.1 200", 12) != 0)
        errx(EXIT_FAILURE, "%s was answered with: %.*s", path, (int)used, text);
    pl_stream_close(loop, NULL, &stream);
    return (double)(pl_update_time(loop) - began) / 1e6;
}

static pl_outcome ask_for_reports(pl_loop *loop, pl_coroutine *self, void *data)
{
    while (current.sent < REQUESTS) {
        double took = get(loop, self, "/report");
        current.report_ms += took;
        current.reports++;
        current.last_report = pl_now(loop);
    }
    return (pl_outcome){0};
}

static pl_outcome ask_for_health(pl_loop *loop, pl_coroutine *self, void *data)
{
    double took = get(loop, self, "/health");
    current.latencies[current.answered++] = took;
    return (pl_outcome){0};
}

static void start_health_request(pl_loop *loop, pl_timer *timer)
{
    check(pl_async(loop, ask_for_health, NULL, 0, NULL), "start a coroutine");
    if (++current.sent < REQUESTS)
        pl_timer_start_at(loop, timer, current.began + (uint64_t)current.sent * GAP_NS,
                          start_health_request);
}

static pid_t start_server(const struct setup *setup, FILE **output)
{
    int ends[2];
    pid_t pid = pipe(ends) == 0 ? fork() : -1;
    if (pid < 0)
        err(EXIT_FAILURE, "cannot start a server");
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(ends[1], STDOUT_FILENO);
        execl(setup->program, setup->program, setup->mode, "0", setup->processes, NULL);
        err(EXIT_FAILURE, "cannot run %s", setup->program);
    }
    close(ends[1]);
    *output = fdopen(ends[0], "r");
    char line[64];
    if (fgets(line, sizeof line, *output) == NULL)
        errx(EXIT_FAILURE, "%s did not start", setup->program);
    pl_address_ip(&current.address, "127.0.0.1",
                  (uint16_t)strtol(strrchr(line, ':') + 1, NULL, 10));
    for (long left = setup->processes != NULL ? strtol(setup->processes, NULL, 10) : 0; left > 0;
         left--)
        if (fgets(line, sizeof line, *output) == NULL)
            errx(EXIT_FAILURE, "a member did not start");
    return pid;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(pl_loop *loop, struct setup *setup, int round)
{
    FILE *output;
    pl_timer timer = {0};
    current = (struct round){0};
    pid_t server = start_server(setup, &output);
    current.began = pl_update_time(loop);
    for (int i = 0; i < setup->clients; i++)
        check(pl_async(loop, ask_for_reports, NULL, 0, NULL), "start a coroutine");
    start_health_request(loop, &timer);
    check(pl_run(loop), "run the loop");

    int status;
    if (kill(server, SIGTERM) != 0 || waitpid(server, &status, 0) != server || status != 0)
        errx(EXIT_FAILURE, "%s did not stop cleanly", setup->program);
    fclose(output);
    qsort(current.latencies, REQUESTS, sizeof(double), ascending);
    setup->figures[P50][round] = current.latencies[REQUESTS / 2 - 1];
    setup->figures[P99][round] = current.latencies[REQUESTS * 99 / 100 - 1];
    if (current.reports > 0) {
        setup->figures[REPORT_MS][round] = current.report_ms / current.reports;
        setup->figures[REPORTS_PER_SECOND][round] =
            current.reports * 1e9 / (double)(current.last_report - current.began);
    }
}

static void print_row(struct setup *setup)
{
    for (int figure = 0; figure < FIGURES; figure++)
        qsort(setup->figures[figure], ROUNDS, sizeof(double), ascending);
    const double *p99 = setup->figures[P99];
    printf("| %s %s %s | %d | %.2f | %.2f (%.2f to %.2f) | %.0f | %.1f |\n", setup->program,
           setup->mode, setup->processes != NULL ? setup->processes : "", setup->clients,
           setup->figures[P50][ROUNDS / 2], p99[ROUNDS / 2], p99[0], p99[ROUNDS - 1],
           setup->figures[REPORT_MS][ROUNDS / 2], setup->figures[REPORTS_PER_SECOND][ROUNDS / 2]);
}

static void print_method(void)
{
    char date[16];
    struct utsname system;
    strftime(date, sizeof date, "%F", gmtime(&(time_t){time(NULL)}));
    uname(&system);
    printf(
        "# /health on phaseloop's example servers\n\n"
        "`make bench-health` wrote this file. A request for `/health` starts every %d ms,\n"
        "whether or not the last has been answered, so a stall counts for all that it delays.\n"
        "Meanwhile each report client asks for one `/report` after another. A row gives the\n"
        "server's command line, and medians of %d rounds of %d requests. The servers take turns,\n"
        "and each round starts a fresh one. The clients share the servers' cores, so when workers\n"
        "fill all of those, a request also waits for the kernel's scheduler.\n\n"
        "Measured on %s, on %ld cores, %s %s.\n\n",
        GAP_NS / 1000000, ROUNDS, REQUESTS, date, sysconf(_SC_NPROCESSORS_ONLN), system.sysname,
        system.release);
}

int main(int argc, char **argv)
{
    const size_t count = sizeof setups / sizeof *setups;
    pl_loop *loop;
    if (argc != 2 || chdir(argv[1]) != 0)
        errx(2, "usage: health FOLDER_OF_EXAMPLES");
    check(pl_loop_new(&loop), "make a loop");
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            measure(loop, &setups[i], round);

    print_method();
    puts("| Server | Report clients | /health p50, ms | p99 (range) | /report, ms | Reports/s |\n"
         "|---|---|---|---|---|---|");
    for (size_t i = 0; i < count; i++)
        print_row(&setups[i]);
    return pl_loop_free(loop);
}

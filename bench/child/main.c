/* The child that takes one sample: one workload on one adapter. */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "adapters/harness/child/blocks.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/start.h"
#include "adapters/harness/child/table.h"
#include "bench/child/checksum.h"
#include "bench/child/cores.h"
#include "bench/child/load.h"
#include "bench/child/meter.h"
#include "bench/child/restart.h"

enum {
    POOL_THREADS = 4,
    CACHE_LINE = 64,
    SPARE_DESCRIPTORS = 16, /* the standard streams, and the loop's own */
};

static const lc_adapter *library;
static lc_adapter table;
static struct loop *loop;
static struct sample_request *request;
static struct sample_reply *reply;
static lb_bench bench;
static void (*on_client_done)(void); /* NULL unless there is a client */

static capabilities require_support(unsigned workload_needs)
{
    /* In the order of enum lb_need. */
    static const enum capability all[] = {CAP_IO, CAP_WAKE, CAP_JOB, CAP_TICK, CAP_IMMEDIATE};
    const struct support_table support = support_table_of(library);
    capabilities needs = 0;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        const capabilities need = (capabilities)(workload_needs >> i & 1) << all[i];
        if (support_for(support, need) == SUPPORT_ABSENT)
            host_unsupported("the loop has no %s", capability_name(all[i]));
        needs |= need;
    }
    if ((workload_needs & LB_STREAMS) && library->streams == NULL)
        host_unsupported("the adapter has no streams");
    reply->support = support_for(support, needs);
    return needs;
}

static void *open_loop(unsigned workload_needs, unsigned create_flags)
{
    if (loop != NULL)
        host_fail(0, "open a second loop in one sample");
    const capabilities needs =
        require_support(workload_needs | (on_client_done != NULL ? LB_IO : 0U));
    reply->needs = workload_needs;
    loop = loop_open(library, needs, create_flags);
    table_complete(&table, loop, needs);
    restart_complete(&table, library);
    loop->referenced++; /* for the workload's handles, which the layer does not see */
    return loop->native;
}

static void size_pool(unsigned threads)
{
    loop_configure_pool(library, threads);
}

static void (*first_callback)(void);

/* Here and in `stop`, every blocking turn is taken to sleep after its callbacks. That costs a timer
 * twice in a run, where the trial would cost a second loop in each sample. */
static void on_first(struct handle *timer, unsigned events)
{
    first_callback();
    loop_end_turn_if_needed(loop);
}

static void on_client_ended(struct handle *io, unsigned events)
{
    static bool has_ended; /* a watcher that does not stop at once sends one more notice */
    struct pollfd client = {.fd = bench.client_fd, .events = POLLIN};
    if (has_ended || poll(&client, 1, 0) == 0) /* the call may be spurious */
        return;
    has_ended = true;
    handle_stop(io);
    load_finish();
    on_client_done();
}

static void run(void (*first)(void))
{
    if (loop == NULL)
        host_fail(0, "run the loop before the workload has called `open`");
    first_callback = first;
    if (first != NULL)
        handle_start_timer(handle_new(loop, KIND_TIMEOUT, on_first, NULL), library->min_delay);
    if (on_client_done != NULL)
        handle_watch(handle_new(loop, KIND_WATCHER, on_client_ended, NULL), bench.client_fd,
                     LC_READABLE);
    loop_run(loop);
    if (!loop->stopped)
        host_wrong("the loop ended with callbacks still to come");
}

static void stop(void)
{
    loop_stop(loop);
    loop_end_turn_if_needed(loop);
}

static void add_idiom(const char *topic, const char *otherwise)
{
    const char *text = otherwise;
    for (const lc_note *note = library->notes; note != NULL && note->topic != NULL; note++)
        if (topic != NULL && strcmp(note->topic, topic) == 0)
            text = note->text;
    size_t length = strnlen(reply->idiom, sizeof reply->idiom - 1);
    if (text != NULL)
        snprintf(reply->idiom + length, sizeof reply->idiom - length, "%s%s",
                 length > 0 ? "; " : "", text);
}

static void *allocate(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, CACHE_LINE, size) != 0)
        host_fail(-ENOMEM, "allocate %zu bytes", size);
    explicit_bzero(memory, size);
    return memory;
}

/* The host has already raised the limit as far as it goes. */
static void need_descriptors(uint64_t count)
{
    struct rlimit limit;
    count += SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && count > limit.rlim_cur)
        host_unsupported("it needs %" PRIu64 " descriptors, and the hard limit is %" PRIu64
                         " (ulimit -Hn)",
                         count, (uint64_t)limit.rlim_cur);
}

static HOST_NORETURN void cannot(const char *action, int error)
{
    if (error == -ENOTSUP)
        host_unsupported("the library has no way to %s like this", action);
    host_fail(error, "%s", action);
}

static int start_client(const lb_load *load)
{
    if (loop != NULL)
        host_fail(0, "start the client after the workload has called `open`");
    /* A client that reconnects may do so before the server has closed its last connection. */
    const bool needs_two = (load->flags & (LB_RELAYED | LB_RECONNECTS)) != 0;
    need_descriptors(load->connections * (needs_two ? 2 : 1));
    const char *command = getenv(SERVER_VARIABLE);
    if (command != NULL) {
        reply->plain = false;
        *reply->idiom = '\0';
        load_external_server(load, request, command);
        host_complete();
    }
    on_client_done = load->done != NULL ? load->done : stop;
    return load_start(load, request, &bench.client_fd);
}

static lb_bench bench = {
    .adapter = &table,
    .open = open_loop,
    .size_pool = size_pool,
    .run = run,
    .stop = stop,
    .start = meter_start,
    .finish = meter_finish,
    .report = meter_report,
    .percentiles = meter_percentiles,
    .curve = meter_curve,
    .idiom = add_idiom,
    .allocate = allocate,
    .need_descriptors = need_descriptors,
    .wrong = host_wrong,
    .unsupported = host_unsupported,
    .cannot = cannot,
    .lap = meter_lap,
    .exclude = meter_exclude,
    .resident = meter_resident,
    .cancel_and_start = restart_by_cancel,
    .start_client = start_client,
    .finish_client = load_finish,
};

static const lb_workload *load_workload(void)
{
    void *file = dlopen(request->file, RTLD_NOW);
    void *entry = file != NULL ? dlsym(file, "loopbench_workloads") : NULL;
    if (entry == NULL)
        host_fail(0, "load the workload: %s", dlerror());
    for (const lb_workload *at = ((const lb_workload *(*)(void))entry)(); at->contract != 0;
         at = workload_after(at))
        if (strcmp(at->name, request->workload) == 0)
            return at;
    host_unsupported("there is no such workload");
}

static void serve(const lc_adapter *adapter, void *payload)
{
    request = payload;
    library = adapter;
    table = *adapter;
    reply = &request->reply;

    if (request->kind == SAMPLE_CHECKSUM) {
        open_loop(0, 0); /* which may load more */
        reply->checksum = checksum_of_loaded_files();
        return;
    }
    if (request->wants_blocks)
        blocks_record_in(&request->blocks);
    cores_choose(request->seed, request->cores);
    const lb_workload *workload = load_workload();
    size_pool(POOL_THREADS);
    bench.size = request->size;
    bench.plain = request->plain || library->streams == NULL;
    reply->plain = bench.plain && workload->contract > 1 && (workload->traits & LB_ECHO_SERVER);
    reply->is_redundant = request->plain && library->streams == NULL;
    if (reply->is_redundant)
        host_unsupported("the adapter has no streams");
    bench.way = request->way;
    bench.random = request->seed;
    memcpy(bench.parameters, request->parameters, sizeof bench.parameters);
    meter_open(&bench, request);
    workload->sample(&bench);
}

int main(int argc, char **argv)
{
    child_main(argc, argv, serve);
}

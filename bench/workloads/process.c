/* Child processes and signals. */
#include <errno.h>
#include <inttypes.h>
#include <loopcheck/workload.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static lb_bench *bench;
static void *loop;

static void *new_handle(size_t size, lc_report_fn *report)
{
    void *handle = lb_handle_malloc(bench, size, 0);
    ((lc_report_header *)handle - 1)->report = report;
    return handle;
}

/* ---- One child at a time ---- */

static void start_child(void);

static void on_child(void *child, lc_notice notice, int64_t result, const void *bytes)
{
    if (result < 0)
        bench->cannot("start /bin/true", (int)result);
    if (notice != LC_EXITED || result != 0)
        bench->wrong("a child that exited with 0 was reported with %" PRId64, result);
    if (lb_next(bench))
        start_child();
    else
        bench->stop();
}

/* The contract does not let a child's handle be used again. */
static void start_child(void)
{
    const lc_command command = {(const char *const[]){"/bin/true", NULL}, -1, -1};
    const lc_children *children = bench->adapter->children;
    void *child = new_handle(children->size, on_child);
    if (children->spawn != NULL) {
        lb_require(bench, children->spawn(loop, child, &command), "start /bin/true");
        return;
    }
    pid_t pid;
    lb_require(bench,
               -posix_spawn(&pid, command.arguments[0], NULL, NULL,
                            (char *const *)command.arguments, environ),
               "start /bin/true");
    lb_require(bench, children->watch(loop, child, pid), "watch a child");
}

static void sample_spawn(lb_bench *the_bench)
{
    bench = the_bench;
    if (bench->adapter->children == NULL)
        bench->unsupported("the adapter has no child processes");
    if (bench->adapter->children->spawn == NULL)
        bench->idiom(NULL, "posix_spawn, and then a watcher of the child");
    bench->allocate(bench->size << 20);
    loop = bench->open(0, LC_ALLOWS_CACHED_TIME | LC_NEEDS_CHILDREN);
    bench->run(start_child);
}

/* ---- Signals, each sent again from its callback. Every library can watch these four. ---- */

static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGWINCH};
static pid_t own_process;
static bool is_sent[NSIG];
static uint64_t in_flight;

static void send_signal(int number)
{
    is_sent[number] = true;
    lb_require(bench, kill(own_process, number) != 0 ? -errno : 0, "send a signal");
}

static void on_signal(void *watcher, lc_notice notice, int64_t number, const void *bytes)
{
    if (number <= 0 || number >= NSIG || !is_sent[number])
        bench->wrong("a signal was reported that had not been sent");
    is_sent[number] = false;
    if (lb_next(bench))
        send_signal((int)number);
    else if (--in_flight == 0)
        bench->stop();
}

static void send_signals(void)
{
    for (in_flight = 0; in_flight < bench->size; in_flight++)
        send_signal(numbers[in_flight]);
}

static void sample_signal(lb_bench *the_bench)
{
    bench = the_bench;
    const lc_signals *signals = bench->adapter->signals;
    if (signals == NULL)
        bench->unsupported("the adapter has no signal watchers");
    own_process = getpid();
    bench->cycle = bench->size;
    loop = bench->open(0, LC_ALLOWS_CACHED_TIME);
    for (size_t i = 0; i < bench->size; i++)
        lb_require(bench, signals->start(loop, new_handle(signals->size, on_signal), numbers[i]),
                   "watch a signal");
    bench->run(send_signals);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "spawn",
        .operation = "start a child process that exits at once, and get its status",
        .metric = "wall",
        .size = {"MiB of memory in the parent", NULL, 1, 1, 8192},
        .sweep = {64},
        .traits = LB_SLICES,
        .sample = sample_spawn,
    },
    {
        .contract = LB_CONTRACT,
        .name = "signal",
        .operation = "send the process a signal, and run its watcher's callback",
        .metric = "cpu",
        .size = {"signals at a time", NULL, 1, 1, sizeof numbers / sizeof *numbers},
        .sweeps = {{"size", {4}, .is_long = true}},
        .traits = LB_SLICES,
        .sample = sample_signal,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}

#include "bench/child/load.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "bench/child/client.h"
#include "bench/child/connection.h"
#include "bench/child/cores.h"
#include "bench/child/meter.h"

static struct client_plan plan;
static struct client_result *result; /* shared with the client */
static struct sample_reply *reply;
static pid_t client;

static int checked(int answer, const char *action)
{
    return host_require(answer < 0 ? -errno : answer, action);
}

static void prepare(const lb_load *load, struct sample_request *request)
{
    if (result != NULL)
        host_fail(0, "start a second client in one sample");
    const bool is_paced = load->rate > 0, reconnects = (load->flags & LB_RECONNECTS) != 0;
    if (load->connections == 0 || load->bytes == 0 || is_paced != (load->requests > 0))
        host_fail(0, "start the client: a load needs `connections` and `bytes`, and has either "
                     "both `rate` and `requests` or neither");
    if ((load->depth > 1) + is_paced + reconnects > 1)
        host_fail(0, "start the client: a load has at most one of `depth`, `rate` and "
                     "LB_RECONNECTS");
    plan = (struct client_plan){*load, .duration = request->duration, .kind = request->kind,
                                .slices = request->slices};
    reply = &request->reply;
    plan.load.depth = load->depth > 0 ? load->depth : 1;
    result = mmap(NULL, sizeof *result + load->requests * sizeof(uint64_t), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (result == MAP_FAILED)
        host_fail(-errno, "share memory with the client");
    /* A huge page would count as 2 MB of the server's memory. */
    if (load->flags & LB_STAYS_IDLE)
        prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
}

/* Binds a socket to a free port on loopback, which becomes the plan's. */
static int bind_to_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "open a socket");
    checked(bind(fd, (const struct sockaddr *)&address, sizeof address), "bind to loopback");
    checked(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
            "find the port");
    plan.port = ntohs(address.sin_port);
    return fd;
}

static void use_own_cores(enum core_share share)
{
    if ((plan.load.flags & LB_SHARES_CORES) == 0)
        cores_keep(share);
}

static void report_times(void)
{
    const double requests = (double)result->requests, wall = (double)result->wall;
    meter_report("cpu", "ns/op", (double)result->server_cpu / requests);
    meter_report("wall", "ns/op", wall / requests);
    meter_report("requests", "1/s", requests * LC_SECOND / wall);
    meter_report("bandwidth", "MB/s", requests * (double)plan.load.bytes * 1000 / wall);
    meter_report("server-busy", "%", 100 * (double)result->server_cpu / wall);
    meter_report("client-busy", "%", 100 * (double)result->client_cpu / wall);
    meter_report("switches", "switches/op", (double)result->switches / requests);
    meter_report("peak-memory", "MiB", (double)result->peak_memory / (1024 * 1024));
    meter_percentiles("", result->latencies, plan.load.requests);
    reply->slice_count = result->slice_count;
    memcpy(reply->slices, result->slices, sizeof reply->slices);
}

static void report_result(void)
{
    if (!result->is_complete)
        host_fail(0, "run the client: it ended early");
    if (result->error == CONNECTION_WRONG_ANSWER)
        host_wrong("the client got an answer that was not its request");
    if (result->error == -EPIPE || result->error == -ECONNRESET)
        host_wrong("the server closed a connection that was in use");
    if (result->error != 0)
        host_fail(result->error, "run the client");

    if (plan.kind != SAMPLE_TIME)
        meter_report_counts(result->requests);
    else if (plan.load.flags & LB_STAYS_IDLE)
        meter_report("bytes", "B",
                     result->memory > 0 ? (double)result->memory / (double)plan.load.connections
                                        : 0);
    else
        report_times();
}

/* ---- A server in this process ---- */

static void find_parent(struct processes *processes)
{
    *processes = (struct processes){{getppid()}, 1};
}

int load_start(const lb_load *load, struct sample_request *request, int *finished)
{
    prepare(load, request);
    plan.find_server = find_parent;
    const int listener = bind_to_loopback();
    /* Accepted sockets inherit the option. */
    checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)),
            "set TCP_NODELAY");
    checked(listen(listener, LB_BACKLOG), "listen on loopback");
    signal(SIGPIPE, SIG_IGN);

    int ends[2];
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), "open a socket pair");
    client = checked(fork(), "start the client");
    if (client == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(listener);
        use_own_cores(CORES_OF_CLIENT);
        client_run(&plan, result);
        close(ends[1]); /* ahead of the connections, whose ends the server need not see */
        _exit(0);
    }
    use_own_cores(CORES_OF_SERVER);
    close(ends[1]);
    *finished = ends[0];
    return listener;
}

void load_finish(void)
{
    waitpid(client, NULL, 0);
    report_result();
}

/* ---- A server that a command starts ---- */

static pid_t start_server(const char *command, int output)
{
    char port[8];
    snprintf(port, sizeof port, "%u", plan.port);
    setenv("PORT", port, true);
    const pid_t server = checked(fork(), "start the server");
    if (server == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        use_own_cores(CORES_OF_SERVER);
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    return server;
}

static bool is_listening(void)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(plan.port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int fd = checked(socket(AF_INET, SOCK_STREAM, 0), "open a socket");
    const bool is_up = connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return is_up;
}

static void await_server(pid_t server, int output)
{
    int status;
    while (waitpid(server, &status, WNOHANG) == 0) {
        if (is_listening())
            return;
        usleep(2000);
    }
    char text[400] = "";
    const ssize_t length = pread(output, text, sizeof text - 1, 0);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    host_fail(0, "start the server: it ended with status %d before it listened on $PORT%s%s",
              WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
              *text != '\0' ? ": " : "", text);
}

void load_external_server(const lb_load *load, struct sample_request *request, const char *command)
{
    prepare(load, request);
    plan.find_server = processes_of_group;
    close(bind_to_loopback());
    const int output =
        checked(memfd_create("server-output", MFD_CLOEXEC), "keep the server's output");
    await_server(start_server(command, output), output);
    use_own_cores(CORES_OF_CLIENT);
    client_run(&plan, result);
    if (result->error == 0 && result->requests > 0 && result->server_cpu == 0)
        host_fail(0, "measure the server: it must stay in the command's process group");
    report_result();
}

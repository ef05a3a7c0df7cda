#include "adapters/harness/parent/fork_server.h"

#include <loopcheck/adapter.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define START_TIME_LIMIT (10 * LC_SECOND)

struct fork_server {
    const struct child_setup *setup;
    enum {
        SERVER_STOPPED,
        SERVER_READY,
        SERVER_UNUSABLE,
    } state;
    struct process process;
    int socket;
};

struct fork_server *fork_server_new(const struct child_setup *setup)
{
    struct fork_server *server = g_new0(struct fork_server, 1);
    server->setup = setup;
    server->state = setup->wrapper != NULL ? SERVER_UNUSABLE : SERVER_STOPPED;
    return server;
}

static int stop(struct fork_server *server)
{
    close(server->socket);
    server->state = SERVER_STOPPED;
    return process_finish(&server->process);
}

void fork_server_free(struct fork_server *server)
{
    if (server->state == SERVER_READY)
        stop(server);
    g_free(server);
}

/* The server is stopped unless it is fit for another run. */
static void await_reply(struct fork_server *server, const struct record *record,
                        const struct process_request *request, struct process_result *result)
{
    *result = (struct process_result){0};
    struct server_reply reply;
    if (!process_await(&server->process, request,
                       &(struct process_task){server->socket, &record->pid}, result)) {
        stop(server);
        result->end = PROCESS_TIMED_OUT;
    } else if (recv(server->socket, &reply, sizeof reply, 0) != sizeof reply) {
        process_take_status(result, stop(server));
    } else if (reply.error != 0) {
        *result = (struct process_result){.end = PROCESS_NOT_STARTED, .code = reply.error};
    } else {
        process_take_status(result, reply.status);
        if (reply.has_children)
            stop(server);
    }
}

static void start(struct fork_server *server)
{
    struct child *child = child_new(0);
    int ends[2];
    if (child->record != NULL && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        child->record->serves_forks = true;
        const struct process_request request = {
            .argv = (const char *[]){server->setup->program, server->setup->adapter, NULL},
            .environment = (const char *const *)server->setup->environment,
            .fds = (const int[]){child->fd, ends[1]},
            .fd_count = 2,
            .time_limit = START_TIME_LIMIT,
        };
        const bool has_started = process_launch(&request, &server->process) == 0;
        close(ends[1]);
        server->socket = ends[0];
        if (has_started) {
            server->state = SERVER_READY;
            await_reply(server, child->record, &request, &(struct process_result){0});
        } else {
            close(ends[0]);
        }
    }
    child_free(child);
    if (server->state != SERVER_READY)
        server->state = SERVER_UNUSABLE;
}

static bool send_descriptor(int socket, int fd)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = "";
    const struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

void fork_server_run_child(struct fork_server *server, struct child *child, uint64_t time_limit)
{
    if (server->state == SERVER_STOPPED)
        start(server);
    if (server->state == SERVER_READY) {
        child->record->parent = *server->process.slot;
        if (send_descriptor(server->socket, child->fd)) {
            const struct process_request request = {.time_limit = time_limit};
            struct process_result result;
            await_reply(server, child->record, &request, &result);
            child_take_result(child, &request, &result);
            return;
        }
        stop(server);
        child->record->parent = getpid();
    }
    child_run(child, server->setup, time_limit);
}

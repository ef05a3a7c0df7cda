#include "suites/run/served.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "adapters/harness/common/errors.h"
#include "suites/child/endpoint.h"
#include "suites/child/peer.h"

enum {
    FIRST_DESCRIPTOR = 5,
    /* The connections that are opened for a statement whose number of executions is not known. */
    GUESSED_EXECUTIONS = 4,
    CONNECTION_LIMIT = 256,
};

struct connection {
    const struct statement *statement;
    uint32_t handle; /* 0 until the driver has taken it */
    int near, far;   /* as the driver numbers them, or -1 */
    int refuser;     /* the socket of a `connect-nowhere`, or -1 */
    bool is_cleared;
    struct peer peer;
    struct endpoint endpoint;
};

struct served {
    const struct program *program;
    GPtrArray *connections;
    GArray *descriptors; /* int */
    int answers;
    struct peers peers;
};

/* ---- Opening ---- */

static bool is_child_with_input(enum op op)
{
    return op == OP_CHILD_WAITING || op == OP_CHILD_CAT;
}

static bool needs_connection(enum op op)
{
    return op == OP_OPEN || op == OP_LISTEN || op == OP_CONNECT_NOWHERE || is_child_with_input(op);
}

static bool is_opened_from_both_ends(const struct program *program, uint32_t name)
{
    for (uint32_t i = 1; name != NO_WORD && i < program->statements->len; i++)
        if (statement_at(program, i)->op == OP_OPEN_PEER &&
            statement_at(program, i)->target == name)
            return true;
    return false;
}

/* Gives the driver's number for it. */
static int pass_on(struct served *served, int fd)
{
    if (fd < 0)
        return fd;
    g_array_append_val(served->descriptors, fd);
    return FIRST_DESCRIPTOR + (int)served->descriptors->len - 1;
}

static int open_connection(struct served *served, const struct statement *statement)
{
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){statement,     .near = -1,    .far = -1,
                                      .refuser = -1, .peer.fd = -1, .endpoint.file = -1};
    g_ptr_array_add(served->connections, connection);
    const enum channel channel =
        is_child_with_input(statement->op) ? CHANNEL_UNIX : (enum channel)statement->number;
    if (statement->op == OP_CONNECT_NOWHERE)
        return connection->refuser = endpoint_refuse(&connection->endpoint, channel);
    if (statement->op == OP_LISTEN)
        return connection->near = pass_on(served, endpoint_listen(&connection->endpoint, channel));
    const int near = peer_open(&connection->peer, channel);
    if (is_child_with_input(statement->op))
        fcntl(near, F_SETFL, 0);
    connection->near = pass_on(served, near);
    if (near >= 0 && is_opened_from_both_ends(served->program, statement->word))
        connection->far = pass_on(served, peer_give_away(&served->peers, &connection->peer));
    return near;
}

static int open_for_body(struct served *served, uint32_t owner, uint64_t times)
{
    const struct program *program = served->program;
    int result = 0;
    for (uint32_t i = owner + 1; result >= 0 && i < statement_at(program, owner)->end;
         i = statement_at(program, i)->end) {
        const struct statement *statement = statement_at(program, i);
        for (uint64_t made = 0; needs_connection(statement->op) && result >= 0 && made < times &&
                                served->connections->len < CONNECTION_LIMIT;
             made++)
            result = open_connection(served, statement);
        const uint64_t factor = statement->op == OP_REPEAT ? statement->number : GUESSED_EXECUTIONS;
        if (result >= 0)
            result = open_for_body(served, i,
                                   MIN(times * MIN(factor, CONNECTION_LIMIT), CONNECTION_LIMIT));
    }
    return result;
}

struct served *served_open(const struct program *program, GError **error)
{
    bool is_needed = false;
    for (uint32_t i = 1; i < program->statements->len; i++)
        is_needed |= needs_connection(statement_at(program, i)->op);
    int pipe[2];
    if (!is_needed)
        return NULL;
    if (pipe2(pipe, O_CLOEXEC) != 0) {
        error_set(error, ERROR_SYSTEM, "cannot open a pipe: %s", g_strerror(errno));
        return NULL;
    }
    struct served *served = g_new(struct served, 1);
    *served = (struct served){program, g_ptr_array_new_with_free_func(g_free),
                              g_array_new(FALSE, FALSE, sizeof(int)), pipe[1], PEERS_INIT};
    pass_on(served, pipe[0]);
    const int result = open_for_body(served, 0, 1);
    if (result >= 0)
        return served;
    error_set(error, ERROR_SYSTEM, "cannot open a connection: %s", g_strerror(-result));
    served_free(served);
    return NULL;
}

const GArray *served_descriptors(const struct served *served)
{
    return served->descriptors;
}

/* The reading end of the answers stays open, so that writing one never raises SIGPIPE. */
void served_hand_over(struct served *served)
{
    for (guint i = 1; i < served->descriptors->len; i++)
        close(g_array_index(served->descriptors, int, i));
    g_array_set_size(served->descriptors, 1);
}

void served_free(struct served *served)
{
    peers_stop(&served->peers);
    served_hand_over(served);
    close(g_array_index(served->descriptors, int, 0));
    close(served->answers);
    for (guint i = 0; i < served->connections->len; i++) {
        struct connection *connection = served->connections->pdata[i];
        peer_close(&connection->peer);
        endpoint_close(&connection->endpoint);
        if (connection->refuser >= 0)
            close(connection->refuser);
    }
    g_ptr_array_unref(served->connections);
    g_array_unref(served->descriptors);
    g_free(served);
}

/* ---- Asking ---- */

/* That of a handle; or with handle 0, an unused one of the statement. NULL if there is none. */
static struct connection *find(const struct served *served, uint32_t handle,
                               const struct statement *statement)
{
    for (guint i = 0; i < served->connections->len; i++) {
        struct connection *connection = served->connections->pdata[i];
        if (connection->handle == handle && (handle != 0 || connection->statement == statement))
            return connection;
    }
    return NULL;
}

void served_note_clear(struct served *served, uint32_t handle)
{
    struct connection *connection = find(served, handle, NULL);
    if (connection != NULL)
        connection->is_cleared = true;
}

static char *address_of(const struct endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET)
        return g_strdup_printf("%u", ntohs(endpoint->ip.sin_port));
    const char *path = endpoint->local.sun_path;
    return *path != '\0' ? g_strdup(path) : g_strconcat("@", path + 1, NULL);
}

/* For a statement that makes a handle from its target. NULL if it does not apply. */
static char *derive(enum op op, struct connection *target)
{
    if (target == NULL || target->is_cleared)
        return NULL;
    if (op == OP_CONNECT)
        return target->statement->op == OP_LISTEN ? address_of(&target->endpoint) : NULL;
    const int far = target->far;
    target->far = -1;
    return far >= 0 ? g_strdup_printf("%d", far) : NULL;
}

static void dial(const struct connection *listener, struct event *event)
{
    /* Another process may have the port of a listener that has been closed. */
    if (listener->statement->op != OP_LISTEN ||
        (listener->is_cleared && listener->endpoint.any.sa_family != AF_UNIX))
        return;
    event->type = EVENT_DIAL;
    event->value = (uint64_t)-endpoint_visit(&listener->endpoint);
}

static void act(struct served *served, const struct statement *statement,
                struct connection *connection, struct event *event)
{
    struct peer *peer = &connection->peer;
    const bool is_pipe =
        connection->statement->op == OP_OPEN && connection->statement->number == CHANNEL_PIPE;
    event->kind = syntax[connection->statement->op].makes;
    if (statement->op == OP_PEER_CONNECT)
        return dial(connection, event);
    if (connection->is_cleared || peer->fd < 0 || peer->then == THEN_CLOSE)
        return;
    if (statement->op == OP_PEER_READ) {
        event->type = EVENT_DRAIN;
        peer_read(&served->peers, peer);
    } else if (statement->op != OP_SEND && statement->op != OP_PEER_WRITE) {
        event->type = EVENT_HANG_UP;
        event->value = hang_up_of(statement->op, peer);
        peer_hang_up(&served->peers, peer, (enum hang_up)event->value);
    } else if (peer_can_send(peer) && !is_pipe) {
        event->type = EVENT_SEND;
        event->value = statement->op == OP_SEND ? 1 : statement->number;
        peer_write(&served->peers, peer, event->value);
    }
}

bool served_ask(struct served *served, struct event *event)
{
    const struct statement *statement = statement_at(served->program, event->statement);
    g_autofree char *answer = NULL;
    event->type = EVENT_NONE;
    if (needs_connection(statement->op)) {
        struct connection *connection = find(served, 0, statement);
        if (connection == NULL)
            return false;
        connection->handle = event->handle;
        answer = connection->near >= 0 ? g_strdup_printf("%d", connection->near)
                                       : address_of(&connection->endpoint);
    } else if (op_schedules(statement->op)) {
        answer = derive(statement->op, find(served, (uint32_t)event->value, NULL));
    } else if (find(served, event->handle, NULL) != NULL) {
        act(served, statement, find(served, event->handle, NULL), event);
    }
    dprintf(served->answers, "%s\n", answer != NULL ? answer : "");
    return true;
}

void served_finish(struct served *served, uint64_t time, GArray *events)
{
    peers_stop(&served->peers);
    for (guint i = 0; i < served->connections->len; i++) {
        struct connection *connection = served->connections->pdata[i];
        if (connection->handle == 0 || connection->statement->op != OP_OPEN)
            continue;
        const uint64_t got = peer_finish_reading(&connection->peer, true);
        const struct event event = {time,
                                    connection->peer.received,
                                    got,
                                    .handle = connection->handle & 0xFFFFFF,
                                    .kind = KIND_STREAM,
                                    .type = EVENT_PEER_GOT};
        g_array_append_val(events, event);
    }
}

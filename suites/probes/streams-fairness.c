/* Streams: one that always has work does not keep the loop to itself, nor does a full pool. */
#include <semaphore.h>
#include <sys/param.h>
#include <unistd.h>

#include "suites/probes/streams.h"

static struct connection *victim;
static struct reporter *busy;
static unsigned links;

static void ends_chain(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_READ)
        return;
    probe_log("victim");
    probe_note("the victim ran after %u links", links);
    stream_close(stream);
    if (busy != NULL)
        stream_close(busy);
}

static void open_victim(struct loop *loop)
{
    victim = open_connection(loop, AF_UNIX, ends_chain);
    stream_start_reading(victim->stream);
}

/* The victim's input arrives in the first link, so no poll before the chain can have seen it. */
static void add_link(void)
{
    if (links == 0)
        send_pattern(victim->peer, 0, 1);
    require_turn_for("another connection", links++);
}

static void fill(const struct connection *connection)
{
    while (write(connection->peer, pattern(0), LARGE / 8) > 0)
        continue;
}

static void refills(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_READ)
        return;
    /* A link is 64 KiB, whether the library hands that over in one call or in many. */
    struct connection *connection = stream->data;
    connection->received += (size_t)MAX(notice->result, 0);
    if (links <= connection->received / (LARGE / 8))
        add_link();
    fill(connection);
}

PROBE("streams", busy_reader_yields_to_another, "no-starvation",
      "A connection whose input never runs dry lets another be read", NEEDS(STREAM))
{
    open_victim(loop);
    const struct connection *connection = open_connection(loop, AF_UNIX, refills);
    setsockopt(connection->peer, SOL_SOCKET, SO_SNDBUF, &(int){LARGE / 4}, sizeof(int));
    fill(connection);
    busy = connection->stream;
    stream_start_reading(busy);
    loop_run(loop);
    probe_expect("victim");
}

static void writes_again(struct reporter *request, const struct notice *notice)
{
    static const struct iovec part = {"x", 1};
    const struct connection *connection = request->data;
    char byte;
    if (busy->is_closed)
        return;
    add_link();
    probe_require(read(connection->peer, &byte, 1) == 1 && stream_write(request, &part, 1) == 0,
                  "a write of one byte to an open connection failed");
}

PROBE("streams", chain_of_writes_yields_to_a_reader, "no-starvation",
      "Writes that each complete at once, and start the next, let another connection be read",
      NEEDS(STREAM))
{
    open_victim(loop);
    busy = open_connection(loop, AF_UNIX, NULL)->stream;
    write_pattern(busy, 0, 1, writes_again);
    loop_run(loop);
    probe_expect("victim");
}

static void accepts_and_dials(struct reporter *listener, const struct notice *notice)
{
    if (notice->kind != LC_CONNECTION || notice->result < 0)
        return;
    struct reporter *stream = new_stream(listener->loop, NULL, NULL);
    stream_accept(listener, stream, notice);
    stream_close(stream);
    add_link();
    close(dial(listener->data));
}

PROBE("streams", busy_listener_yields_to_a_reader, "no-starvation",
      "A listener whose backlog never runs dry lets a connection be read", NEEDS(STREAM))
{
    static struct endpoint endpoint;
    open_victim(loop);
    endpoint = bind_endpoint(AF_UNIX, 8);
    busy = new_stream(loop, accepts_and_dials, &endpoint);
    stream_listen(busy, endpoint.fd, 8);
    dial(&endpoint);
    loop_run(loop);
    probe_expect("victim");
}

enum {
    JOBS = 8
};

static sem_t gate;

static void waits_at_gate(struct handle *job, unsigned events)
{
    while ((events & LC_WORK) && sem_wait(&gate) != 0)
        continue;
}

static void opens_gate(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_READ)
        return;
    ends_chain(stream, notice);
    for (int i = 0; i < JOBS; i++)
        sem_post(&gate);
}

static void has_peer_answer(struct reporter *request, const struct notice *notice)
{
    logs_write(request, notice);
    send_pattern(victim->peer, 0, 1);
}

PROBE("streams", full_pool_does_not_hold_up_a_socket, "no-stall",
      "A socket writes and reads while every thread of the pool is held",
      NEEDS(STREAM) | NEEDS(JOB), .pool = 2)
{
    sem_init(&gate, 0, 0);
    for (int i = 0; i < JOBS; i++)
        start(loop, CAP_JOB, waits_at_gate, NULL);
    victim = open_connection(loop, AF_INET, opens_gate);
    stream_start_reading(victim->stream);
    write_pattern(victim->stream, 0, 1, has_peer_answer);
    loop_run(loop);
    probe_expect("written victim");
}

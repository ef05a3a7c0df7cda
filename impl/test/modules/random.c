/* Any handle may be closed from any callback. Here every callback closes, frees and starts handles
 * at random, while ASan checks each access. Each op must still end exactly once. */
#include <phaseloop/file.h>
#include <phaseloop/flow.h>
#include <phaseloop/monitor.h>
#include <phaseloop/signal.h>
#include <phaseloop/worker.h>

#include "ops.h"

enum {
    SEEDS = 60,
    STEPS = 600,
    STREAMS = 4,
    MAX_OPS = 4 * STEPS
};

static struct random_state {
    pl_stream *streams[STREAMS], *server;
    pl_signal *signal;
    pl_monitor *monitor;
    pl_port *port;
    pl_workers *workers;
    pl_abort *abort;
    pl_address address;
    pl_op *ops[MAX_OPS];
    unsigned started, ended;
    int steps_left;
} state;

struct random_op {
    pl_op op;
    unsigned index;
    bool accepts;
    void *block;
    pl_address address;
    struct stat status;
    char bytes[4096];
};

static void take_steps(pl_loop *loop);

static void on_done(pl_loop *loop, pl_op *op, int64_t result)
{
    struct random_op *request = op->data;
    cr_assert(state.ops[request->index] == op);
    state.ops[request->index] = NULL;
    state.ended++;
    if (request->accepts && result >= 0)
        close((int)result);
    free(request->block);
    free(request);
    take_steps(loop);
}

static struct random_op *new_request(void)
{
    struct random_op *request = zeroed(sizeof *request);
    request->op = (pl_op){
        .done = on_done, .data = request, .abort = random_below(3) == 0 ? state.abort : NULL};
    request->index = state.started++;
    state.ops[request->index] = &request->op;
    return request;
}

/* ---- Closing: each frees its handle at once ------------------------------------------------- */

static void close_stream(pl_loop *loop, pl_stream **stream)
{
    if (*stream != NULL)
        pl_stream_close(loop, random_below(2) ? &new_request()->op : NULL, *stream);
    free(*stream);
    *stream = NULL;
}

static void close_one(pl_loop *loop, unsigned which)
{
    if (which < STREAMS) {
        close_stream(loop, &state.streams[which]);
    } else if (which == STREAMS) {
        close_stream(loop, &state.server);
    } else if (which == STREAMS + 1 && state.signal != NULL) {
        pl_signal_stop(loop, state.signal);
        free(state.signal);
        state.signal = NULL;
    } else if (which == STREAMS + 2 && state.monitor != NULL) {
        pl_monitor_stop(state.monitor);
        state.monitor = NULL;
    } else if (which == STREAMS + 3) {
        pl_port_close(state.port);
        state.port = NULL;
    } else if (which == STREAMS + 4 && state.workers != NULL) {
        pl_workers_close(state.workers);
        state.workers = NULL;
    } else if (which == STREAMS + 5 && state.abort != NULL) {
        pl_abort_now(loop, state.abort, 0);
        free(state.abort);
        state.abort = NULL;
    }
}

enum {
    CLOSABLE = STREAMS + 6
};

/* ---- Starting ------------------------------------------------------------------------------- */

static void use_stream(pl_loop *loop)
{
    static const char large[1 << 19];
    unsigned index = random_below(STREAMS);
    pl_stream **stream = &state.streams[index], **peer = &state.streams[index ^ 1];
    if (*stream == NULL && *peer == NULL)
        open_pair(*stream = zeroed(sizeof **stream), *peer = zeroed(sizeof **peer));
    struct random_op *request = new_request();
    if (*stream == NULL && state.server == NULL)
        pl_sleep(loop, &request->op, 1);
    else if (*stream == NULL)
        pl_stream_connect(loop, &request->op, *stream = zeroed(sizeof **stream), &state.address);
    else if (random_below(2))
        pl_stream_read(loop, &request->op, *stream, request->bytes, sizeof request->bytes);
    else if (random_below(8))
        pl_stream_write(loop, &request->op, *stream, large, random_below(4) ? 10 : sizeof large);
    else
        pl_stream_shutdown(loop, &request->op, *stream);
}

static void use_server(pl_loop *loop)
{
    if (state.server == NULL)
        pl_stream_open(state.server = zeroed(sizeof *state.server),
                       listen_on_loopback(&state.address));
    struct random_op *request = new_request();
    request->accepts = true;
    pl_stream_accept(loop, &request->op, state.server);
}

static void on_signal(pl_loop *loop, pl_signal *signal, int number)
{
    take_steps(loop);
}

static void on_slow(pl_loop *loop, const char *phase, uint64_t duration, void *data)
{
    take_steps(loop);
}

static void use_watchers(pl_loop *loop)
{
    if (state.signal == NULL)
        pl_signal_start(loop, state.signal = zeroed(sizeof *state.signal), SIGUSR1, on_signal);
    if (state.monitor == NULL)
        pl_monitor_start(loop, 1, on_slow, NULL, &state.monitor);
    if (state.abort == NULL)
        pl_abort_after(loop, state.abort = zeroed(sizeof *state.abort), 2);
    raise(SIGUSR1);
    if (random_below(16) == 0)
        spin(1);
}

static int send_three_messages(pl_loop *loop, pl_port *parent, void *unused)
{
    for (int i = 0; i < 3; i++)
        pl_port_send(parent, "x", 1);
    return 0;
}

static int64_t nothing(pl_loop *loop, void *unused)
{
    return 0;
}

static void use_threads(pl_loop *loop)
{
    struct random_op *request = new_request();
    unsigned choice = random_below(4);
    if (state.workers == NULL)
        pl_workers_new(loop, 2, 2, &state.workers);
    if (choice == 0)
        pl_workers_run(loop, &request->op, state.workers, nothing, NULL);
    else if (choice == 1 && random_below(2))
        pl_file_stat(loop, &request->op, "/", &request->status);
    else if (choice == 1)
        pl_lookup(loop, &request->op, "127.0.0.1", 0, &request->address, 1);
    else if (state.port == NULL)
        pl_worker_start(loop, &request->op, send_three_messages, NULL, &state.port);
    else
        pl_port_receive(loop, &request->op, state.port, &request->block);
}

static int64_t step_in_slice(void *loop)
{
    take_steps(loop);
    return random_below(2);
}

static pl_outcome step_in_map(pl_loop *loop, size_t index, void *data)
{
    take_steps(loop);
    return (pl_outcome){0};
}

static void use_flow(pl_loop *loop)
{
    if (random_below(2))
        pl_slices(loop, &new_request()->op, 0, step_in_slice, loop);
    else
        pl_map(loop, &new_request()->op, 3, 2, step_in_map, NULL, NULL);
}

static void close_any(pl_loop *loop)
{
    close_one(loop, random_below(CLOSABLE));
}

static void cancel_any(pl_loop *loop)
{
    unsigned back = 1 + random_below(16);
    if (back <= state.started && state.ops[state.started - back] != NULL)
        pl_op_cancel(state.ops[state.started - back]);
}

static void take_steps(pl_loop *loop)
{
    static void (*const steps[])(pl_loop *) = {use_stream,   use_stream,  use_stream,  use_server,
                                               use_watchers, use_threads, use_threads, use_flow,
                                               close_any,    close_any,   cancel_any};
    for (int i = 0; i < 2 && state.steps_left > 0; i++) {
        state.steps_left--;
        steps[random_below(sizeof steps / sizeof *steps)](loop);
    }
    for (unsigned which = 0; which < CLOSABLE && state.steps_left == 0; which++)
        close_one(loop, which);
}

static void step_on_timer(pl_loop *loop, pl_timer *timer)
{
    if (state.steps_left == 0)
        pl_timer_stop(loop, timer);
    take_steps(loop);
}

LOOP_TEST(random, any_handle_may_be_closed_from_any_callback)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        pl_timer timer = {0};
        seed_random(seed);
        state = (struct random_state){.steps_left = STEPS};
        pl_timer_start_interval(loop, &timer, 1, step_on_timer);
        assert_ok(pl_run(loop));
        cr_assert(state.started > STEPS / 3 && state.ended == state.started,
                  "seed %u: %u ops of %u ended", seed, state.ended, state.started);
    }
}

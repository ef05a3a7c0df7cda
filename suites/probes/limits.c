/* A process at its limit on descriptors. */
#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/stream.h"
#include "suites/child/invariants.h"
#include "suites/child/object.h"
#include "suites/child/probe.h"

#define LOWERS_THE_LIMIT "it lowers the limit on descriptors in the middle of the run"

static struct rlimit usual_limit;

/* A descriptor that the library closes, as libuv does its reserve, is free for it again. */
static void leave_room_for(int count)
{
    host_intend_shortage();
    getrlimit(RLIMIT_NOFILE, &usual_limit);
    const int lowest_free = quiet_descriptor();
    close(lowest_free);
    const struct rlimit limit = {(rlim_t)(lowest_free + count), usual_limit.rlim_max};
    require_call(setrlimit(RLIMIT_NOFILE, &limit), "limit descriptors");
}

/* ---- Creating a loop ---- */

enum {
    MOST_DESCRIPTORS_OF_A_LOOP = 32
};

PROBE("faults", failed_create_closes_its_descriptors, "no-leak",
      "A loop that cannot be created for lack of descriptors leaves none of its own open",
      "it goes on after a `create` that has failed", NEEDS(SECOND_LOOP),
      .if_crashed = "survives-failures")
{
    const int before = count_descriptors();
    for (int room = 1; room <= MOST_DESCRIPTORS_OF_A_LOOP; room++) {
        void *native;
        leave_room_for(room);
        const int error = CALL("create", loop->adapter->create(&native, 0));
        setrlimit(RLIMIT_NOFILE, &usual_limit);
        if (error == 0)
            return;
        if (count_descriptors() != before)
            return record(EVENT_SEEN, NULL, SEEN_CREATE_LEAK,
                          (uint64_t)(count_descriptors() - before));
    }
}

/* ---- Accepting ---- */

static struct endpoint endpoint;
static struct handle *listener;
static bool is_short_of_descriptors;

static void resumes_accepting(struct handle *timer, unsigned outcome)
{
    stream_resume(listener, false);
}

/* Where the library has stopped, the program decides when to try again. */
static void accepts(struct handle *self, unsigned outcome)
{
    if (outcome & GOT_ACCEPT_STOP)
        after(self->loop, 50 * LC_MS, resumes_accepting, NULL);
    if (!(outcome & GOT_SUCCESS))
        return;
    stream_accept(handle_new(self->loop, KIND_STREAM, does_nothing, NULL), self);
    if (!is_short_of_descriptors)
        handle_stop(self);
}

/* The listener has a turn to set itself up before `then` is called. */
static void listen_and_run(struct loop *loop, handle_fn *then)
{
    listener = handle_new(loop, KIND_LISTENER, accepts, NULL);
    listener->argument = IS_UNTRACKED;
    stream_listen(listener, host_require(endpoint_listen(&endpoint, CHANNEL_UNIX), "listen"),
                  BACKLOG);
    after(loop, LC_MS, then, NULL);
    loop_run(loop);
}

/* The loop may drop this connection, so it is not in the history. */
static void connect_under_shortage(void)
{
    host_require(endpoint_dial(&endpoint), "connect");
    leave_room_for(0);
    is_short_of_descriptors = true;
}

static void ends_shortage(struct handle *timer, unsigned outcome)
{
    setrlimit(RLIMIT_NOFILE, &usual_limit);
    is_short_of_descriptors = false;
    if (timer->data != NULL)
        handle_stop(timer->data);
    else
        record(EVENT_DIAL, &listener->id, (uint64_t)-endpoint_visit(&endpoint), 0);
}

static void begins_shortage_and_rests(struct handle *timer, unsigned outcome)
{
    connect_under_shortage();
    check_sleep(timer->loop, ends_shortage, listener);
}

PROBE("streams", accept_rests_without_descriptors, "sleeps-when-idle stream-accept",
      "A listener does not spin while accept fails with EMFILE", LOWERS_THE_LIMIT, NEEDS(STREAM),
      .clock = CHOOSE_REAL)
{
    listen_and_run(loop, begins_shortage_and_rests);
}

static void begins_shortage(struct handle *timer, unsigned outcome)
{
    connect_under_shortage();
    after(timer->loop, 10 * LC_MS, ends_shortage, NULL);
}

PROBE("streams", accept_recovers_with_descriptors, "stream-accept",
      "After accept has failed with EMFILE, a listener takes connections again", LOWERS_THE_LIMIT,
      NEEDS(STREAM), .clock = CHOOSE_REAL)
{
    listen_and_run(loop, begins_shortage);
}

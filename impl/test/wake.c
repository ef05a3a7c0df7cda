#include <pthread.h>
#include <semaphore.h>

#include "fixture.h"

static void note_wake(pl_loop *loop, pl_wake *wake)
{
    note("wake");
}

LOOP_TEST(wake, only_an_active_handle_receives_a_send)
{
    pl_wake wake = {0};
    pl_wake_send(loop, &wake);
    assert_ok(pl_wake_start(loop, &wake, note_wake));
    assert_is(pl_wake_start(loop, &wake, NULL), -EBUSY);
    assert_is(pl_run_nowait(loop), 1);
    assert_trace("");
    pl_wake_send(loop, &wake);
    assert_is(pl_run_once(loop), 1);
    assert_trace("wake");
    pl_wake_send(loop, &wake);
    pl_wake_stop(loop, &wake);
    pl_wake_send(loop, &wake);
    note_from(loop, PL_IMMEDIATE, "turn");
    assert_run(loop, "turn");
}

static void send_again(pl_loop *loop, pl_wake *wake)
{
    note("wake");
    pl_wake_send(loop, wake);
}

LOOP_TEST(wake, a_send_from_the_callback_comes_in_the_next_turn)
{
    pl_wake wake = {0};
    assert_ok(pl_wake_start(loop, &wake, send_again));
    pl_wake_send(loop, &wake);
    for (int turn = 0; turn < 2; turn++) {
        assert_is(pl_run_once(loop), 1);
        assert_trace("wake");
    }
}

static void free_both(pl_loop *loop, pl_wake *wake)
{
    note("first");
    pl_wake_stop(loop, wake);
    pl_wake_stop(loop, wake->data);
    free(wake->data);
    free(wake);
}

LOOP_TEST(wake, may_free_itself_and_another_that_was_sent)
{
    pl_wake *a = zeroed(sizeof *a), *b = zeroed(sizeof *b);
    a->data = b;
    b->data = a;
    assert_ok(pl_wake_start(loop, a, free_both));
    assert_ok(pl_wake_start(loop, b, free_both));
    pl_wake_send(loop, a);
    pl_wake_send(loop, b);
    assert_run(loop, "first");
}

enum {
    SENDERS = 4,
    SENDS = 500
};

struct sender {
    pl_wake wake;
    pthread_t thread;
    sem_t answered;
    int written, seen;
};

/* Each send waits for its answer, so a lost one hangs the test. */
static void *send_all(void *argument)
{
    struct sender *sender = argument;
    for (int i = 1; i <= SENDS; i++) {
        sender->written = i;
        pl_wake_send(the_loop, &sender->wake);
        sem_wait(&sender->answered);
    }
    return NULL;
}

static void answer(pl_loop *loop, pl_wake *wake)
{
    struct sender *sender = wake->data;
    assert_is(sender->written, ++sender->seen);
    if (sender->seen == SENDS)
        pl_wake_stop(loop, wake);
    sem_post(&sender->answered);
}

LOOP_TEST(wake, no_send_is_lost_and_each_carries_what_was_written)
{
    static struct sender senders[SENDERS];
    for (struct sender *sender = senders; sender < senders + SENDERS; sender++) {
        sender->wake.data = sender;
        sem_init(&sender->answered, 0, 0);
        assert_ok(pl_wake_start(loop, &sender->wake, answer));
        assert_ok(pthread_create(&sender->thread, NULL, send_all, sender));
    }
    assert_ok(pl_run(loop));
    for (size_t i = 0; i < SENDERS; i++) {
        pthread_join(senders[i].thread, NULL);
        assert_is(senders[i].seen, SENDS);
    }
}

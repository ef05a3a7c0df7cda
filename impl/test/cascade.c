/* The work of a turn among many timers, counted on a clock that the test moves. */
#include "fixture.h"
#include "impl/src/loop.h"

enum {
    TIMERS = 100000,
    /* A step, a slot that is not crowded and so cascades when it is due, and the sort of a tick. */
    MAX_WORK = 3 * WHEEL_STEP,
};

#define SECOND (1000 * MS)
#define HOUR (3600 * SECOND)

static struct wheel wheel;
static pl_timer timers[TIMERS];
static uint64_t starts[TIMERS], start_count; /* the order in which the timers were started */
static uint64_t now, max_work;
static size_t live;
static const pl_timer *last_fired;
static unsigned short seed[3];

static uint64_t random_up_to(uint64_t max)
{
    return ((uint64_t)nrand48(seed) << 31 | (uint64_t)nrand48(seed)) % (max + 1);
}

static void begin(uint64_t time)
{
    now = time;
    max_work = 0;
    last_fired = NULL;
    pl_wheel_init(&wheel, now);
}

/* The deadlines are multiples of `grain` apart, so that many are equal. */
static void start_all(uint64_t delay, uint64_t spread, uint64_t grain)
{
    wheel_set_time(&wheel, now);
    for (live = 0; live < TIMERS; live++) {
        starts[live] = ++start_count;
        pl_wheel_add(&wheel, &timers[live], now + delay + random_up_to(spread) / grain * grain);
    }
}

static bool is_next_in_order(const pl_timer *timer)
{
    return last_fired == NULL || last_fired->deadline < timer->deadline ||
           (last_fired->deadline == timer->deadline &&
            starts[last_fired - timers] < starts[timer - timers]);
}

/* Notes the work beyond that for the timers that fire. Returns the time to sleep until. */
static uint64_t turn(void)
{
    const uint64_t work_before = wheel.work;
    uint64_t fired = 0;
    pl_link due;
    list_init(&due);
    pl_wheel_expire(&wheel, now, &due);
    for (pl_link *link; (link = list_pop(&due)) != NULL; fired++, live--) {
        const pl_timer *timer = PL_OWNER(pl_timer, link);
        if (timer->deadline > now || !is_next_in_order(timer))
            cr_assert(false, "timer %td is early or out of order", timer - timers);
        last_fired = timer;
    }
    pl_wheel_cascade(&wheel, now);
    const uint64_t next = pl_wheel_next(&wheel, now), work = wheel.work - work_before;
    if (work > fired && work - fired > max_work)
        max_work = work - fired;
    return next;
}

/* As pl_run does: it sleeps for as long as it may, and a turn that does not sleep takes 50 us. */
static void run_to_the_end(void (*in_each_turn)(void))
{
    while (live > 0) {
        const uint64_t next = turn();
        now = next > now ? next : now + MS / 20;
        if (in_each_turn != NULL && live > 0)
            in_each_turn();
    }
}

TEST(cascade, no_turn_does_more_than_a_few_steps_for_timers_that_start_on_any_level)
{
    for (uint64_t delay = 300 * MS; delay < UINT64_MAX / 32; delay *= 13) {
        begin(random_up_to(1000 * HOUR));
        start_all(delay, delay / 2, delay / 1000);
        run_to_the_end(NULL);
        cr_assert(max_work > 0 && max_work <= MAX_WORK, "a delay of %lu ns: %lu", delay, max_work);
    }
}

TEST(cascade, timers_with_one_deadline_move_as_one_list)
{
    begin(random_up_to(HOUR));
    start_all(HOUR, 0, 1);
    run_to_the_end(NULL);
    assert_is(wheel.work, 0);
}

/* To the deadline of another, which may have cascaded further or less far. */
static void restart_some(void)
{
    for (int i = 0; i < 20; i++) {
        pl_timer *timer = &timers[random_up_to(TIMERS - 1)];
        const uint64_t deadline = timers[random_up_to(TIMERS - 1)].deadline;
        if (timer->deadline <= now || deadline <= now)
            continue;
        starts[timer - timers] = ++start_count;
        wheel_move(&wheel, timer, deadline);
    }
}

TEST(cascade, equal_deadlines_keep_their_order_while_a_slot_has_cascaded_in_part)
{
    begin(random_up_to(HOUR));
    start_all(100 * SECOND, SECOND, 10 * MS);
    run_to_the_end(restart_some);
    cr_assert(max_work <= MAX_WORK, "%lu", max_work);
}

TEST(cascade, timers_that_start_after_a_long_sleep_are_placed_by_the_new_time)
{
    pl_timer far = {0};
    begin(0);
    pl_wheel_add(&wheel, &far, 1000 * HOUR);
    now = 10 * HOUR;
    start_all(SECOND, SECOND, MS);
    run_to_the_end(NULL);
    cr_assert(max_work <= MAX_WORK, "%lu", max_work);
}

/* Steps of WHEEL_STEP would not finish in time, and would leave most of the timers to one turn. */
TEST(cascade, a_loop_that_turns_seldom_takes_larger_steps_and_does_not_stall)
{
    for (int run = 0; run < 4; run++) {
        begin(random_up_to(HOUR));
        start_all(30 * SECOND, SECOND, MS);
        for (; live > 0; now += 20 * MS)
            turn();
        cr_assert(max_work <= TIMERS / 5, "%lu", max_work);
    }
}

TEST(cascade, a_due_timer_fires_even_if_the_loop_has_not_turned_in_time)
{
    begin(random_up_to(HOUR));
    start_all(100 * SECOND, SECOND, MS);
    now += 100 * SECOND + SECOND / 2;
    turn();
    size_t waiting = 0;
    for (size_t i = 0; i < TIMERS; i++)
        waiting += timers[i].deadline > now;
    assert_is(live, waiting);
    run_to_the_end(NULL);
}

TEST(cascade, a_few_timers_cost_no_extra_wake_up)
{
    begin(random_up_to(HOUR));
    for (live = 0; live < 40; live++)
        pl_wheel_add(&wheel, &timers[live], now + (MS << live));
    for (size_t left = live; left > 0; left--) {
        now = turn();
        assert_is(live, left);
    }
}

static void count_fired(pl_loop *loop, pl_timer *timer)
{
    live--;
}

/* On the real clock, so the size of a step is not certain. */
LOOP_TEST(cascade, a_loop_does_not_sleep_through_the_time_to_cascade)
{
    const uint64_t start = pl_update_time(loop) + 400 * MS;
    for (live = 0; live < 10 * WHEEL_STEP; live++)
        pl_timer_start_at(loop, &timers[live], start + random_up_to(MS), count_fired);
    assert_is(pl_run_once(loop) >= 0, true);
    cr_assert(loop->wheel.work > 0);
    cr_assert(loop->wheel.work <= 2 * WHEEL_STEP || pl_now(loop) >= start - 2 * MS);
    assert_ok(pl_run(loop));
    assert_is(live, 0);
}

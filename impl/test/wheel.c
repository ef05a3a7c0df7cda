/* The wheel at random, against a plain array. No clock is read. */
#include "impl/src/wheel.h"
#include "fixture.h"

enum {
    TIMERS = 200,
    STEPS = 4000,
    SEEDS = 60
};

static struct wheel wheel;
static pl_timer timers[TIMERS];
static uint64_t added[TIMERS]; /* when each was added, or 0 if it is not in the wheel */
static uint64_t deadlines[TIMERS];
static uint64_t now, additions;
static unsigned short seed[3];

static uint64_t random_bits(unsigned count)
{
    uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    return count == 0 ? 0 : bits >> (64 - count);
}

/* Of any magnitude up to `bits`, so that every level gets its share. */
static uint64_t random_span(unsigned bits)
{
    return random_bits((unsigned)(random_bits(16) % (bits + 1)));
}

static uint64_t random_deadline(unsigned bits)
{
    uint64_t span = random_span(bits);
    switch (random_bits(3)) {
    case 0:
        return deadlines[random_bits(16) % TIMERS];
    case 1:
        return span < now ? now - span : 0;
    default:
        return span < UINT64_MAX - now ? now + span : UINT64_MAX;
    }
}

static int model_first(void)
{
    int first = -1;
    for (int i = 0; i < TIMERS; i++)
        if (added[i] != 0 && (first < 0 || deadlines[i] < deadlines[first] ||
                              (deadlines[i] == deadlines[first] && added[i] < added[first])))
            first = i;
    return first;
}

static void add(size_t index, uint64_t deadline)
{
    deadlines[index] = deadline;
    added[index] = ++additions;
    pl_wheel_add(&wheel, &timers[index], deadline);
}

static void take_out(size_t index)
{
    if (added[index] != 0)
        wheel_remove(&wheel, &timers[index]);
    added[index] = 0;
}

static bool expires_as_the_model(void)
{
    pl_link due;
    list_init(&due);
    pl_wheel_expire(&wheel, now, &due);
    pl_wheel_cascade(&wheel, now);
    for (int first; (first = model_first()) >= 0 && deadlines[first] <= now;) {
        if (list_pop(&due) != &timers[first].link)
            return false;
        added[first] = 0;
    }
    return list_is_empty(&due);
}

static bool predicts_as_the_model(void)
{
    int first = model_first();
    uint64_t next = pl_wheel_next(&wheel, now);
    if (first < 0)
        return next == WHEEL_NEVER && !wheel_may_have_timers(&wheel);
    uint64_t deadline = deadlines[first];
    return wheel_may_have_timers(&wheel) &&
           (deadline <= now ? next <= now
                            : next <= deadline && (now < next || wheel.crowded.levels != 0));
}

static bool step(unsigned bits)
{
    size_t index = random_bits(16) % TIMERS;
    switch (random_bits(3)) {
    case 0:
        take_out(index);
        return true;
    case 1:
        now += random_span(bits < 52 ? bits : 52);
        return predicts_as_the_model();
    case 2:
        now += random_span(bits < 52 ? bits : 52);
        return expires_as_the_model();
    case 3:
        now += random_span(bits < 52 ? bits : 52);
        wheel_set_time(&wheel, now);
        return true;
    case 4:
        /* Runs of moves that fill a batch, or not, and that take a timer twice. */
        for (uint64_t left = random_span(7); left > 0; left--) {
            index = random_bits(16) % TIMERS;
            if (added[index] == 0)
                continue;
            added[index] = ++additions;
            deadlines[index] = random_deadline(bits);
            wheel_move(&wheel, &timers[index], deadlines[index]);
        }
        return true;
    default:
        take_out(index);
        add(index, random_deadline(bits));
        return true;
    }
}

TEST(wheel, agrees_with_a_plain_model)
{
    for (unsigned run = 0; run < SEEDS; run++) {
        seed[0] = seed[1] = seed[2] = (unsigned short)run;
        memset(added, 0, sizeof added);
        now = random_span(62);
        pl_wheel_init(&wheel, now);
        int steps = 0;
        while (steps < STEPS && step(16 + run % 13 * 4U))
            steps++;
        cr_assert(steps == STEPS, "seed %u differs from the model at step %d", run, steps);
        now = UINT64_MAX;
        cr_assert(expires_as_the_model(), "seed %u ends with the wrong timers", run);
    }
}

/* Some are overdue, some share a deadline, and the rest lie anywhere in the tick or at its ends. */
TEST(wheel, sorts_a_crowded_tick)
{
    const uint64_t tick = UINT64_C(1) << WHEEL_TICK_BITS;
    for (unsigned run = 0; run < SEEDS; run++) {
        seed[0] = seed[1] = seed[2] = (unsigned short)run;
        const uint64_t start = now = (random_bits(30) + 1) * tick;
        pl_wheel_init(&wheel, now);
        for (size_t i = 0; i < TIMERS; i++) {
            const uint64_t span = random_span(WHEEL_TICK_BITS);
            const uint64_t choices[] = {start - span, start + span, start + tick - 1 - span,
                                        start + random_bits(3) * tick / 8};
            add(i, choices[random_bits(2)]);
        }
        for (; now <= start + tick; now += tick / 4)
            cr_assert(expires_as_the_model(), "seed %u gives the wrong timers", run);
    }
}

TEST(wheel, sleeping_until_next_reaches_a_timer_in_a_few_steps)
{
    pl_wheel_init(&wheel, 0);
    add(0, UINT64_C(1) << 60);
    add(1, deadlines[0] + 123456789012345);
    wheel_remove(&wheel, &timers[0]);
    for (int sleeps = 0; now < deadlines[1]; sleeps++) {
        cr_assert(sleeps <= WHEEL_LEVELS);
        now = pl_wheel_next(&wheel, now);
    }
    assert_is(now, deadlines[1]);
}

/* A hierarchical timer wheel; wheel.c explains it. It reads no clock: the time is an argument, in
 * nanoseconds, and must never go back. */
#ifndef PL_WHEEL_H
#define PL_WHEEL_H

#include "list.h"

enum {
    WHEEL_TICK_BITS = 20,
    WHEEL_LEVELS = 17,
    WHEEL_SLOTS = 432,
    WHEEL_WORDS = (WHEEL_SLOTS + 63) / 64,
    WHEEL_MOVES = 32, /* restarts in a batch */
    WHEEL_STEP = 256, /* timers that a turn cascades; a fuller slot is crowded */
};

#define WHEEL_NEVER UINT64_MAX

struct wheel_slot {
    pl_link timers;
    uint64_t earliest; /* no timer here is due before this */
    uint32_t count;    /* at least the number of timers, since a removal does not lower it */
    bool unsorted;     /* the timers may be out of deadline order */
    bool prefetched;
};

/* A bit for each slot, and one for each level that may have such a slot. A removal leaves the bits
 * set, and the next search clears them. */
struct slot_set {
    uint32_t levels;
    uint64_t words[WHEEL_WORDS];
};

struct wheel_move {
    pl_timer *timer;
    uint64_t deadline;
};

struct wheel {
    size_t move_count;
    uint64_t clock_tick;           /* of the last pl_wheel_advance */
    uint64_t time;                 /* the start of the current tick */
    uint64_t limits[WHEEL_LEVELS]; /* the latest deadline that each level can hold */
    struct slot_set used, crowded;
    uint64_t last_step, last_gap; /* when a turn last cascaded, and how long after the one before */
    uint64_t work;                /* how many timers have been cascaded or sorted, for tests */
    struct wheel_move moves[WHEEL_MOVES];
    struct wheel_slot slots[WHEEL_SLOTS];
};

void pl_wheel_init(struct wheel *wheel, uint64_t now);

/* Tells the wheel the time, so that the timers added next are placed by their true distance. */
void pl_wheel_advance(struct wheel *wheel, uint64_t now);

static inline void wheel_set_time(struct wheel *wheel, uint64_t now)
{
    if (now >> WHEEL_TICK_BITS != wheel->clock_tick)
        pl_wheel_advance(wheel, now);
}

void pl_wheel_add(struct wheel *wheel, pl_timer *timer, uint64_t deadline);

void pl_wheel_make_moves(struct wheel *wheel);

/* Completes the batch of restarts. Call it before reading a list of due timers. The other functions
 * here call it themselves. */
static inline void wheel_flush(struct wheel *wheel)
{
    if (wheel->move_count > 0)
        pl_wheel_make_moves(wheel);
}

/* The timer is in the wheel, or in a list of due timers. */
static inline void wheel_remove(struct wheel *wheel, const pl_timer *timer)
{
    wheel_flush(wheel);
    list_remove(&timer->link);
}

/* The same as a removal and an addition. Among many timers, a move misses the cache at the timer's
 * two neighbours. Moves are therefore made in batches, by which time the prefetches have ended. */
static inline void wheel_move(struct wheel *wheel, pl_timer *timer, uint64_t deadline)
{
    __builtin_prefetch(timer->link.prev, 1);
    __builtin_prefetch(timer->link.next, 1);
    wheel->moves[wheel->move_count++] = (struct wheel_move){timer, deadline};
    if (wheel->move_count == WHEEL_MOVES)
        pl_wheel_make_moves(wheel);
}

/* After the last timer is removed, this stays true until one of the next three has been called. */
static inline bool wheel_may_have_timers(const struct wheel *wheel)
{
    return wheel->used.levels != 0 || wheel->move_count > 0;
}

/* The time at which the loop must turn again, or WHEEL_NEVER. It is `now` or earlier only if a
 * timer is due, or if pl_wheel_cascade has work to do. */
uint64_t pl_wheel_next(struct wheel *wheel, uint64_t now);

/* Moves the due timers to the end of `due`, by deadline and then in the order they were added. */
void pl_wheel_expire(struct wheel *wheel, uint64_t now, pl_link *due);

/* Does one turn's share of the cascading. Call it once in each turn, after pl_wheel_expire. */
void pl_wheel_cascade(struct wheel *wheel, uint64_t now);

#endif

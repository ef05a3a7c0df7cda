/*
 * The timer wheel.
 *
 * Each level is a ring of slots, and each slot is a list of the timers in one span of time. A slot
 * of level 0 spans one tick of 2^20 ns. A timer goes to the lowest level whose ring reaches its
 * deadline, and later cascades down, one level at a time. Only the current tick is ever sorted.
 *
 * Invariants:
 *
 * 1. The wheel's time never passes the tick of a timer that it holds, so no ring wraps onto itself.
 *    A timer that is overdue when it is added joins the current tick.
 * 2. Each ring spans exactly two slots of the level above. A slot can therefore cascade from one
 *    slot's width before it begins, and it receives no new timer from then on.
 * 3. Of two timers with one deadline, the older is on a higher level or earlier in the same slot.
 *    A new timer is appended. A cascade takes timers from the end of a slot and prepends them
 * below, so this also holds while a slot has cascaded only in part.
 *
 * A slot with at most WHEEL_STEP timers cascades when its first timer is due, and costs no wake-up.
 * A crowded slot cascades ahead of time, WHEEL_STEP timers in each turn, and the loop does not
 * sleep until that is done. So the work of a turn does not depend on how many timers are waiting.
 *
 * For example, at time 0 a program starts 100,000 timers that are due from 10.0 s to 10.5 s. They
 * go to the slot of level 2 that spans 8.6 s to 10.7 s. The loop wakes at 6.4 s, and moves them to
 * five slots of level 1 in 391 turns. The first of those begins at 9.93 s, so the loop wakes again
 * at 9.80 s to move its timers to level 0, and then every 134 ms for the next.
 *
 * A due timer is never postponed to keep that bound. If the program turns the loop too seldom for
 * steps of WHEEL_STEP to finish in time, the steps grow. If it does not turn the loop at all during
 * the slot's width that precedes a slot, one turn cascades the whole slot.
 */
#include "wheel.h"

#include "sort.h"

#define TICK_MASK ((UINT64_C(1) << WHEEL_TICK_BITS) - 1)

enum {
    PREFETCH_TICKS = 2,
    MIN_PREFETCH_TIMERS = 64,
    MAX_PREFETCH_STEPS = 4096, /* more would not stay in the cache */
};

struct level {
    uint16_t shift; /* a slot spans 2^shift ns */
    uint16_t size;  /* of the ring */
    uint16_t first; /* the index of its first slot */
};

/* The rings reach 268 ms, 4.3 s and 69 s. Those above are small, to keep the loop small. Each
 * reaches four times as far as the last, and the highest holds any deadline. */
static const struct level levels[WHEEL_LEVELS] = {
    {20, 256, 0}, {27, 32, 256}, {31, 32, 288}, {35, 8, 320}, {37, 8, 328}, {39, 8, 336},
    {41, 8, 344}, {43, 8, 352},  {45, 8, 360},  {47, 8, 368}, {49, 8, 376}, {51, 8, 384},
    {53, 8, 392}, {55, 8, 400},  {57, 8, 408},  {59, 8, 416}, {61, 8, 424},
};

static uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static unsigned index_of(unsigned level, uint64_t time)
{
    const struct level *ring = &levels[level];
    return ring->first + ((unsigned)(time >> ring->shift) & (ring->size - 1U));
}

/* ---- Sets of slots -------------------------------------------------------------------------- */

static void set_add(struct slot_set *set, unsigned level, unsigned index)
{
    set->levels |= 1U << level;
    set->words[index / 64] |= UINT64_C(1) << index % 64;
}

static void set_remove(struct slot_set *set, unsigned index)
{
    set->words[index / 64] &= ~(UINT64_C(1) << index % 64);
}

/* Finds the first member from `*index` up to `end`. */
static bool set_find(const struct slot_set *set, unsigned *index, unsigned end)
{
    for (unsigned from = *index; from < end; from = (from | 63) + 1) {
        const uint64_t rest = set->words[from / 64] >> from % 64;
        if (rest != 0) {
            *index = from + (unsigned)__builtin_ctzll(rest);
            return *index < end;
        }
    }
    return false;
}

static unsigned pop_level(uint32_t *mask)
{
    const unsigned level = (unsigned)__builtin_ctz(*mask);
    *mask &= *mask - 1;
    return level;
}

static void clear_slot(struct wheel *wheel, unsigned index)
{
    wheel->slots[index] = (struct wheel_slot){.earliest = WHEEL_NEVER};
    list_init(&wheel->slots[index].timers);
    set_remove(&wheel->used, index);
    set_remove(&wheel->crowded, index);
}

/* The level's earliest slot that is in the set and holds a timer, or NULL. */
static struct wheel_slot *first_slot(struct wheel *wheel, struct slot_set *set, unsigned level)
{
    const unsigned first = levels[level].first, current = index_of(level, wheel->time);
    for (unsigned ahead = current, wrapped = first;;) {
        unsigned index;
        if (set_find(set, &ahead, first + levels[level].size))
            index = ahead;
        else if (set_find(set, &wrapped, current))
            index = wrapped;
        else
            break;
        if (!list_is_empty(&wheel->slots[index].timers))
            return &wheel->slots[index];
        clear_slot(wheel, index);
    }
    set->levels &= ~(1U << level);
    return NULL;
}

/* ---- Adding --------------------------------------------------------------------------------- */

static void add_to_sets(struct wheel *wheel, unsigned level, unsigned index)
{
    set_add(&wheel->used, level, index);
    if (level > 0 && wheel->slots[index].count > WHEEL_STEP)
        set_add(&wheel->crowded, level, index);
}

/* Accounts for one more timer in a slot, which it returns. */
static inline struct wheel_slot *reserve(struct wheel *wheel, unsigned level, uint64_t deadline)
{
    const unsigned index = index_of(level, max(deadline, wheel->time));
    struct wheel_slot *slot = &wheel->slots[index];
    slot->earliest = min(slot->earliest, deadline);
    if (slot->count++ % WHEEL_STEP == 0)
        add_to_sets(wheel, level, index);
    return slot;
}

static inline void append(struct wheel *wheel, pl_timer *timer, uint64_t deadline)
{
    unsigned level = 0;
    while (deadline > wheel->limits[level])
        level++;
    struct wheel_slot *slot = reserve(wheel, level, deadline);
    if (!slot->unsorted && !list_is_empty(&slot->timers))
        slot->unsorted = deadline < deadline_of(slot->timers.prev);
    timer->deadline = deadline;
    list_append(&slot->timers, &timer->link);
}

void pl_wheel_make_moves(struct wheel *wheel)
{
    for (size_t i = 0, count = wheel->move_count; i < count; i++) {
        const struct wheel_move move = wheel->moves[i];
        list_remove(&move.timer->link);
        append(wheel, move.timer, move.deadline);
    }
    wheel->move_count = 0;
}

void pl_wheel_add(struct wheel *wheel, pl_timer *timer, uint64_t deadline)
{
    wheel_flush(wheel);
    append(wheel, timer, deadline);
}

/* ---- Cascading ------------------------------------------------------------------------------ */

/* Timers that were started together with one delay all belong in one slot below, and move there as
 * a list. Returns false for any other slot. */
static bool cascade_as_one(struct wheel *wheel, unsigned level, struct wheel_slot *slot)
{
    const uint64_t first = deadline_of(slot->timers.next), last = deadline_of(slot->timers.prev);
    const unsigned index = index_of(level - 1, first);
    if (slot->unsorted || index != index_of(level - 1, last))
        return false;
    struct wheel_slot *below = &wheel->slots[index];
    below->unsorted |= last > below->earliest;
    below->earliest = min(below->earliest, first);
    below->count += slot->count;
    add_to_sets(wheel, level - 1, index);
    list_splice_front(&below->timers, &slot->timers);
    return true;
}

/* Moves at most `limit` timers one level down. */
static void cascade(struct wheel *wheel, unsigned level, struct wheel_slot *slot, uint64_t limit)
{
    if (cascade_as_one(wheel, level, slot))
        return;
    uint64_t moved = 0;
    pl_link *link = slot->timers.prev;
    for (pl_link *older; link != &slot->timers && moved < limit; link = older, moved++) {
        older = link->prev;
        const uint64_t deadline = deadline_of(link);
        struct wheel_slot *below = reserve(wheel, level - 1, deadline);
        below->unsorted |= deadline > below->earliest;
        list_prepend(&below->timers, link);
    }
    link->next = &slot->timers;
    slot->timers.prev = link;
    slot->count -= (uint32_t)min(slot->count, moved);
    wheel->work += moved;
}

/* The time from which the ring below reaches all of the slot. */
static uint64_t cascade_time(unsigned level, const struct wheel_slot *slot)
{
    return ((slot->earliest >> levels[level].shift) - 1) << levels[level].shift;
}

/* Enough timers to finish in half of the time that is left, if a turn comes every `gap` ns. The
 * other half is for the levels below. */
static uint64_t needed_step(const struct wheel_slot *slot, uint64_t now, uint64_t gap)
{
    if (gap == 0 || slot->earliest <= now)
        return 0;
    const uint64_t turns = (slot->earliest - now) / gap / 2;
    return slot->count / (turns + 1);
}

void pl_wheel_cascade(struct wheel *wheel, uint64_t now)
{
    wheel_flush(wheel);
    const uint64_t gap = wheel->last_step != 0 ? now - wheel->last_step : 0;
    /* One long gap, as when the thread was preempted, does not predict the next. */
    const uint64_t usual_gap = min(gap, wheel->last_gap);
    wheel->last_gap = gap;
    wheel->last_step = 0;
    uint64_t step = WHEEL_STEP; /* for the lowest level with work, which is the most urgent */
    for (uint32_t rest = wheel->crowded.levels; rest != 0;) {
        const unsigned level = pop_level(&rest);
        struct wheel_slot *slot = first_slot(wheel, &wheel->crowded, level);
        if (slot == NULL || cascade_time(level, slot) > wheel->time)
            continue;
        cascade(wheel, level, slot, max(step, needed_step(slot, now, usual_gap)));
        step = 0;
        if (!list_is_empty(&slot->timers))
            wheel->last_step = now;
    }
}

/* ---- Turning -------------------------------------------------------------------------------- */

static void set_time(struct wheel *wheel, uint64_t time)
{
    wheel->time = time & ~TICK_MASK;
    for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
        const struct level *ring = &levels[level];
        const uint64_t end = (time >> ring->shift) + ring->size;
        const uint64_t limit =
            end > WHEEL_NEVER >> ring->shift ? WHEEL_NEVER : (end << ring->shift) - 1;
        if (limit == wheel->limits[level])
            return; /* so those above are unchanged too */
        wheel->limits[level] = limit;
    }
}

void pl_wheel_init(struct wheel *wheel, uint64_t now)
{
    *wheel = (struct wheel){.clock_tick = now >> WHEEL_TICK_BITS};
    for (unsigned index = 0; index < WHEEL_SLOTS; index++)
        clear_slot(wheel, index);
    set_time(wheel, now);
}

/* Turns the wheel to `now`, or to its earliest slot if that is sooner, and returns that slot, or
 * NULL. Of the slots that have a timer in one tick that has begun, the highest counts as earliest,
 * because it must cascade before the tick's timers can be put in order. */
static struct wheel_slot *turn_to_first(struct wheel *wheel, uint64_t now, unsigned *first_level)
{
    wheel_flush(wheel);
    struct wheel_slot *first = NULL;
    uint64_t first_time = WHEEL_NEVER;
    for (uint32_t rest = wheel->used.levels; rest != 0;) {
        const unsigned level = pop_level(&rest);
        struct wheel_slot *slot = first_slot(wheel, &wheel->used, level);
        if (slot == NULL)
            continue;
        const bool has_begun = slot->earliest <= (now | TICK_MASK);
        const uint64_t time =
            has_begun ? max(slot->earliest & ~TICK_MASK, wheel->time) : slot->earliest;
        if (time <= first_time) {
            first = slot;
            first_time = time;
            *first_level = level;
        }
    }
    set_time(wheel, min(now, first_time));
    return first;
}

void pl_wheel_advance(struct wheel *wheel, uint64_t now)
{
    unsigned level;
    wheel->clock_tick = now >> WHEEL_TICK_BITS;
    turn_to_first(wheel, now, &level);
}

/* Walking a list waits for one cache miss after another. So the lists of the next two ticks are
 * first walked together, each from both ends, and their misses overlap. This takes no more steps
 * than the due slot has timers. */
static void prefetch_ticks(struct wheel *wheel, const struct wheel_slot *due)
{
    const pl_link *forward[PREFETCH_TICKS], *backward[PREFETCH_TICKS];
    for (uint64_t i = 0; i < PREFETCH_TICKS; i++) {
        struct wheel_slot *slot = &wheel->slots[index_of(0, wheel->time + (i << WHEEL_TICK_BITS))];
        slot->prefetched = slot->count > 0;
        forward[i] = backward[i] = &slot->timers;
    }
    for (uint64_t steps = min(due->count / 2, MAX_PREFETCH_STEPS); steps > 0; steps--) {
        for (size_t i = 0; i < PREFETCH_TICKS; i++) {
            forward[i] = *(pl_link *const volatile *)&forward[i]->next;
            backward[i] = *(pl_link *const volatile *)&backward[i]->prev;
        }
    }
}

/* Returns the earliest slot, or NULL. If its `earliest` is `now` or before, that is exact, and the
 * slot is sorted and on level 0. */
static struct wheel_slot *prepare_first(struct wheel *wheel, uint64_t now)
{
    unsigned level = 0;
    struct wheel_slot *slot;
    while ((slot = turn_to_first(wheel, now, &level)) != NULL && level > 0 &&
           slot->earliest <= (now | TICK_MASK))
        cascade(wheel, level, slot, UINT64_MAX);
    if (slot == NULL || slot->earliest > now)
        return slot;
    if (slot->count >= MIN_PREFETCH_TIMERS && !slot->prefetched)
        prefetch_ticks(wheel, slot);
    if (slot->unsorted)
        wheel->work += pl_sort_timers(&slot->timers, wheel->time, WHEEL_TICK_BITS);
    slot->unsorted = false;
    slot->earliest = deadline_of(slot->timers.next);
    return slot;
}

uint64_t pl_wheel_next(struct wheel *wheel, uint64_t now)
{
    const struct wheel_slot *slot = prepare_first(wheel, now);
    uint64_t next = slot != NULL ? slot->earliest : WHEEL_NEVER;
    for (uint32_t rest = wheel->crowded.levels; rest != 0;) {
        const unsigned level = pop_level(&rest);
        slot = first_slot(wheel, &wheel->crowded, level);
        if (slot != NULL)
            next = min(next, cascade_time(level, slot));
    }
    return next;
}

void pl_wheel_expire(struct wheel *wheel, uint64_t now, pl_link *due)
{
    for (struct wheel_slot *slot;
         (slot = prepare_first(wheel, now)) != NULL && slot->earliest <= now;) {
        if (deadline_of(slot->timers.prev) <= now) {
            list_splice(due, &slot->timers);
            continue;
        }
        while (deadline_of(slot->timers.next) <= now)
            list_append(due, list_pop(&slot->timers));
    }
}

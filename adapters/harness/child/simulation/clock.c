/* The simulated time, and each clock's reading of it. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "adapters/harness/child/simulation/internal.h"

#define READING_STEP UINT64_C(100)
/* A day in 2020. A deadline that escapes the simulation is then due at once, on any date. */
#define WALL_CLOCK_AT_START (UINT64_C(1600000000) * LC_SECOND)

static _Atomic uint64_t now;
static _Atomic uint64_t next_expiry = FOR_EVER;
static _Atomic uint64_t wall_offset; /* modulo 2^64, so it may be negative */
static uint64_t coarse_tick;
static atomic_flag lock = ATOMIC_FLAG_INIT;

bool simulation_is_on;

void simulation_lock(void)
{
    while (atomic_flag_test_and_set(&lock))
        sched_yield();
}

void simulation_unlock(void)
{
    atomic_flag_clear(&lock);
}

void simulation_start(uint64_t uptime)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    coarse_tick = timespec_to_ns(&tick);
    now = uptime;
    wall_offset = WALL_CLOCK_AT_START - uptime;
    simulation_is_on = true;
}

uint64_t simulation_now(void)
{
    return now;
}

void simulation_update_expiry(void)
{
    next_expiry = timerfds_expire(now);
}

void simulation_move_to(uint64_t time)
{
    for (uint64_t old = now; old < time && !atomic_compare_exchange_weak(&now, &old, time);)
        continue;
    if (now >= next_expiry)
        simulation_update_expiry();
}

void simulation_shift_wall_clock(int64_t shift)
{
    simulation_lock();
    wall_offset += (uint64_t)shift;
    simulation_update_expiry();
    simulation_unlock();
}

static bool is_wall_clock(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

bool simulation_has_clock(clockid_t clock)
{
    return is_wall_clock(clock) || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
           clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME ||
           clock == CLOCK_BOOTTIME_ALARM;
}

uint64_t simulation_read(clockid_t clock)
{
    uint64_t time = atomic_fetch_add(&now, READING_STEP) + READING_STEP;
    /* The caller may hold the lock already, and then expires the timerfd itself. */
    if (time >= next_expiry && !atomic_flag_test_and_set(&lock)) {
        simulation_update_expiry();
        simulation_unlock();
    }
    if (clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_REALTIME_COARSE)
        time -= time % coarse_tick;
    return is_wall_clock(clock) ? time + wall_offset : time;
}

uint64_t simulation_deadline(clockid_t clock, uint64_t reading)
{
    if (!is_wall_clock(clock))
        return reading;
    const uint64_t monotonic = now, wall = monotonic + wall_offset;
    return saturating_add(monotonic, MAX(reading, wall) - wall);
}

#include <stdlib.h>
#include <string.h>

#include "suites/test/legal/legal.h"

#define TAKES(freedom) ((freedoms)1 << (freedom))

const struct legal_loop legal_loops[] = {
    {"plain", 0},
    {"cancels_later", TAKES(CANCELS_LATER)},
    {"cancels_too_late", TAKES(CANCELS_TOO_LATE)},
    {"cannot_stop_immediates", TAKES(CANNOT_STOP_IMMEDIATES)},
    {"one_shot_io", TAKES(ONE_SHOT_IO)},
    {"completes_everything", TAKES(ONE_SHOT_IO) | TAKES(CANCELS_LATER) | TAKES(ONLY_TURN) |
                                 TAKES(NEVER_ENDS) | TAKES(NO_UNREF) | TAKES(NO_IMMEDIATES) |
                                 TAKES(NO_HOOKS) | TAKES(NO_THREADS)},
    {"one_callback_a_turn", TAKES(ONE_CALLBACK_A_TURN) | TAKES(NO_IMMEDIATES) | TAKES(NO_HOOKS)},
    {"reversed_order", TAKES(REVERSED_ORDER)},
    {"spurious_readiness", TAKES(SPURIOUS_READINESS)},
    {"coarse_clock", TAKES(COARSE_CLOCK)},
    {"cached_clock", TAKES(CACHED_CLOCK)},
    {"rounds_delays_up_and_sleeps_briefly", TAKES(ROUNDS_DELAYS_UP) | TAKES(SLEEPS_BRIEFLY)},
    {"only_turn", TAKES(ONLY_TURN)},
    {"only_blocking_turns", TAKES(ONLY_BLOCKING_TURNS) | TAKES(ONLY_TURN) | TAKES(NO_IMMEDIATES)},
    {"only_run_and_stop",
     TAKES(ONLY_RUN_AND_STOP) | TAKES(NEVER_ENDS) | TAKES(NO_UNREF) | TAKES(NO_IMMEDIATES)},
    {"sleeps_after_callbacks", TAKES(SLEEPS_AFTER_CALLBACKS) | TAKES(ONLY_TURN) |
                                   TAKES(NEVER_ENDS) | TAKES(NO_UNREF) | TAKES(NO_IMMEDIATES) |
                                   TAKES(NO_HOOKS)},
    {"one_thread", TAKES(ONE_THREAD)},
    {"shortest_delay", TAKES(SHORTEST_DELAY)},
    {"few_timers_and_descriptors_in_one_loop",
     TAKES(FEW_TIMERS) | TAKES(FEW_DESCRIPTORS) | TAKES(ONE_LOOP)},
    {"timed_waits_and_a_cache",
     TAKES(GATHERS_EVENTS) | TAKES(HOUSEKEEPING_THREAD) | TAKES(FILLS_A_CACHE)},
    {NULL, 0},
};

static freedoms taken;

static freedoms mix_for(unsigned seed)
{
    freedoms mix = 0;
    for (enum freedom freedom = 0; freedom < FREEDOMS; freedom++)
        if (rand_r(&seed) % 3 == 0)
            mix |= TAKES(freedom);
    if (mix & TAKES(ONLY_TURN))
        mix &= ~TAKES(ONLY_RUN_AND_STOP);
    return mix;
}

bool freedoms_choose(const char *name)
{
    for (const struct legal_loop *loop = legal_loops; loop->name != NULL; loop++) {
        if (strcmp(loop->name, name) == 0) {
            taken = loop->taken;
            return true;
        }
    }
    char *end;
    taken = mix_for((unsigned)strtoul(name, &end, 10));
    return end != name && *end == '\0';
}

bool takes(enum freedom freedom)
{
    return (taken & TAKES(freedom)) != 0;
}

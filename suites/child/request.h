/* What loopcheck asks of its child, and what it gets back: the payload of the record. */
#ifndef CHILD_REQUEST_H
#define CHILD_REQUEST_H

#include "adapters/harness/child/scheduler/race_record.h"
#include "adapters/harness/common/blocks.h"
#include "spec/conditions.h"
#include "spec/history.h"
#include "spec/lang/statement.h"
#include "spec/observations.h"

struct request {
    char probe[96]; /* its name, or empty for a scenario */
    struct observations observations;

    enum {
        REQUEST_CASE,
        REQUEST_CALIBRATION, /* see calibrate.h */
        REQUEST_TURN_TRIAL,  /* it sets the next member */
        REQUEST_CREATION,    /* it only creates a loop and destroys it */
    } kind;
    bool turns_sleep_after_callbacks; /* see loop.h */
    uint64_t time_limit;
    bool simulates;
    enum injection injection;
    unsigned attempt; /* see injection_start; 0 for no injection */
    bool injection_persists;
    bool refuses_io_uring;
    bool fresh_clock, default_clock; /* as in struct program */
    bool spoils_memory;              /* malloc fills fresh and freed memory with garbage */
    unsigned extra_rounds;           /* of the scenario, each on a new loop */
    bool is_race;                    /* it has a struct race_record */
    bool sets_pool;
    unsigned pool; /* 0 is the loop's default */
    capabilities needs;
    uint32_t statement_count, word_count;
    struct statement statements[]; /* and after them the events, the blocks and the race */
};

static inline size_t events_offset(uint32_t statement_count)
{
    return sizeof(struct request) + statement_count * sizeof(struct statement);
}

static inline size_t blocks_offset(uint32_t statement_count)
{
    return events_offset(statement_count) + EVENT_LIMIT * sizeof(struct event);
}

static inline size_t race_offset(uint32_t statement_count)
{
    return blocks_offset(statement_count) + sizeof(struct blocks);
}

#endif

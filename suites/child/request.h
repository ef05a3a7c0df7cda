/* What loopcheck asks of its child, and what it gets back: the payload of the record. */
#ifndef CHILD_REQUEST_H
#define CHILD_REQUEST_H

#include "spec/conditions.h"
#include "spec/history.h"
#include "spec/lang/statement.h"
#include "spec/observations.h"

enum {
    ATTEMPT_LIMIT = 1000 /* of a case that injects failures */
};

/* What a probe saw. */
struct probe_report {
    char order[1024];
    char expected[1024];
    char rule[32]; /* the one that was broken, or empty */
    char message[512];
    /* If the probe does not end: the rule that this breaks, where the state of the loop shows
     * that, and why. */
    char hang_rule[32];
    char hang_cause[160];
};

struct request {
    char probe[96]; /* its name, or empty for a scenario */
    struct probe_report report;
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
    bool refuses_io_uring;
    bool fresh_clock, default_clock; /* as in struct program */
    bool sets_pool;
    unsigned pool; /* 0 is the loop's default */
    capabilities needs;
    uint32_t statement_count, word_count;
    struct statement statements[]; /* and after them, the events */
};

static inline size_t events_offset(uint32_t statement_count)
{
    return sizeof(struct request) + statement_count * sizeof(struct statement);
}

#endif

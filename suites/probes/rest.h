/* Judging by processor time whether a loop sleeps while it has only to wait. */
#ifndef PROBES_REST_H
#define PROBES_REST_H

#include "suites/child/probe.h"

#define REST (IDLE_WAIT_MS * LC_MS)

/* It starts as all zeros. */
struct rest_meter {
    uint64_t began_at, used, least; /* processor times */
    long sleeps;                    /* of the loop's thread, before this wait */
    unsigned tries, waits;          /* the second is for this try */
};

/* Call these on the loop's thread, around a wait of about REST. The second returns true if the loop
 * has slept, and false if it needs another wait to tell. If the loop spins, it ends the probe. */
void rest_begin(struct rest_meter *meter);
bool rest_end(struct rest_meter *meter);

#endif

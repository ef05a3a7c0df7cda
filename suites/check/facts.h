/* What the checker must know beyond the history. */
#ifndef CHECK_FACTS_H
#define CHECK_FACTS_H

#include <stdbool.h>
#include <stdint.h>

struct facts {
    uint64_t resolution; /* a timer may be early by less than this */
    unsigned pool;       /* its size, or 0 if that is not known */
    bool is_from_driver; /* the history has neither the work of jobs nor the closing of handles */
    bool is_simulated;
    bool is_injected;      /* a system call has been made to fail, so any error may be right */
    bool is_stuck;         /* the child showed that nothing could ever happen again */
    unsigned owed_notices; /* as in struct observations */
    uint64_t hung_for;     /* the time limit, if the loop was in its wait when that ran out; or 0 */
};

#endif

/* What the scheduler is asked to do in one run, and what it has seen. It is part of the record. */
#ifndef SCHEDULER_RACE_RECORD_H
#define SCHEDULER_RACE_RECORD_H

#include "adapters/harness/common/record.h"
#include "spec/schedule.h"

struct hold {
    struct stack_frame place;
    bool is_of_race_thread; /* and not of the loop's thread, or of one of the library's */
    bool others_spun;
    /* The events of the history that came meanwhile. The second is 0 if the hold never ended. */
    uint32_t first_event, end_event;
};

struct recorded_point {
    uint32_t object, offset;
};

struct race_record {
    struct schedule schedule;
    bool records; /* the points at which one more preemption could come */

    _Atomic uint32_t hold_count;
    struct hold holds[PREEMPTION_LIMIT];
    char objects[CODE_OBJECT_LIMIT][OBJECT_NAME_SIZE];
    _Atomic uint32_t point_count;                       /* which may be past the limit */
    struct recorded_point points[RECORDED_POINT_LIMIT]; /* in the order of execution */
};

#endif

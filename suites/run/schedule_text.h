/* A schedule as `--schedule` takes it: SIDE:FILE+0xOFFSET:N for each preemption, with a comma
 * between two. The side is `loop` or `other`. */
#ifndef RUN_SCHEDULE_TEXT_H
#define RUN_SCHEDULE_TEXT_H

#include <glib.h>

#include "spec/schedule.h"

/* In a new string. */
char *schedule_print(const struct schedule *schedule);
bool schedule_parse(const char *text, struct schedule *schedule, GError **error);

#endif

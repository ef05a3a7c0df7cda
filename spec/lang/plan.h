/* A scenario in the form that drivers read. */
#ifndef LANG_PLAN_H
#define LANG_PLAN_H

#include "spec/lang/program.h"

enum {
    DRIVER_PROTOCOL = 1 /* raised only by a change of meaning */
};

/* Returns a new string. */
char *program_to_plan(const struct program *program);

#endif

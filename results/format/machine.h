#ifndef RESULTS_MACHINE_H
#define RESULTS_MACHINE_H

#include "results/format/results.h"

/* Fills in this machine, this build, the time and the commit of the current folder. */
void machine_describe(struct machine *machine);

#endif

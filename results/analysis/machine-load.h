/* Whether the machine was quiet enough for a run's figures to be trusted. */
#ifndef ANALYSIS_MACHINE_LOAD_H
#define ANALYSIS_MACHINE_LOAD_H

#include "results/format/results.h"

/* How far a typical sample of elapsed time lies from its median, as a fraction of that. NAN if no
 * figure has enough samples. */
double machine_noise(const struct results *results);

/* A new string that starts with "Warning: the machine", or NULL if the run was undisturbed or has
 * no measurement. */
char *machine_warning(const struct results *results);

#endif

/* Finding out whether a loop tells the time and sleeps through libc, as the simulation needs. */
#ifndef SIMULATION_CALIBRATE_H
#define SIMULATION_CALIBRATE_H

#include <loopcheck/adapter.h>

/* Runs one timer of ten simulated seconds, and returns when it has run. If the loop bypasses the
 * simulation, the child ends through host_unsupported. */
void simulation_calibrate(const lc_adapter *adapter);

#endif

/*
 * What the rules allow, in numbers. Everything that judges takes them from here, and a test checks
 * that the text of each rule in rules.ini states its own. No GLib here.
 */
#ifndef SPEC_ALLOWANCES_H
#define SPEC_ALLOWANCES_H

#include <loopcheck/adapter.h>

/* never-early and no-stall: the kernel's longest tick, by which a coarse clock can be off. */
#define COARSE_CLOCK_MS 10

/* no-starvation, and for the links also ends-when-idle */
#define STARVING_LINKS 100
#define STARVING_JOB_CALLBACKS 10000
#define STARVING_JOB_MS 2000

/* no-stall */
#define LONGEST_PAUSE_US 100 /* a wait that is no longer is not a sleep */
#define IMMEDIATE_DELAY_US 500
#define JOB_DELAY_MS 40
#define SIMULATED_WAKING_US 200
#define REAL_WAKING_MS 3

/* ends-when-idle. The layer's last timer is shorter. */
#define IDLE_SLEEP_MS 100

/* sleeps-when-idle */
#define SPINNING_POLLS 500
#define IDLE_CPU_MS 4 /* a loop that sleeps uses about a fiftieth of this */
#define IDLE_WAIT_MS 100

/* io-readiness */
#define SPURIOUS_CALLS 5

#endif

/*
 * On a virtual machine, the kernel's timers can fire tens of milliseconds late while a thread runs
 * on, so a loop that relies on them would seem to starve its own. A sleep ends only once the
 * earlier timers of its processor have fired.
 */
#ifndef CHILD_KERNEL_TIMERS_H
#define CHILD_KERNEL_TIMERS_H

/* Notes the processor that this thread is on, since the library may start a timer there. */
void kernel_timers_note_processor(void);

/* Sleeps for a moment on each processor that has been noted. */
void kernel_timers_let_fire(void);

#endif

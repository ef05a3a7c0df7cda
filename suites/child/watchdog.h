/* Seeing on the real clock that a run will never end, since the parent can only wait and kill. */
#ifndef CHILD_WATCHDOG_H
#define CHILD_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdnoreturn.h>

/* Records a watcher of a running loop whose descriptor is ready. Returns false if there is none. */
bool watchdog_note_ready_watcher(void);

/* Starts a thread that looks a few times a second. If the loop sleeps on beside a ready descriptor,
 * it ends the child. Under a wrapper, whose time limit is long, it also does so once all threads
 * have long slept with no timer due. */
void watchdog_start(uint64_t time_limit);

/* Calls exit(). If that blocks, the thread ends the child. */
noreturn void watchdog_exit(void);

#endif

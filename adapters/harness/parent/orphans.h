/*
 * Processes that a child started, and that left its process group. This program adopts them when
 * their parents die, and knows them from any other child by a mark in their environment.
 */
#ifndef PARENT_ORPHANS_H
#define PARENT_ORPHANS_H

#define RUN_MARK_VARIABLE "LOOPCHECK_RUN"

/* Once, before the first child is started. */
void orphans_adopt(void);

/* A new copy of the environment, whose first entry is a mark that no other child has. */
char **orphans_mark(const char *const *environment);

/* Kills those with that mark, or if it is NULL with any. A signal handler may call this. */
void orphans_kill(const char *mark);

/* Starts a process that waits for this program to die, as of SIGKILL. It then calls
 * `kill_children`, which sees later changes only in shared memory, and kills every process that has
 * one of this program's marks. Call it once, after orphans_adopt. Returns 0 or an errno. */
int orphans_start_cleaner(void (*kill_children)(void));

/* For a program that has ended its children itself. A signal handler may call this. */
void orphans_stop_cleaner(void);

#endif

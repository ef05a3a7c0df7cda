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

#endif

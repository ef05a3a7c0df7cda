/* Noticing a fork without a system call. */
#ifndef PL_FORK_H
#define PL_FORK_H

/* How many forks lie between the first process and this one. If it changes across a callback, the
 * callback has forked and returned in the child. */
extern unsigned pl_generation __attribute__((visibility("hidden")));

#endif

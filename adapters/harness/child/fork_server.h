/*
 * Starting a program and loading its libraries takes longer than most runs do. A fork server does
 * that once. It then forks for each record that its parent sends, and never calls the adapter
 * itself.
 */
#ifndef CHILD_FORK_SERVER_H
#define CHILD_FORK_SERVER_H

/* Call this before the adapter is loaded. */
void fork_server_prepare(void);

/* Returns only in a fork, which has its record as RECORD_FD. It exits at once if loading has
 * started a thread, which a fork would lack, or has opened a descriptor, which all forks would
 * share. */
void fork_server_run(void);

#endif

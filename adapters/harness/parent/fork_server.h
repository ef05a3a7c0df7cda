/* Runs in forks of a child that has loaded the adapter: see child/fork_server.h. A server belongs
 * to the thread that made it. */
#ifndef PARENT_FORK_SERVER_H
#define PARENT_FORK_SERVER_H

#include "adapters/harness/parent/supervisor.h"

struct fork_server;

/* It starts with its first run. */
struct fork_server *fork_server_new(const struct child_setup *setup);
void fork_server_free(struct fork_server *server);

/* As child_run, which it calls if there is a wrapper or if the adapter cannot be forked. */
void fork_server_run_child(struct fork_server *server, struct child *child, uint64_t time_limit);

#endif

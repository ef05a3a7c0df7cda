/* Putting a load on a server: starting the client, and turning what it found into figures. */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include "bench/child/request.h"

/* Forks the client, and returns the socket that listens for it. `*finished` becomes a descriptor
 * that is readable once the client has ended. */
int load_start(const lb_load *load, struct sample_request *request, int *finished);

/* Reaps that client, and reports its figures. If it failed, so does the sample. */
void load_finish(void);

/* Starts a shell command that serves on the port in $PORT, runs the client in this process, and
 * reports its figures. The parent ends the server with the rest of the process group. */
void load_external_server(const lb_load *load, struct sample_request *request, const char *command);

#endif

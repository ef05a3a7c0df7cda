/* Echo servers on the loop. Each starts the client, and returns a new loop that will serve it. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include <loopcheck/workload.h>

/* On the library's own streams. */
void *stream_server_open(lb_bench *the_bench, const lb_load *load);

/* On read and write over the loop's watchers. If the load is LB_RELAYED, each read also restarts an
 * idle timer. `needs` are those of the rest of the workload. Unless it is NULL, `began` is called
 * when each connection has had its first answer. */
void *plain_server_open(lb_bench *the_bench, const lb_load *the_load, unsigned needs,
                        void (*began)(void));

/* The two parameters of a workload that has a rate. They come first. */
enum {
    RATE,
    REQUESTS,
    RATE_PARAMETER_COUNT
};

/* clang-format off */
#define RATE_PARAMETERS \
    [RATE] = {"rate", "requests a second", 10000, 1, 1000000}, \
    [REQUESTS] = {"requests", "requests in a sample", 1000, 1000, 10000000}
/* clang-format on */

#endif

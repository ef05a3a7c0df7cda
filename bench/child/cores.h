/* Which cores a sample runs on. */
#ifndef BENCH_CORES_H
#define BENCH_CORES_H

#include <stdint.h>

/* Moves the process to the core that `seed` picks, and then allows it `count` cores, or all if that
 * is 0. Cores differ from moment to moment, most of all in a virtual machine, so the samples of a
 * round start on the same one. The sample is unsupported if there are not so many. */
void cores_choose(uint64_t seed, uint64_t count);

/* Moves the calling thread back to that core, from which a pause may have taken it. */
void cores_return_to_first(void);

enum core_share {
    CORES_OF_SERVER, /* all but the last */
    CORES_OF_CLIENT, /* the last */
};

/* Keeps the process to its share of those cores, if there are several. */
void cores_keep(enum core_share share);

#endif

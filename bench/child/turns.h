/* Taking turns with the other samples of a round, which the parent hands out. */
#ifndef BENCH_TURNS_H
#define BENCH_TURNS_H

#include <errno.h>
#include <unistd.h>

#include "bench/child/request.h"

/* A fork of the child may call it too. */
static inline void wait_for_turn(void)
{
    char byte = 0;
    if (TEMP_FAILURE_RETRY(write(TURN_FD, &byte, 1)) != 1 ||
        TEMP_FAILURE_RETRY(read(TURN_FD, &byte, 1)) != 1)
        _exit(0); /* the parent has gone */
}

#endif

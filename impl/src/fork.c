#include "fork.h"

#include <pthread.h>

unsigned pl_generation;

static void count_fork(void)
{
    pl_generation++;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

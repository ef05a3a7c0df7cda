/* This replaces ring.c in a build without liburing. No ring can be opened, so none is ever used. */
#include <errno.h>

#include "ring.h"

int pl_ring_open(void)
{
    return -ENOSYS;
}

void pl_ring_arm(uint64_t set, int epoll_fd)
{
}

bool pl_ring_is_quiet(uint64_t set)
{
    return false;
}

void pl_ring_forget(uint64_t set)
{
}

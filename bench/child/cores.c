#include "bench/child/cores.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>

#include "adapters/harness/child/host.h"

/* The cores that the sample may use. The first is the one that it starts on. */
static size_t cores[CPU_SETSIZE], core_count;

static void allow(size_t first, size_t count)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (size_t i = first; i < first + count; i++)
        CPU_SET(cores[i], &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        host_fail(-errno, "choose the sample's cores");
}

void cores_choose(uint64_t seed, uint64_t count)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        sched_setaffinity(0, sizeof allowed, &allowed) != 0) {
        if (count > 0)
            host_unsupported("a process cannot choose its cores here");
        return;
    }
    const size_t available = (size_t)CPU_COUNT(&allowed);
    if (count > available)
        host_unsupported("it needs %" PRIu64 " cores, and has %zu", count, available);

    size_t position = seed % available;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed))
            cores[position++ % available] = core;
    core_count = count > 0 ? count : available;
    cores_return_to_first();
}

void cores_return_to_first(void)
{
    if (core_count == 0)
        return;
    allow(0, 1);
    allow(0, core_count);
}

void cores_keep(enum core_share share)
{
    if (core_count < 2)
        return;
    if (share == CORES_OF_SERVER)
        allow(0, core_count - 1);
    else
        allow(core_count - 1, 1);
}

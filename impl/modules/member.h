#ifndef PL_MEMBER_H
#define PL_MEMBER_H

#include <phaseloop/cluster.h>

/* Runs a member in the forked child, and exits. */
_Noreturn void pl_member_run(const pl_loop *inherited, const pl_cluster_options *options,
                             unsigned index, int channel);

#endif

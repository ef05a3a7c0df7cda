/* Child processes on io_uring: a waitid request each. The ring cannot start a program. */
#include <errno.h>
#include <sys/wait.h>

#include "ring.h"

struct ring_child {
    struct operation operation;
    siginfo_t end;
};

static void on_end(struct ring_loop *loop, struct operation *operation, int result, unsigned flags)
{
    struct ring_child *child = OWNER_OF(operation, struct ring_child, operation);
    if (result < 0)
        lc_report(child, LC_EXITED, result);
    else
        lc_report(child, child->end.si_code == CLD_EXITED ? LC_EXITED : LC_KILLED,
                  child->end.si_status);
}

/* This fills the entry by hand, since liburing has io_uring_prep_waitid only from 2.5 on. */
static int watch(void *loop, void *handle, int pid)
{
    struct ring_child *child = handle;
    struct io_uring_sqe *entry = ring_entry(loop, &child->operation);
    if (entry == NULL)
        return -EBUSY;
    child->operation.complete = on_end;
    io_uring_prep_rw(RING_OP_WAITID, entry, pid, NULL, P_PID, (uintptr_t)&child->end);
    entry->file_index = WEXITED;
    return 0;
}

const lc_children liburing_children = {.size = sizeof(struct ring_child), .watch = watch};

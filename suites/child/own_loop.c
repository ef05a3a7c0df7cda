#include "suites/child/own_loop.h"

#include <stdalign.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"

struct own_job {
    const lc_adapter *adapter;
    void *loop;
    bool is_done;
    alignas(max_align_t) lc_header header; /* the adapter's handle follows */
};

static void on_notice(void *native, unsigned events)
{
    struct own_job *job = (struct own_job *)native - 1;
    if (events & LC_WORK)
        return;
    job->is_done = true;
    if (job->adapter->turn == NULL)
        job->adapter->stop(job->loop);
}

void own_loop_do_one_job(const lc_adapter *adapter)
{
    if (adapter->job_queue == NULL)
        host_unsupported("the library has no pool of its own");
    struct own_job *job = host_allocate(sizeof *job + adapter->job_size);
    *job = (struct own_job){adapter, .header.notify = on_notice};
    host_require_accepted(CALL("create", adapter->create(&job->loop, LC_NEEDS_THREADS)), "create");
    host_require_accepted(CALL("job_queue", adapter->job_queue(job->loop, job + 1)), "job_queue");
    while (!job->is_done)
        host_require_of_loop(CALL("turn", adapter->turn != NULL ? adapter->turn(job->loop, true)
                                                                : adapter->run(job->loop)),
                             "turn");
    CALL_VOID("destroy", adapter->destroy(job->loop));
}

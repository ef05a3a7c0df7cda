/* Prints what a compiled program has built in: the size of each struct that it allocates, the place
 * of each member that it may touch, and the values of constants. */
#include <loopcheck/workload.h>
#include <phaseloop/cluster.h>
#include <phaseloop/flow.h>
#include <phaseloop/monitor.h>
#if __has_include(<phaseloop/process.h>)
#include <phaseloop/process.h>
#endif
#include <phaseloop/promise.h>
#include <phaseloop/signal.h>
#include <phaseloop/stream.h>
#include <stdio.h>

#define VALUE(expression)                                                                          \
    {                                                                                              \
#expression, (size_t)(expression)                                                          \
    }
#define SIZE(type)                                                                                 \
    {                                                                                              \
        "size of " #type, sizeof(type)                                                             \
    }
#define PLACE(type, member)                                                                        \
    {                                                                                              \
#type "." #member, offsetof(type, member)                                                  \
    }

/* The two tables, lc_adapter and lb_bench, may grow at the end, so their sizes are not here. Nor is
 * that of lb_workload, which the host knows from the contract that a workload states. */
static const struct {
    const char *name;
    size_t value;
} facts[] = {
    SIZE(lc_header),
    PLACE(lc_header, scratch),
    SIZE(lc_source),
    PLACE(lc_source, stop),
    SIZE(lc_note),
    PLACE(lc_adapter, turn),
    PLACE(lc_adapter, profile),
    PLACE(lc_adapter, now),
    PLACE(lc_adapter, io_size),
    PLACE(lc_adapter, set_ref),
    PLACE(lc_adapter, wake),
    PLACE(lc_adapter, job_size),
    PLACE(lc_adapter, tick),
    PLACE(lc_adapter, idle),
    PLACE(lc_adapter, before_exit),
    PLACE(lb_bench, cycle),
    PLACE(lb_bench, adapter),
    PLACE(lb_bench, start),
    PLACE(lb_bench, report),
    PLACE(lb_bench, wrong),
    PLACE(lb_bench, countdown),
    PLACE(lb_bench, lap),
    SIZE(lb_parameter),
    PLACE(lb_workload, size),
    PLACE(lb_workload, parameters),
    PLACE(lb_workload, sample),
    SIZE(pl_timer),
    PLACE(pl_timer, handle),
    PLACE(pl_timer, data),
    SIZE(pl_task),
    PLACE(pl_task, handle),
    PLACE(pl_task, data),
    SIZE(pl_hook),
    PLACE(pl_hook, handle),
    PLACE(pl_hook, data),
    SIZE(pl_io),
    PLACE(pl_io, handle),
    PLACE(pl_io, data),
    SIZE(pl_wake),
    PLACE(pl_wake, handle),
    PLACE(pl_wake, data),
    SIZE(pl_job),
    PLACE(pl_job, data),
    SIZE(pl_pool_state),
    PLACE(pl_pool_state, total_wait),
    SIZE(pl_op),
    PLACE(pl_op, done),
    PLACE(pl_op, data),
    PLACE(pl_op, abort),
    SIZE(pl_abort),
    PLACE(pl_abort, reason),
    SIZE(pl_abort_listener),
    PLACE(pl_abort_listener, data),
    SIZE(pl_address),
    PLACE(pl_address, any),
    SIZE(pl_stream),
    PLACE(pl_stream, fd),
    SIZE(pl_signal),
    PLACE(pl_signal, io),
    PLACE(pl_signal, data),
    SIZE(pl_outcome),
    PLACE(pl_outcome, number),
    PLACE(pl_outcome, adopt),
    SIZE(pl_member),
    PLACE(pl_member, stop),
    PLACE(pl_member, data),
    SIZE(pl_cluster_event),
    PLACE(pl_cluster_event, size),
    SIZE(pl_cluster_options),
    PLACE(pl_cluster_options, data),
    SIZE(pl_semaphore),
    PLACE(pl_semaphore, permits),
    SIZE(pl_mutex),
    SIZE(pl_channel),
    PLACE(pl_channel, high_water),
    SIZE(pl_health),
    PLACE(pl_health, utilisation),
    VALUE(LC_CONTRACT),
    VALUE(LC_PROFILE_NODE),
    VALUE(LC_ONE_SHOT_IO),
    VALUE(LC_FEW_DELAYS),
    VALUE(LC_CANCELLED),
    VALUE(LC_LATER),
    VALUE(LC_REF_WAKE),
    VALUE(LB_IMMEDIATES),
    VALUE(PL_BACKEND_IO_URING),
    VALUE(PL_EPILOGUE),
    VALUE(PL_BEFORE_EXIT),
    VALUE(PL_ERROR),
    VALUE(PL_JOB_SLOW),
    VALUE(PL_SPAN_OUTSIDE),
    VALUE(PL_MEMBER_FAILED),
#ifdef LC_MAX_PARTS /* from e2130b3 on */
    PLACE(lc_adapter, backend),
    PLACE(lc_adapter, streams),
    PLACE(lc_adapter, release),
    SIZE(lc_report_header),
    SIZE(lc_streams),
    PLACE(lc_streams, close),
    SIZE(lc_signals),
    PLACE(lc_signals, stop),
    SIZE(lc_children),
    PLACE(lc_children, watch),
    SIZE(lc_command),
    SIZE(lb_load),
    SIZE(lb_sweep),
    PLACE(lb_bench, exclude),
    PLACE(lb_bench, finish_client),
    PLACE(lb_workload, traits),
    SIZE(pl_command),
    PLACE(pl_command, cancel_signal),
    SIZE(pl_stdio),
    VALUE(LC_RESTART_IGNORES_CANCELLED),
    VALUE(LC_NEEDS_CHILDREN),
    VALUE(LC_RELEASED),
    VALUE(LC_HANDLE_IDLE),
    VALUE(LC_KILLED),
    VALUE(LC_IN_CHILD),
    VALUE(LC_MAX_PARTS),
    VALUE(LB_STREAMS),
    VALUE(LB_SHARES_CORES),
    VALUE(PL_BEFORE_FREE),
    VALUE(PL_STDIO_PIPE),
#endif
};

int main(void)
{
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        printf("%s %zu\n", facts[i].name, facts[i].value);
    return 0;
}

/* The child that runs one case on one loop. */
#include <malloc.h>
#include <string.h>

#include "adapters/harness/child/blocks.h"
#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/scheduler/scheduler.h"
#include "adapters/harness/child/simulation/calibrate.h"
#include "adapters/harness/child/simulation/injection.h"
#include "adapters/harness/child/start.h"
#include "adapters/harness/child/turn_trial.h"
#include "suites/child/aftermath.h"
#include "suites/child/interpreter.h"
#include "suites/child/invariants.h"
#include "suites/child/probe.h"
#include "suites/child/watchdog.h"

enum {
    GARBAGE = 0x5A /* malloc fills freed memory with this, and fresh memory with its complement */
};

static const struct probe *find_probe(const char *name)
{
    for (const struct probe *const *probe = probes_begin; probe < probes_end; probe++)
        if (strcmp((*probe)->name, name) == 0)
            return *probe;
    host_fail(0, "find the probe %s; are loopcheck and its child of one build?", name);
}

static void run_case(const lc_adapter *adapter, const struct probe *probe, struct request *request)
{
    struct event *events = (void *)((char *)request + events_offset(request->statement_count));
    if (request->spoils_memory)
        mallopt(M_PERTURB, GARBAGE);
    if (request->is_race)
        scheduler_prepare((void *)((char *)request + race_offset(request->statement_count)),
                          adapter);
    invariants_start(request);
    aftermath_watch(adapter, events);
    if (probe == NULL)
        return interpret(adapter, request, events);
    struct loop *loop = invariants_open_loop(adapter, request);
    if (!simulation_is_on)
        watchdog_start(request->time_limit);
    recorder_start(events);
    probe->run(loop);
    invariants_finish();
}

static void serve(const lc_adapter *adapter, void *payload)
{
    struct request *request = payload;
    host_share_record_with_forks(false);
    if (request->kind == REQUEST_CASE)
        blocks_record_in((void *)((char *)request + blocks_offset(request->statement_count)));
    const struct probe *probe = request->probe[0] != '\0' ? find_probe(request->probe) : NULL;
    if (request->simulates)
        simulation_start(probe != NULL && probe->uptime > 0 ? probe->uptime : USUAL_UPTIME);
    calls_observe(&request->observations);
    if (request->refuses_io_uring)
        injection_refuse_io_uring();
    if (request->attempt > 0)
        injection_start(request->injection, request->attempt, request->injection_persists);
    if (request->sets_pool)
        loop_configure_pool(adapter, request->pool);

    turns_sleep_after_callbacks = request->turns_sleep_after_callbacks;
    if (request->kind == REQUEST_CALIBRATION)
        simulation_calibrate(adapter);
    else if (request->kind == REQUEST_TURN_TRIAL)
        request->turns_sleep_after_callbacks = try_blocking_turn(adapter);
    else if (request->kind == REQUEST_CREATION)
        loop_close(loop_open(adapter, 0, 0));
    else
        run_case(adapter, probe, request);
}

int main(int argc, char **argv)
{
    child_main(argc, argv, serve);
}

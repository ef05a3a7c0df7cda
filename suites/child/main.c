/* The child that runs one case on one loop. */
#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/simulation/calibrate.h"
#include "adapters/harness/child/simulation/injection.h"
#include "suites/child/interpreter.h"
#include "suites/child/probe.h"

static void serve(const lc_adapter *adapter, void *payload)
{
    struct request *request = payload;
    host_hide_record_from_forks();
    const struct probe *probe = request->probe[0] != '\0' ? probe_find(request->probe) : NULL;
    if (request->simulates)
        simulation_start(probe != NULL && probe->uptime > 0 ? probe->uptime : USUAL_UPTIME);
    calls_observe(&request->observations, probe != NULL);
    if (request->refuses_io_uring)
        injection_refuse_io_uring();
    if (request->attempt > 0)
        injection_start(request->injection, request->attempt);
    if (request->sets_pool)
        loop_configure_pool(adapter, request->pool);

    turns_sleep_after_callbacks = request->turns_sleep_after_callbacks;
    if (request->kind == REQUEST_CALIBRATION)
        simulation_calibrate(adapter);
    else if (request->kind == REQUEST_TURN_TRIAL)
        request->turns_sleep_after_callbacks = loop_try_blocking_turn(adapter);
    else if (request->kind == REQUEST_CREATION)
        loop_close(loop_open(adapter, 0, 0));
    else if (probe != NULL)
        probe_run(adapter, probe, request);
    else
        interpret(adapter, request);
}

int main(int argc, char **argv)
{
    host_main(argc, argv, serve);
}

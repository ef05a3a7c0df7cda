/* The child that runs one case on one loop. */
#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "suites/child/interpreter.h"
#include "suites/child/probe.h"

static void serve(const lc_adapter *adapter, void *payload)
{
    struct request *request = payload;
    host_hide_record_from_forks();
    calls_observe(&request->observations, request->probe[0] != '\0');
    if (request->sets_pool)
        loop_configure_pool(adapter, request->pool);
    if (request->probe[0] != '\0')
        probe_run(adapter, request->probe, &request->report);
    else
        interpret(adapter, request);
}

int main(int argc, char **argv)
{
    host_main(argc, argv, serve);
}

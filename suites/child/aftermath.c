#include "suites/child/aftermath.h"

#include <signal.h>
#include <string.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/recorder.h"
#include "adapters/harness/child/simulation/injection.h"
#include "spec/allowances.h"
#include "suites/child/invariants.h"

static const lc_adapter *adapter;
static struct event *history;
static sigset_t blocked_before;

/* One failed `create` may leave what the whole process shares, so it is made to fail again. */
static void repeat_create(void)
{
    recorder_start(history);
    for (unsigned round = 0; round <= LEAKING_LOOPS; round++) {
        void *loop;
        injection_restart();
        if (CALL("create", adapter->create(&loop, LC_NEEDS_PRECISION)) == 0)
            return;
        record(EVENT_RESIDUE, NULL, (uint64_t)host_heap_of_others(), (uint64_t)count_descriptors());
    }
}

static void check_signal_mask(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1 && !sigismember(&blocked_before, number) &&
            (adapter->signals == NULL || !adapter->signals->needs_blocking))
            return record(EVENT_SEEN, NULL, SEEN_SIGNAL_BLOCKED, (uint64_t)number);
}

static void on_reported(const char *member)
{
    host_on_reported = NULL;
    if (strcmp(member, "create") != 0)
        check_signal_mask();
    else if (observations->event_count == 0 && (adapter->traits & LC_MANY_LOOPS))
        repeat_create();
}

void aftermath_watch(const lc_adapter *new_adapter, struct event *events)
{
    adapter = new_adapter;
    history = events;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked_before);
    host_on_reported = on_reported;
}

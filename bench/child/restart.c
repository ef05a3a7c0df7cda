#include "bench/child/restart.h"

#include "adapters/harness/child/host.h"
#include "adapters/harness/common/clock.h"

enum {
    BUCKETS = 4093
};

/* A timer that waits for the notice of its cancel. */
struct pending_restart {
    void *loop, *timer;
    void (*notify)(void *timer, unsigned events); /* the workload's */
    uint64_t deadline;
    struct pending_restart *next;
};

static lc_adapter *table;
static const lc_adapter *library;
static struct pending_restart *buckets[BUCKETS], *unused;

static struct pending_restart **link_to(const void *timer)
{
    struct pending_restart **link = &buckets[(uintptr_t)timer % BUCKETS];
    while (*link != NULL && (*link)->timer != timer)
        link = &(*link)->next;
    return link;
}

/* Gives the timer back to the workload. The result lasts until the next restart. */
static const struct pending_restart *take_pending(void *timer)
{
    struct pending_restart **link = link_to(timer), *pending = *link;
    if (pending == NULL)
        return NULL;
    *link = pending->next;
    pending->next = unused;
    unused = pending;
    ((lc_header *)timer - 1)->notify = pending->notify;
    return pending;
}

static void on_notice(void *timer, unsigned events)
{
    const struct pending_restart *pending = take_pending(timer);
    const uint64_t now = clock_now();
    const uint64_t left =
        pending->deadline > now + library->min_delay ? pending->deadline - now : library->min_delay;
    host_require(library->timer_start(pending->loop, timer, left), "start a timer again");
}

static int cancel_timer(void *loop, void *timer)
{
    return take_pending(timer) != NULL ? LC_LATER : library->timer_cancel(loop, timer);
}

static void await_notice(void *loop, void *timer, uint64_t delay)
{
    struct pending_restart *pending = unused != NULL ? unused : host_allocate(sizeof *pending);
    unused = pending->next;
    lc_header *header = (lc_header *)timer - 1;
    *pending = (struct pending_restart){loop, timer, header->notify, clock_now() + delay, NULL};
    *link_to(timer) = pending;
    header->notify = on_notice;
    table->timer_cancel = cancel_timer; /* only now, so that other loops pay nothing for it */
}

int restart_by_cancel(void *loop, void *timer, uint64_t delay)
{
    struct pending_restart *pending =
        ((lc_header *)timer - 1)->notify == on_notice ? *link_to(timer) : NULL;
    if (pending != NULL) {
        pending->deadline = clock_now() + delay;
        return LC_LATER;
    }
    const int answer = library->timer_cancel(loop, timer);
    if (answer == LC_STOPPED)
        return library->timer_start(loop, timer, delay);
    if (answer < 0)
        return answer;
    await_notice(loop, timer, delay);
    return 0;
}

static int restart_timer(void *loop, void *timer, uint64_t delay)
{
    const int answer = restart_by_cancel(loop, timer, delay);
    return answer < 0 ? answer : 0;
}

void restart_complete(lc_adapter *the_table, const lc_adapter *the_library)
{
    table = the_table;
    library = the_library;
    if (library->timer_restart == NULL)
        table->timer_restart = restart_timer;
}

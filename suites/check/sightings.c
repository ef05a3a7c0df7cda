/* What the harness has seen of the process itself: its memory, descriptors, signals and children.
 */
#include <sys/wait.h>

#include "suites/check/judges.h"

enum {
    GROWING_DOUBLINGS = 3,
    SMALLEST_ALLOCATION = 16,
    SENDS_UNDER_WAY = 4, /* too few for their memory to pass for growth */
};

static void judge_seen(struct checker *checker)
{
    static const enum fault_id faults[SIGHTING_COUNT] = {
        [SEEN_READY] = FAULT_INPUT_IGNORED,
        [SEEN_FREED_MEMORY] = FAULT_USED_AFTER_FREE,
        [SEEN_INPUT_TAKEN] = FAULT_TOOK_WHILE_PAUSED,
        [SEEN_ZOMBIE] = FAULT_ZOMBIE,
        [SEEN_CHILD_REAPED] = FAULT_REAPED_ANOTHER,
        [SEEN_SIGNAL_CAUGHT] = FAULT_SIGNAL_LEFT_CAUGHT,
        [SEEN_SIGNAL_BLOCKED] = FAULT_SIGNAL_LEFT_BLOCKED,
        [SEEN_NO_STDIO] = FAULT_NO_STDIO,
        [SEEN_STDIO_NONBLOCK] = FAULT_STDIO_NONBLOCKING,
        [SEEN_CHILD_FILE] = FAULT_CHILD_HAS_DESCRIPTOR,
        [SEEN_CHILD_SIGNAL] = FAULT_CHILD_HAS_SIGNAL,
        [SEEN_CHILD_MASK] = FAULT_CHILD_HAS_MASK,
        [SEEN_CREATE_LEAK] = FAULT_CREATE_LEAKS,
        [SEEN_BUSY] = FAULT_BUSY,
    };
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    struct evidence evidence = {handle_at(model, model->at), .since = model->last,
                                .figures = {event->argument}};
    if (event->value == SEEN_READY)
        evidence.word = event->argument & LC_ERROR      ? "failed"
                        : event->argument & LC_HANGUP   ? "hung up"
                        : event->argument & LC_READABLE ? "become readable"
                                                        : "become writable";
    add_finding(checker, faults[event->value], &evidence);
}

/* Returns how many samples in a row have each been at least `step` more than the one before. */
static unsigned add_sample(struct growth *growth, uint64_t sample, int64_t step)
{
    const int64_t gain = (int64_t)(sample - (uint64_t)growth->last);
    const bool has_grown = growth->samples++ > 0 && gain >= step;
    growth->least = growth->steps > 0 ? MIN(growth->least, gain) : gain;
    growth->steps = has_grown ? growth->steps + 1 : 0;
    growth->last = (int64_t)sample;
    return growth->steps;
}

/* A leak grows with each loop. What the process shares, or a cache, soon stops growing. */
static void judge_residue(struct checker *checker)
{
    const struct event *event = current_event(&checker->model);
    if (add_sample(&checker->descriptors, event->argument, 1) == LEAKING_LOOPS)
        REPORT(checker, DESCRIPTORS_LEAK, .figures = {(uint64_t)checker->descriptors.least});
    if (add_sample(&checker->bytes, event->value, SMALLEST_ALLOCATION) == LEAKING_LOOPS)
        REPORT(checker, MEMORY_LEAKS, .figures = {(uint64_t)checker->bytes.least});
}

/* A library that does not merge the sends of a wake-up holds memory for each of these. */
static uint64_t count_unanswered_sends(const struct model *model)
{
    uint64_t count = 0;
    for (uint32_t i = 1; i < model->handle_count; i++) {
        const struct flow *flow = model->handles[i].flow;
        if (model->handles[i].kind == KIND_WAKE && flow != NULL)
            count += flow->sent - MIN(flow->sent, flow->calls);
    }
    return count;
}

/* The number of callbacks doubles from each sample to the next. */
static void judge_heap(struct checker *checker)
{
    const struct event *event = current_event(&checker->model);
    const int64_t callbacks = (int64_t)FLAT_MEMORY_CALLBACKS / 2 << MIN(checker->heap.samples, 32);
    const int64_t before = checker->heap.last;
    const uint64_t sends = count_unanswered_sends(&checker->model);
    const bool is_same_work = event->argument <= checker->unfreed_handles &&
                              sends <= checker->unanswered_sends + SENDS_UNDER_WAY &&
                              !checker->model.has_copied_bytes;
    checker->unfreed_handles = event->argument;
    checker->unanswered_sends = sends;
    if (add_sample(&checker->heap, event->value,
                   is_same_work ? GROWTH_BYTES * callbacks : INT64_MAX) == GROWING_DOUBLINGS)
        REPORT(checker, MEMORY_GROWS,
               .figures = {event->value - (uint64_t)before, (uint64_t)callbacks});
}

void judge_sighting(struct checker *checker)
{
    const struct event *event = current_event(&checker->model);
    const int status = (int)event->value;
    if (event->type == EVENT_SEEN)
        judge_seen(checker);
    else if (event->type == EVENT_RESIDUE)
        judge_residue(checker);
    else if (event->type == EVENT_HEAP)
        judge_heap(checker);
    else if (event->type == EVENT_JOIN && WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        REPORT(checker, FORK_SPUN, .subject = NULL);
    else if (event->type == EVENT_JOIN && status != 0)
        REPORT(checker, FORK_DIED, .figures = {event->value});
}

/* A heap of timers that loses its order. The sound loop still keeps the timers, and one that this
 * heap has below a later one waits for that. */
#include <sys/param.h>

#include "suites/test/broken/wrap.h"

enum {
    CAPACITY = 1 << 12
};

/* The root is at 1, and a timer's `mark` is its place, or 0. */
static struct shadow *heap[CAPACITY];
static uint64_t count;

static void swap(uint64_t one, uint64_t other)
{
    struct shadow *moved = heap[one];
    (heap[one] = heap[other])->mark = one;
    (heap[other] = moved)->mark = other;
}

static void sift_down(uint64_t parent)
{
    for (uint64_t child; (child = 2 * parent) <= count; parent = child) {
        child += child < count && heap[child + 1]->due < heap[child]->due;
        if (heap[parent]->due <= heap[child]->due)
            return;
        swap(parent, child);
    }
}

/* The fault: the heap is repaired from its root, and not from the gap. */
static void take_out(struct shadow *timer)
{
    if (timer->mark == 0 || timer->mark > count || heap[timer->mark] != timer)
        return;
    swap(timer->mark, count--);
    timer->mark = 0;
    sift_down(1);
}

static int start_in_heap(struct shadow *shadow)
{
    take_out(shadow);
    const int result = start_soundly(shadow);
    if (shadow->kind != TIMER || count + 1 == CAPACITY)
        return result;
    shadow->due = clock_now() + MIN(MAX(shadow->delay, LC_MS), UINT64_MAX / 2);
    heap[shadow->mark = ++count] = shadow;
    while (shadow->mark > 1 && shadow->due < heap[shadow->mark / 2]->due)
        swap(shadow->mark, shadow->mark / 2);
    return result;
}

static int stop_in_heap(struct shadow *shadow)
{
    take_out(shadow);
    return stop_soundly(shadow);
}

static void deliver_after_those_above(struct shadow *shadow, unsigned events)
{
    uint64_t latest = 0;
    for (uint64_t above = shadow->kind == TIMER ? shadow->mark / 2 : 0; above > 0; above /= 2)
        latest = MAX(latest, heap[above]->due);
    const struct timespec time = {(time_t)(latest / LC_SECOND), (long)(latest % LC_SECOND)};
    if (latest > shadow->due + 2 * LC_MS)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    take_out(shadow);
    call_back(shadow, events);
}
FAULT(repairs_its_heap_from_the_root, "no-stall fresh-sleep", .start = start_in_heap,
      .stop = stop_in_heap, .deliver = deliver_after_those_above);

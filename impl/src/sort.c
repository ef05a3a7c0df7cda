#include "sort.h"

enum {
    MANY_RUNS = 32,
    BUCKETS = 128,
};

/* Moves the leading timers of `from` that are already in order to the new list `run`. */
static size_t take_run(pl_link *run, pl_link *from)
{
    size_t count = 0;
    list_init(run);
    for (uint64_t last = 0; !list_is_empty(from) && last <= deadline_of(from->next); count++) {
        last = deadline_of(from->next);
        list_append(run, list_pop(from));
    }
    return count;
}

static void merge(pl_link *to, pl_link *older, pl_link *newer)
{
    while (!list_is_empty(older) && !list_is_empty(newer)) {
        bool newer_first = deadline_of(newer->next) < deadline_of(older->next);
        list_append(to, list_pop(newer_first ? newer : older));
    }
    list_splice(to, older);
    list_splice(to, newer);
}

/* A natural merge sort, which is linear when only a few timers are out of place. */
static size_t merge_sort(pl_link *timers)
{
    size_t count, merges;
    do {
        pl_link rest, older, newer;
        list_take(&rest, timers);
        for (count = 0, merges = 0; !list_is_empty(&rest); merges++) {
            count += take_run(&older, &rest);
            count += take_run(&newer, &rest);
            merge(timers, &older, &newer);
        }
    } while (merges > 1);
    return count;
}

static bool has_many_runs(const pl_link *timers)
{
    unsigned runs = 1;
    for (const pl_link *link = timers->next; link != timers->prev; link = link->next)
        if (deadline_of(link->next) < deadline_of(link) && ++runs == MANY_RUNS)
            return true;
    return false;
}

/* Each pass over a long list misses the cache again. So one pass distributes the timers by
 * deadline, and each bucket is then sorted while it is in the cache. */
static size_t bucket_sort(pl_link *timers, uint64_t start, unsigned span_bits)
{
    pl_link buckets[BUCKETS];
    for (size_t i = 0; i < BUCKETS; i++)
        list_init(&buckets[i]);
    for (pl_link *link; (link = list_pop(timers)) != NULL;) {
        uint64_t offset = deadline_of(link) > start ? deadline_of(link) - start : 0;
        list_append(&buckets[offset * BUCKETS >> span_bits], link);
    }
    size_t count = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        count += merge_sort(&buckets[i]);
        list_splice(timers, &buckets[i]);
    }
    return count;
}

size_t pl_sort_timers(pl_link *timers, uint64_t start, unsigned span_bits)
{
    return has_many_runs(timers) ? bucket_sort(timers, start, span_bits) : merge_sort(timers);
}

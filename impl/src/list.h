/* Intrusive, circular, doubly linked lists. A list is represented by its head link. */
#ifndef PL_LIST_H
#define PL_LIST_H

#include <stddef.h>

#include "phaseloop.h"

/* The handle whose `link` member this is. */
#define PL_OWNER(type, pointer) ((type *)(void *)((char *)(pointer)-offsetof(type, link)))

static inline void list_init(pl_link *list)
{
    list->next = list;
    list->prev = list;
}

static inline bool list_is_empty(const pl_link *list)
{
    return list->next == list;
}

static inline void list_insert(pl_link *link, pl_link *prev, pl_link *next)
{
    link->prev = prev;
    link->next = next;
    prev->next = link;
    next->prev = link;
}

static inline void list_append(pl_link *list, pl_link *link)
{
    list_insert(link, list->prev, list);
}

static inline void list_prepend(pl_link *list, pl_link *link)
{
    list_insert(link, list, list->next);
}

static inline void list_remove(const pl_link *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
}

/* NULL if the list is empty. */
static inline pl_link *list_pop(pl_link *list)
{
    if (list_is_empty(list))
        return NULL;
    pl_link *first = list->next;
    list->next = first->next;
    first->next->prev = list;
    return first;
}

/* Moves everything in `from` to the end of `to`. */
static inline void list_splice(pl_link *to, pl_link *from)
{
    if (list_is_empty(from))
        return;
    from->next->prev = to->prev;
    to->prev->next = from->next;
    from->prev->next = to;
    to->prev = from->prev;
    list_init(from);
}

/* Moves everything in `from` to the front of `to`. */
static inline void list_splice_front(pl_link *to, pl_link *from)
{
    list_splice(to->next, from);
}

/* Makes `snapshot` a list of everything in `from`. */
static inline void list_take(pl_link *snapshot, pl_link *from)
{
    list_init(snapshot);
    list_splice(snapshot, from);
}

/* Adds a chain of `next` links, which runs from the newest to a NULL, to the end of `to`, oldest
 * first. */
static inline void list_append_stack(pl_link *to, pl_link *top)
{
    pl_link *last = to->prev, *newer = to;
    for (pl_link *link = top, *older; link != NULL; newer = link, link = older) {
        older = link->next;
        link->next = newer;
        newer->prev = link;
    }
    last->next = newer;
    newer->prev = last;
}

#endif

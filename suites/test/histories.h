/* Histories whose times no real run could be made to have. */
#ifndef TEST_HISTORIES_H
#define TEST_HISTORIES_H

#include "suites/check/check.h"

/* An event as a driver writes it. */
struct line_of_history {
    uint64_t time;
    uint32_t handle, statement;
    enum event_type type;
};

/* A new array of struct event, with what the program implies filled in. */
GArray *history_from(const struct program *program, const struct line_of_history *lines,
                     size_t count);

static inline struct history history_of(const GArray *events)
{
    return (struct history){(const struct event *)(const void *)events->data, events->len};
}

#endif

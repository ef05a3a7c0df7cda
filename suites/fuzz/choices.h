/* The random choices that make one program. Those of an earlier program, with a few changed, make
 * a similar one that is just as valid. */
#ifndef FUZZ_CHOICES_H
#define FUZZ_CHOICES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct choices {
    GArray *values; /* uint16_t; more are added at random when these run out */
    guint next;
    uint64_t state;
};

/* The same two numbers always give the same choices. */
struct choices choices_new(uint32_t seed, uint32_t index);
void choices_clear(struct choices *choices);

/* `end` is from 1 to 65536. */
unsigned choose_below(struct choices *choices, size_t end);

/* Starts new choices from those of `parent`, changed, and perhaps with a part of `other`. */
void choices_mutate(struct choices *choices, const GArray *parent, const GArray *other);

/* A number that is not kept among the values. */
unsigned choices_random(struct choices *choices, size_t end);

#endif

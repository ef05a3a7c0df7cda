#include "suites/fuzz/choices.h"

enum {
    LONGEST_PIECE = 24
};

struct choices choices_new(uint32_t seed, uint32_t index)
{
    return (struct choices){g_array_new(FALSE, FALSE, sizeof(uint16_t)), 0,
                            (uint64_t)seed << 32 | index};
}

void choices_clear(struct choices *choices)
{
    g_array_unref(choices->values);
}

/* SplitMix64, which needs no time to seed. */
unsigned choices_random(struct choices *choices, size_t end)
{
    uint64_t bits = choices->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (unsigned)((bits ^ bits >> 31) % end);
}

static uint16_t random_value(struct choices *choices)
{
    return (uint16_t)choices_random(choices, UINT16_MAX + 1);
}

unsigned choose_below(struct choices *choices, size_t end)
{
    if (choices->next == choices->values->len) {
        const uint16_t value = random_value(choices);
        g_array_append_val(choices->values, value);
    }
    return (unsigned)(g_array_index(choices->values, uint16_t, choices->next++) % end);
}

void choices_mutate(struct choices *choices, const GArray *parent, const GArray *other)
{
    GArray *values = g_array_append_vals(choices->values, parent->data, parent->len);
    for (unsigned left = 1 + choices_random(choices, 4); left > 0 && values->len > 0; left--) {
        const guint place = choices_random(choices, values->len);
        const guint length = 1 + choices_random(choices, LONGEST_PIECE);
        const guint from = other->len > 0 ? choices_random(choices, other->len) : 0;
        const unsigned change = choices_random(choices, 6);
        if (change == 0)
            g_array_remove_range(values, place, MIN(length, values->len - place));
        else if (change == 1 && other->len > 0)
            g_array_insert_vals(values, place, &g_array_index(other, uint16_t, from),
                                MIN(length, other->len - from));
        else
            g_array_index(values, uint16_t, place) = random_value(choices);
    }
}

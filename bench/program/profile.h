/* Reading the profile that callgrind writes. */
#ifndef BENCH_PROFILE_H
#define BENCH_PROFILE_H

#include <glib.h>

/* Each table is from a name to a double. Functions without a symbol count as one for each file. */
struct profile {
    GHashTable *instructions; /* of each function itself */
    GHashTable *calls;        /* by "CALLER → FUNCTION" */
};

/* The text must have been written with --compress-strings=no and --compress-pos=no. */
struct profile profile_read(const char *text);
void profile_clear(struct profile *profile);

#endif

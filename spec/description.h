/* What a loop says about itself. The child fills it in and the parent reads it. No GLib here. */
#ifndef SPEC_DESCRIPTION_H
#define SPEC_DESCRIPTION_H

#include "spec/capability.h"

enum {
    DESCRIPTION_NOTES = 16
};

struct description {
    char name[64];
    char version[64];
    char backend[160];  /* or empty */
    char library[4096]; /* the file that was loaded, or empty */
    int create_error;   /* the negative errno with which a plain `create` failed, or 0 */
    lc_profile profile;
    struct support_table support;
    uint64_t timer_resolution, min_delay, max_timers, descriptor_limit; /* as in lc_adapter */
    struct {
        char topic[16];
        char text[160];
    } notes[DESCRIPTION_NOTES];
};

/* Indexed by lc_profile, and terminated by NULL. */
extern const char *const profile_names[];

/* The adapter's note on a topic, or NULL. */
const char *description_note(const struct description *description, const char *topic);

#endif

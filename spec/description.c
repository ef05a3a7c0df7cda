#include "spec/description.h"

#include <string.h>

const char *const profile_names[] = {"core", "node", NULL};

const char *description_note(const struct description *description, const char *topic)
{
    for (size_t i = 0; i < DESCRIPTION_NOTES; i++)
        if (strcmp(description->notes[i].topic, topic) == 0)
            return description->notes[i].text;
    return NULL;
}

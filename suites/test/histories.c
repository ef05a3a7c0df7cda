#include "suites/test/histories.h"

#include "suites/run/transcript.h"

GArray *history_from(const struct program *program, const struct line_of_history *lines,
                     size_t count)
{
    struct transcript transcript;
    transcript_open(&transcript, program);
    for (size_t i = 0; i < count; i++)
        transcript_add(&transcript,
                       (struct event){lines[i].time, .handle = lines[i].handle & 0xFFFFFF,
                                      .statement = lines[i].statement & 0xFFFFFF,
                                      .type = lines[i].type & 0x7F});
    GArray *events = g_array_ref(transcript.events);
    transcript_clear(&transcript);
    return events;
}

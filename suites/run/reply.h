/* Parsing what a driver writes: its description, or the history of one run. spec/drivers.md has the
 * format. A driver may write anything, so nothing in it is trusted. */
#ifndef RUN_REPLY_H
#define RUN_REPLY_H

#include <glib.h>

#include "spec/description.h"
#include "spec/verdict.h"
#include "suites/run/served.h"
#include "suites/run/transcript.h"

/* For a driver that has called exit(). */
#define QUIT_TIME_LIMIT (2 * LC_SECOND)

enum {
    REPLY_LINE_LIMIT = 4096 /* bytes */
};

/* Set either `description` or the next two, and leave the rest zero. */
struct reply {
    struct description *description;
    struct transcript *transcript;
    struct served *served; /* or NULL */

    char **statements; /* that a description declares, or NULL; the caller frees them */
    uint64_t time;     /* of the last event on the loop's thread */
    bool has_implicit_exit;
    bool has_quit;
    _Atomic uint64_t new_limit; /* as in struct process_request */
    /* If the reply was cut short, by the driver or by a fault in it, these say how and why. The
     * caller frees the message. */
    enum ending ending;
    char *message;
    bool was_asleep; /* as in struct process_result */

    unsigned line_count;
    size_t length; /* of the incomplete line */
    char line[REPLY_LINE_LIMIT + 1];
};

/* Takes the next bytes of a struct reply. Returns false once the reply has been cut short. */
bool reply_take(const char *bytes, size_t count, void *reply);

/* Call this if the driver has exited with status 0. It takes a last line that has no newline, adds
 * an implicit exit, and checks that a description is complete. */
void reply_finish(struct reply *reply);

#endif

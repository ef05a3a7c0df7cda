/* A finding is data. Its sentence is made from faults.def when somebody is to read it. */
#ifndef CHECK_FINDING_H
#define CHECK_FINDING_H

#include "spec/lang/program.h"
#include "spec/rules.h"

enum fault_id {
#define FAULT(id, ...) FAULT_##id,
#include "suites/check/faults.def"
#undef FAULT
    FAULT_COUNT
};

struct fault_info {
    const char *rule, *pattern, *title, *sentence;
};

extern const struct fault_info fault_info[FAULT_COUNT];

/* The comments give what stands for each member in a sentence. */
struct finding {
    enum fault_id fault;
    const struct rule *rule;
    /* Tells apart faults that break one rule, so that a known one does not cover for a new one. */
    const char *pattern;

    /* These four are indexes into the history. */
    uint32_t event;          /* where it showed: {now} */
    uint32_t subject, other; /* an event of each of two handles: {subject}, {other} */
    uint32_t since; /* an earlier one: {then}, {place}, its handle {earlier}, {statement} */

    uint64_t figures[3]; /* {countN}, {msN}, {delayN}, {durationN}, {signalN}, {errorN} */
    const char *word;    /* a constant: {word} */
    bool is_in_fork;
};

/* Returns a new string. */
char *finding_sentence(const struct finding *finding, const struct program *program,
                       struct history history);

/* The handle of an event, such as `timeout 5 A` (line 3), in a new string. The event must be one
 * that has the handle's own statement. */
char *handle_phrase(const struct program *program, const struct event *event);

/* The same with no line, and with no quotes. */
char *handle_name(const struct program *program, const struct event *event);

#endif

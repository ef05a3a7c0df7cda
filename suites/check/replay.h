/* Building the model from a history, one event at a time. Replaying judges nothing. */
#ifndef CHECK_REPLAY_H
#define CHECK_REPLAY_H

#include "suites/check/model.h"

void replay_open(struct model *model, const struct program *program, struct history history,
                 struct facts facts);
void replay_close(struct model *model);

/* Whether the current event makes sense. The loop under test can overwrite its history. */
bool replay_is_sound(const struct model *model);

/* Takes in the current event. */
void replay_apply(struct model *model);

/* For the new process of a fork: the signals that were on their way are the old one's. */
void replay_enter_fork(struct model *model);

/* Takes in that the other process of a fork has had the event, on a descriptor of both. */
void replay_skip_other_process(struct model *model, const struct event *event);

#endif

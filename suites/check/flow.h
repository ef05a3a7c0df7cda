/* The model of inputs: what has been sent to each, and what the other end of a stream has done. */
#ifndef CHECK_FLOW_H
#define CHECK_FLOW_H

#include "suites/check/model.h"

#define SIZE_OF(write) ((write)->argument & (WITH_DESCRIPTOR - 1))

/* These take in the current event, which is of an input or of a request. */
void flow_begin(struct model *model, struct handle_state *handle);
void flow_apply(struct model *model, struct handle_state *handle);

/* Whether the handle goes on waiting after the current event, which is its callback. */
bool flow_outlasts(const struct model *model, const struct handle_state *handle);

/* Puts the input into the `owed` of its loop, or takes it out. */
void flow_update_owed(struct model *model, struct handle_state *input);

/* Whether the current callback of a stream is that of its connect. */
bool is_connect_callback(const struct model *model, const struct handle_state *stream);

/* What the other end has done, whether that is a peer or another stream. It has begun to send the
 * first, and certainly has sent the second. */
uint64_t bytes_offered(const struct handle_state *stream);
uint64_t bytes_due(const struct handle_state *stream);
bool other_end_has_ended(const struct handle_state *stream);
bool other_end_is_gone(const struct handle_state *stream);

/* Whether the history fails to show all that the other end does. */
bool is_loose(const struct handle_state *input);

/* Whether the input or the request must be called back, given time and nothing more. */
bool is_owed_a_call(const struct model *model, const struct handle_state *handle);

#endif

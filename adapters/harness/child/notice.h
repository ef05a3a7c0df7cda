/* What the handles that use lc_report share: streams, requests, signal watchers and children. The
 * layer never supplies these. It passes each call and notice on, and tracks what is awaited. */
#ifndef CHILD_NOTICE_H
#define CHILD_NOTICE_H

#include "adapters/harness/child/state.h"

/* Records the first start, and sends the handle's notices to `on_report`. */
void notice_begin(struct handle *handle, lc_report_fn *on_report, const struct handle *related);

/* Runs the callback with the success or the error in `result`, and with the bits in `more`. */
void notice_result(struct handle *handle, int64_t result, unsigned more);

/* Records that the call which started the handle has given its last word, an error or 0. */
void notice_answered(struct handle *handle, int result, unsigned more);

/* Takes the LC_CLOSED of a stream or a signal watcher. */
void notice_closed(struct handle *handle);

/* As in struct source. */
bool notice_set_ref(struct handle *handle);

#endif

/* The interpreter's handles that wait for something from outside the loop: `watch`, `watch-pipe`,
 * `stream`, `signal` and `child`. */
#ifndef CHILD_INPUTS_H
#define CHILD_INPUTS_H

#include "adapters/harness/child/loop.h"
#include "spec/history.h"
#include "spec/lang/statement.h"

struct input;

/* `value` is that of the callback's EVENT_BEGIN. Whatever the loop sends arrives here, on whichever
 * thread, except what the loop may rightly send after a stop. */
typedef void input_fn(void *data, uint64_t value);

struct input *input_start(struct loop *loop, const struct statement *statement, input_fn *callback,
                          void *data);

/* These do nothing once the input has been stopped or has hung up. */
void input_send(struct input *input);
void input_send_later(struct input *input);
void input_hang_up(struct input *input);

void input_stop(struct input *input);

#endif

/* The statements for streams and listeners, and for what their peers do. */
#ifndef CHILD_STREAMS_H
#define CHILD_STREAMS_H

#include "suites/child/object.h"

statement_fn do_open, do_open_peer, do_listen, do_bind, do_accept, do_connect, do_connect_nowhere,
    do_pause, do_resume, do_write, do_try_write, do_shutdown, do_peer_write, do_peer_read,
    do_hang_up, do_peer_connect;

/* As `inspect` of struct callback_hooks. It checks the bytes, and closes a descriptor that came. */
void streams_inspect(struct handle *stream, unsigned *outcome, const void *bytes);

/* Has the peer send bytes, or one byte with descriptors. False if it can send no more. */
bool streams_send(struct object *target, uint64_t count, unsigned descriptors);

/* Call this before the body of each callback. */
void streams_before_body(struct object *object, unsigned outcome);

/* Call this after it, and before a listener is closed, for a connection that it has left. */
void streams_accept_and_close(void);

/* Records what each peer has got. Call it when the program has ended, and again when its loops have
 * been destroyed. */
void streams_finish(void);

/* Such a stream may only be closed. */
bool streams_has_failed_to_connect(const struct object *object);

#endif

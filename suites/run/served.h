/*
 * The peers of a driver's streams and children. Few runtimes can make a socket pair or reset a
 * connection without their loop, so loopcheck opens the connections ahead of the run, passes the
 * near ends on, and works the far ones when the driver asks. spec/drivers.md has the protocol.
 */
#ifndef RUN_SERVED_H
#define RUN_SERVED_H

#include "spec/lang/program.h"

struct served;

/* NULL with no error if the program needs no peer. */
struct served *served_open(const struct program *program, GError **error);
void served_free(struct served *served);

/* The descriptors that become the driver's, from 5 on: the answers, and then the near ends. */
const GArray *served_descriptors(const struct served *served);

/* Closes those here, once the driver has started. */
void served_hand_over(struct served *served);

/* Does what the event asks for, and answers. It turns the event into the one that goes into the
 * history, or into EVENT_NONE. Returns false if there are no more connections for the statement. */
bool served_ask(struct served *served, struct event *event);

/* A peer does nothing more for a handle that has been cleared. */
void served_note_clear(struct served *served, uint32_t handle);

/* When the driver has ended: appends an EVENT_PEER_GOT for each stream. */
void served_finish(struct served *served, uint64_t time, GArray *events);

#endif

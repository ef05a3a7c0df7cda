/* One connection of the client. Its bytes are an endless pattern that starts at a place of its own,
 * so that an answer that is lost, repeated or sent to another connection shows. */
#ifndef BENCH_CONNECTION_H
#define BENCH_CONNECTION_H

#include <stdbool.h>
#include <stdint.h>

enum {
    CONNECTION_WRONG_ANSWER = -1000, /* beside the negative errnos */
};

struct client_connection {
    int out, in;                  /* the same socket, unless the server relays */
    uint64_t due, sent, received; /* positions in the pattern */
};

/* Each of these returns 0, a negative errno or CONNECTION_WRONG_ANSWER. */

/* Connects to the port on loopback, and adds the sockets to `epoll` with `connection` as their
 * data. They are edge-triggered, and never block. */
int connection_open(struct client_connection *connection, int epoll, uint16_t port,
                    bool is_relayed);

/* Makes `count` more bytes due, and sends as many of those that are due as the socket takes. */
int connection_send(struct client_connection *connection, uint64_t count);

/* Reads and checks all that has arrived. */
int connection_receive(struct client_connection *connection);

/* The server reads an orderly end, and no port is left waiting to be free. */
void connection_close(struct client_connection *connection);

#endif

/* Sockets that are bound to an address on this machine. The parent uses these too, so no call here
 * ends the process: each gives a negative errno. No descriptor blocks. */
#ifndef CHILD_ENDPOINT_H
#define CHILD_ENDPOINT_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "spec/lang/statement.h"

enum {
    BACKLOG = 128
};

struct endpoint {
    /* A Unix socket's file is removed at once, so that no way of ending can leave it behind. Its
     * address then leads through this descriptor. It is -1 for the other kinds. */
    int file;
    socklen_t length;
    union {
        struct sockaddr any;
        struct sockaddr_in ip;
        struct sockaddr_un local;
    };
};

/* For a socket that the library binds: the first gives a free address, and the second must follow
 * the bind. */
int endpoint_prepare(struct endpoint *endpoint, enum channel channel);
int endpoint_complete(struct endpoint *endpoint, int fd);

/* Each gives a bound socket: one that listens, and one that will not take a connection. */
int endpoint_listen(struct endpoint *endpoint, enum channel channel);
int endpoint_refuse(struct endpoint *endpoint, enum channel channel);

/* Gives a socket that is connected to it. */
int endpoint_dial(const struct endpoint *endpoint);

/* The same, but it closes the socket again and gives 0. */
int endpoint_visit(const struct endpoint *endpoint);

/* The sockets stay open. */
void endpoint_close(struct endpoint *endpoint);

#endif

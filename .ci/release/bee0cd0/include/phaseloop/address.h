/* SPDX-License-Identifier: MIT */
/* Socket addresses, and name lookup. */
#ifndef PHASELOOP_ADDRESS_H
#define PHASELOOP_ADDRESS_H

#include <phaseloop/op.h>
#include <sys/socket.h>

PL_BEGIN_API

typedef struct pl_address {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_storage storage;
    };
} pl_address;

/* A numeric IPv4 or IPv6 address; anything else is -EINVAL. */
int pl_address_ip(pl_address *address, const char *text, uint16_t port);

/* Fails with -EINVAL for an empty path, and -ENAMETOOLONG for one of more than 107 bytes. */
int pl_address_unix(pl_address *address, const char *path);

/* Where a socket is bound. */
int pl_address_of(pl_address *address, int fd);

/* 0 for a Unix address. */
uint16_t pl_address_port(const pl_address *address);

/* Asks the system's resolver, in a slow job. The result is how many addresses were stored, at least
 * 1; or -ENOENT for an unknown name, and -EAGAIN if the resolver gave no answer. The name is
 * copied. A cancel always ends the op at once, but a lookup that has begun keeps its thread, and
 * the loop alive, until the resolver returns. */
int pl_lookup(pl_loop *loop, pl_op *op, const char *name, uint16_t port, pl_address *addresses,
              size_t capacity);

PL_END_API

#endif

#include <arpa/inet.h>
#include <netdb.h>
#include <phaseloop/address.h>
#include <string.h>
#include <sys/un.h>

#include "module.h"

static in_port_t *port_in(const pl_address *address)
{
    if (address->storage.ss_family == AF_INET)
        return &((struct sockaddr_in *)&address->storage)->sin_port;
    if (address->storage.ss_family == AF_INET6)
        return &((struct sockaddr_in6 *)&address->storage)->sin6_port;
    return NULL;
}

static void store(pl_address *address, const void *bytes, socklen_t size, uint16_t port)
{
    *address = (pl_address){.size = size};
    memcpy(&address->storage, bytes, size);
    in_port_t *place = port_in(address);
    if (place != NULL)
        memcpy(place, &(in_port_t){htons(port)}, sizeof *place);
}

uint16_t pl_address_port(const pl_address *address)
{
    in_port_t port = 0;
    const in_port_t *place = port_in(address);
    if (place != NULL)
        memcpy(&port, place, sizeof port);
    return ntohs(port);
}

int pl_address_ip(pl_address *address, const char *text, uint16_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &v4.sin_addr) == 1)
        store(address, &v4, sizeof v4, port);
    else if (inet_pton(AF_INET6, text, &v6.sin6_addr) == 1)
        store(address, &v6, sizeof v6, port);
    else
        return -EINVAL;
    return 0;
}

int pl_address_unix(pl_address *address, const char *path)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length == 0)
        return -EINVAL;
    if (length >= sizeof local.sun_path)
        return -ENAMETOOLONG;
    memcpy(local.sun_path, path, length + 1);
    store(address, &local, sizeof local, 0);
    return 0;
}

int pl_address_of(pl_address *address, int fd)
{
    pl_address found = {.size = sizeof found.storage};
    if (getsockname(fd, &found.any, &found.size) < 0)
        return -errno;
    *address = found;
    return 0;
}

/* ---- Lookup. The thread touches nothing of the caller's, so the op can end without it. ------- */

struct lookup {
    struct pool_request request;
    struct addrinfo *found;
    uint16_t port;
    char name[];
};

static int64_t ask_resolver(struct pool_request *request)
{
    struct lookup *lookup = (struct lookup *)request;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    errno = 0;
    switch (getaddrinfo(lookup->name, NULL, &hints, &lookup->found)) {
    case 0:
        return 0;
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
        /* glibc also says that a name is unknown if it could not open its files or a socket. */
        return errno == EMFILE || errno == ENFILE ? -errno : -ENOENT;
    case EAI_AGAIN:
        return -EAGAIN;
    case EAI_MEMORY:
        return -ENOMEM;
    case EAI_SYSTEM:
        return errno != 0 ? -errno : -EIO;
    default:
        return -EIO;
    }
}

static void collect_addresses(struct pool_request *request)
{
    const struct lookup *lookup = (struct lookup *)request;
    if (request->result != 0)
        return;
    const pl_op *op = request->op;
    size_t count = 0;
    for (const struct addrinfo *found = lookup->found;
         found != NULL && op != NULL && count < op->size; found = found->ai_next)
        store((pl_address *)op->buffer + count++, found->ai_addr, found->ai_addrlen, lookup->port);
    request->result = (int64_t)count;
    freeaddrinfo(lookup->found);
}

static int cancel_lookup(pl_op *op, int reason)
{
    struct pool_request *request = op->owner;
    if (pl_request_cancel(op, reason) == 0)
        return 0;
    request->op = NULL;
    return pl_op_end(op, reason);
}

int pl_lookup(pl_loop *loop, pl_op *op, const char *name, uint16_t port, pl_address *addresses,
              size_t capacity)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, cancel_lookup, &status))
        return status;
    if (capacity == 0 || name[0] == '\0')
        return pl_op_end(op, -EINVAL);
    size_t size = strlen(name) + 1;
    struct lookup *lookup = calloc(1, sizeof *lookup + size);
    if (lookup == NULL)
        return pl_op_end(op, -ENOMEM);
    memcpy(lookup->name, name, size);
    lookup->port = port;
    lookup->request.collect = collect_addresses;
    op->buffer = addresses;
    op->size = capacity;
    return pl_request_start(op, &lookup->request, PL_JOB_SLOW, ask_resolver);
}

#include "adapters/harness/child/guard.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"

enum {
    GUARDED_LIMIT = 10000
};

struct handle *guard_allocate(size_t native_size)
{
    static unsigned count;
    if (count == GUARDED_LIMIT)
        return NULL;
    count++;
    const size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, page + sizeof(lc_header) + native_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        host_fail(-errno, "map a handle");
    return (struct handle *)(void *)(pages + page - offsetof(struct handle, header));
}

void guard_protect(struct handle *handle)
{
    if (mprotect(&handle->header, sizeof handle->header + native_size_of(handle), PROT_NONE) != 0)
        host_fail(-errno, "protect a handle");
}

const struct handle *guard_find(const struct loop *loop, const void *address)
{
    for (const struct handle *handle = loop->newest; handle != NULL; handle = handle->older) {
        const size_t offset = (uintptr_t)address - (uintptr_t)&handle->header;
        if (handle->is_guarded && handle->state == HANDLE_GONE &&
            offset < sizeof handle->header + native_size_of(handle))
            return handle;
    }
    return NULL;
}

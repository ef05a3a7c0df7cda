/* Counts allocations. Only the counting child links this, so that no timed sample pays for it. */
#include <dlfcn.h>
#include <stdlib.h>

#include "bench/child/counts.h"

#ifndef __SANITIZE_ADDRESS__ /* which must be the first to get each call */

static _Atomic uint64_t *allocations;

void allocations_count_in(_Atomic uint64_t *counter)
{
    allocations = counter;
}

#define COUNTED(type, name, parameters, arguments)                                                 \
    __attribute__((visibility("default"))) type counted_##name parameters __asm__(#name);          \
    type counted_##name parameters                                                                 \
    {                                                                                              \
        static __typeof__(name) *next;                                                             \
        if (next == NULL)                                                                          \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                    \
        if (allocations != NULL)                                                                   \
            ++*allocations;                                                                        \
        return next arguments;                                                                     \
    }

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *memory, size_t size), (memory, size))
COUNTED(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
COUNTED(int, posix_memalign, (void **memory, size_t alignment, size_t size),
        (memory, alignment, size))

#endif

#include "adapters/harness/child/blocks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

static struct blocks *destination;
static atomic_bool is_on;
static _Atomic uintptr_t base;
/* The calls of two blocks are at least 4 bytes apart. Only the pages that are touched take memory.
 */
static _Atomic unsigned char seen[OFFSET_LIMIT / 4 / 8];

void blocks_record_in(struct blocks *blocks)
{
    destination = blocks;
    is_on = true;
}

void blocks_resume(void)
{
    is_on = destination != NULL;
}

static void stop_recording(void)
{
    is_on = false;
}

/* A fork does not have the record. This handler comes before any of the library's. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, stop_recording);
}

/* The compiler puts a call of this into each block. */
__attribute__((visibility("default"))) void note_block(void) __asm__("__sanitizer_cov_trace_pc");

void note_block(void)
{
    struct blocks *blocks = destination;
    if (!is_on)
        return;
    const void *caller = __builtin_return_address(0);
    Dl_info library;
    if (base == 0 && dladdr(caller, &library) != 0) {
        snprintf(blocks->object, sizeof blocks->object, "%s", library.dli_fname);
        base = (uintptr_t)library.dli_fbase;
    }
    const uintptr_t offset = (uintptr_t)caller - base;
    const unsigned char bit = (unsigned char)(1 << offset / 4 % 8);
    if (offset >= OFFSET_LIMIT || (seen[offset / 32] & bit) ||
        (atomic_fetch_or(&seen[offset / 32], bit) & bit))
        return;
    const uint32_t index = blocks->count++;
    if (index < BLOCK_LIMIT)
        blocks->offsets[index] = (uint32_t)offset;
}

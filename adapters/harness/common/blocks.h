/* The blocks of a library that one child has reached. It is part of the record. */
#ifndef COMMON_BLOCKS_H
#define COMMON_BLOCKS_H

#include <stdint.h>

enum {
    BLOCK_LIMIT = 1 << 18,  /* in one run */
    OFFSET_LIMIT = 1 << 26, /* of a block in its library */
};

struct blocks {
    _Atomic uint32_t count; /* which may be past the limit */
    char object[508];       /* the path of the library, or empty */
    /* Where each block's call of __sanitizer_cov_trace_pc returns to, from the library's start. */
    uint32_t offsets[BLOCK_LIMIT];
};

#endif

/*
 * The files in this folder replace functions of libc. loopcheck's child exports them, so the
 * adapter and its library bind to them when they are loaded. Each passes the call on unchanged,
 * unless the clock is simulated or a failure is to be injected. loopbench's child does not link
 * them.
 *
 * Include this file first.
 */
#ifndef LIBC_REPLACE_H
#define LIBC_REPLACE_H

/* Fortified headers define some of these functions inline. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>

#include "adapters/harness/child/simulation/injection.h"
#include "adapters/harness/child/simulation/simulation.h"

#define REPLACEMENT __attribute__((visibility("default")))

/* The function that has been replaced: libc's, or a sanitizer's. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *_Atomic real;                                                     \
        if (real == NULL)                                                                          \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                    \
        (__typeof__(name) *)real;                                                                  \
    })

/* For a function of which libc also keeps an older version, which dlsym may choose. */
#define REAL_SINCE(name, version)                                                                  \
    ({                                                                                             \
        static __typeof__(name) *_Atomic versioned;                                                \
        if (versioned == NULL)                                                                     \
            versioned = (__typeof__(name) *)dlvsym(RTLD_NEXT, #name, version) ?: REAL(name);       \
        (__typeof__(name) *)versioned;                                                             \
    })

static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

#endif

/* Making the library's system calls fail. This works on either clock. */
#ifndef SIMULATION_INJECTION_H
#define SIMULATION_INJECTION_H

#include <stdbool.h>

#include "spec/conditions.h"

#define MAY_FAIL(name) (1U << INJECTION_##name)
/* A loop has no way round a wait or an accept that fails each time, and may well retry it. */
#define NEVER_PERSISTS (1U << INJECTION_COUNT)

/* Installs a seccomp filter, as a sandbox does. A library may otherwise make through io_uring the
 * calls that are to fail. */
void injection_refuse_io_uring(void);

/*
 * The attempts of a case are numbered from 1. What attempt N does depends on the kind:
 *
 * EINTR, ENOMEM  The Nth of the library's calls that can fail in that way does; and if it
 * and EAGAIN     `persists`, each later one.
 * short          Likewise, a read or a write moves fewer bytes than it could.
 * ENOSPC         That call and each later one does, as at the limit on epoll's watches.
 * EMFILE         The real limit on descriptors leaves N - 1 free.
 * io_uring       The first attempt refuses it.
 */
void injection_start(enum injection kind, unsigned attempt, bool persists);

/* Counts the library's calls from 1 again. */
void injection_restart(void);

/* Whether calls are to fail in one of those ways. */
bool injection_is_of(unsigned kinds);

/* For a function that replaces libc's. `kinds` has MAY_FAIL for each error that its man page
 * allows. If this call is to fail, it sets errno and returns true. */
bool injection_fails(const char *call, unsigned kinds);

/* For a call of the library that has really failed with EMFILE. */
void injection_note_no_descriptor(const char *call);

#endif

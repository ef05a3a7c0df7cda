/* What the files of the libevent adapter share. */
#ifndef LIBEVENT_ERRORS_H
#define LIBEVENT_ERRORS_H

#include <errno.h>

/* A call of libevent says only that it failed. The cause is that of the system call within it. */
static inline int last_error(void)
{
    return errno != 0 ? -errno : -EIO;
}

#endif

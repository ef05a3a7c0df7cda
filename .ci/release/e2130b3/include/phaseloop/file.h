/* SPDX-License-Identifier: MIT */
/* Files, on the pool. Each call is one job, and can be cancelled until a thread takes it, because a
 * system call on a file cannot be interrupted. Paths are copied. */
#ifndef PHASELOOP_FILE_H
#define PHASELOOP_FILE_H

#include <phaseloop/op.h>
#include <sys/stat.h>

PL_BEGIN_API

#define PL_FILE_POSITION (-1) /* as an offset: the descriptor's own position, which moves */

/* The result is a descriptor, with O_CLOEXEC. */
int pl_file_open(pl_loop *loop, pl_op *op, const char *path, int flags, mode_t mode);

/* The result is the number of bytes, or 0 at the end. */
int pl_file_read(pl_loop *loop, pl_op *op, int fd, void *buffer, size_t size, int64_t offset);

/* Writes all of it: the result is `size`. After an error, a part may have been written. */
int pl_file_write(pl_loop *loop, pl_op *op, int fd, const void *bytes, size_t size, int64_t offset);

int pl_file_stat(pl_loop *loop, pl_op *op, const char *path, struct stat *status);

/* The descriptor is closed whatever the result. So this cannot be cancelled, and if no job can be
 * queued it closes on the loop's thread. */
int pl_file_close(pl_loop *loop, pl_op *op, int fd);

/* The result is the file's size, or -EFBIG if that is above `limit`. On success `*contents` is the
 * caller's to free, and has a 0 byte after its end. */
int pl_file_read_all(pl_loop *loop, pl_op *op, const char *path, size_t limit, char **contents);

/* Creates or truncates the file, with mode 0666 less the umask. The result is `size`. */
int pl_file_write_all(pl_loop *loop, pl_op *op, const char *path, const void *bytes, size_t size);

PL_END_API

#endif

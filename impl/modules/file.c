/* Files. A signal may reach a pool thread, so each call that can be interrupted is retried. */
#include <fcntl.h>
#include <phaseloop/file.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "order.h"
#include "pipe.h"

enum {
    FIRST_CAPACITY = 4096
};

typedef int64_t call_fn(struct pool_request *request);

struct arguments {
    enum access access;
    int fd, flags;
    mode_t mode;
    void *buffer;
    size_t size;
    int64_t offset;
};

struct file_request {
    struct pool_request request;
    call_fn *call;
    struct place place;
    struct arguments arguments;
    char path[];
};

static const struct arguments *arguments_of(const struct pool_request *request)
{
    return &((const struct file_request *)request)->arguments;
}

static const char *path_of(const struct pool_request *request)
{
    return ((const struct file_request *)request)->path;
}

/* ---- On a pool thread ----------------------------------------------------------------------- */

static int64_t do_open(struct pool_request *request)
{
    const struct arguments *with = arguments_of(request);
    return or_errno(
        TEMP_FAILURE_RETRY(open(path_of(request), with->flags | O_CLOEXEC, with->mode)));
}

static int64_t do_read(struct pool_request *request)
{
    const struct arguments *with = arguments_of(request);
    if (with->offset == PL_FILE_POSITION)
        return or_errno(TEMP_FAILURE_RETRY(read(with->fd, with->buffer, with->size)));
    return or_errno(TEMP_FAILURE_RETRY(pread(with->fd, with->buffer, with->size, with->offset)));
}

/* For a non-blocking descriptor, such as a standard output that another process has made so. */
static bool wait_until_writable(int fd)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1)) > 0;
}

static int64_t write_fully(int fd, const char *bytes, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        const struct iovec rest = {(char *)bytes + done, size - done};
        const int64_t count = pl_write_without_signals(
            fd, &rest, 1, offset == PL_FILE_POSITION ? offset : offset + (int64_t)done, 0);
        if (count == -EAGAIN && wait_until_writable(fd))
            continue;
        if (count <= 0)
            return count < 0 ? count : -EIO;
        done += (size_t)count;
    }
    return (int64_t)size;
}

static int64_t do_write(struct pool_request *request)
{
    const struct arguments *with = arguments_of(request);
    return write_fully(with->fd, with->buffer, with->size, with->offset);
}

static int64_t do_stat(struct pool_request *request)
{
    return or_errno(TEMP_FAILURE_RETRY(stat(path_of(request), arguments_of(request)->buffer)));
}

static int64_t do_close(struct pool_request *request)
{
    return or_errno(close(arguments_of(request)->fd));
}

/* Reads to the end, because the size that stat gives is wrong for /proc and for pipes. On return
 * `*text` has room for one more byte, and is the caller's to free in any case. */
static int64_t read_to_end(int fd, size_t limit, char **text)
{
    size_t size = 0, capacity = 0;
    for (;;) {
        if (size == capacity) {
            capacity = capacity > 0 ? capacity * 2 : FIRST_CAPACITY;
            capacity = capacity > limit ? limit + 1 : capacity;
            char *larger = realloc(*text, capacity);
            if (larger == NULL)
                return -ENOMEM;
            *text = larger;
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, *text + size, capacity - size));
        if (count <= 0)
            return count < 0 ? -errno : (int64_t)size;
        size += (size_t)count;
        if (size > limit)
            return -EFBIG;
    }
}

static int64_t do_read_all(struct pool_request *request)
{
    const struct arguments *with = arguments_of(request);
    int fd = (int)do_open(request);
    if (fd < 0)
        return fd;
    char *text = NULL;
    int64_t size = read_to_end(fd, with->size, &text);
    close(fd);
    if (size < 0 || text == NULL) {
        free(text);
        return size;
    }
    text[size] = '\0';
    *(char **)with->buffer = text;
    return size;
}

static int64_t do_write_all(struct pool_request *request)
{
    const struct arguments *with = arguments_of(request);
    int fd = (int)do_open(request);
    if (fd < 0)
        return fd;
    int64_t written = write_fully(fd, with->buffer, with->size, PL_FILE_POSITION);
    int64_t closed = or_errno(close(fd));
    return written >= 0 && closed < 0 ? closed : written;
}

static int64_t call_in_order(struct pool_request *request)
{
    struct file_request *file = (struct file_request *)request;
    pl_order_wait(&file->place);
    const int64_t result = file->call(request);
    pl_order_leave(&file->place);
    return result;
}

/* ---- On the loop's thread ------------------------------------------------------------------- */

/* `path` is NULL for a call on a descriptor. */
static int queue(pl_op *op, call_fn *call, const char *path, struct arguments arguments)
{
    const size_t size = path != NULL ? strlen(path) + 1 : 0;
    struct file_request *file = calloc(1, sizeof *file + size);
    if (file == NULL)
        return -ENOMEM;
    file->call = call;
    file->arguments = arguments;
    file->place = (struct place){.access = arguments.access, .fd = arguments.fd};
    if (path != NULL)
        file->place.path = memcpy(file->path, path, size);
    return pl_order_queue(op, &file->request, &file->place, call_in_order);
}

static int cancel(pl_op *op, int reason)
{
    struct file_request *file = op->owner;
    const int error = pl_request_cancel(op, reason);
    if (error == 0)
        pl_order_leave(&file->place);
    return error;
}

static int start(pl_loop *loop, pl_op *op, call_fn *call, const char *path,
                 struct arguments arguments)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, cancel, &status))
        return status;
    const int error = queue(op, call, path, arguments);
    return error != 0 ? pl_op_end(op, error) : 0;
}

int pl_file_open(pl_loop *loop, pl_op *op, const char *path, int flags, mode_t mode)
{
    return start(loop, op, do_open, path, (struct arguments){.flags = flags, .mode = mode});
}

int pl_file_read(pl_loop *loop, pl_op *op, int fd, void *buffer, size_t size, int64_t offset)
{
    struct arguments with = {.fd = fd, .buffer = buffer, .size = size, .offset = offset};
    with.access = offset == PL_FILE_POSITION ? ACCESS_READ : ACCESS_FREE;
    return start(loop, op, do_read, NULL, with);
}

int pl_file_write(pl_loop *loop, pl_op *op, int fd, const void *bytes, size_t size, int64_t offset)
{
    struct arguments with = {ACCESS_WRITE, .fd = fd, .buffer = (void *)bytes, .size = size,
                             .offset = offset};
    return start(loop, op, do_write, NULL, with);
}

int pl_file_stat(pl_loop *loop, pl_op *op, const char *path, struct stat *status)
{
    return start(loop, op, do_stat, path, (struct arguments){.buffer = status});
}

static int64_t close_without_a_job(int fd)
{
    struct place place = {.access = ACCESS_CLOSE, .fd = fd};
    pl_order_take(&place);
    pl_order_wait(&place);
    pl_order_leave(&place);
    return or_errno(close(fd));
}

int pl_file_close(pl_loop *loop, pl_op *op, int fd)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, NULL, &status))
        return status;
    if (queue(op, do_close, NULL, (struct arguments){ACCESS_CLOSE, .fd = fd}) != 0)
        return pl_op_end(op, close_without_a_job(fd));
    return 0;
}

int pl_file_read_all(pl_loop *loop, pl_op *op, const char *path, size_t limit, char **contents)
{
    struct arguments with = {.flags = O_RDONLY, .buffer = contents, .size = limit};
    return start(loop, op, do_read_all, path, with);
}

int pl_file_write_all(pl_loop *loop, pl_op *op, const char *path, const void *bytes, size_t size)
{
    struct arguments with = {ACCESS_WRITE, .flags = O_WRONLY | O_CREAT | O_TRUNC, .mode = 0666,
                             .buffer = (void *)bytes, .size = size};
    return start(loop, op, do_write_all, path, with);
}

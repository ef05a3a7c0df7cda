#include "suites/run/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

/* The output goes through a pipe, so that a process that floods it cannot fill the memory. */
struct pipe_reader {
    const struct capture *capture;
    int pipe[2];
    int ended; /* an eventfd: a descendant that escaped could keep the pipe open for ever */
};

static void *read_pipe(void *data)
{
    struct pipe_reader *reader = data;
    struct pollfd fds[] = {{reader->pipe[0], .events = POLLIN}, {reader->ended, .events = POLLIN}};
    char bytes[65536];
    for (bool wanted = true; wanted;) {
        if (poll(fds, G_N_ELEMENTS(fds), -1) < 0)
            continue;
        if (fds[0].revents == 0)
            break;
        ssize_t count = read(reader->pipe[0], bytes, sizeof bytes);
        wanted = count > 0 && reader->capture->take(bytes, (size_t)count, reader->capture->data);
    }
    close(reader->pipe[0]);
    reader->pipe[0] = -1;
    return NULL;
}

static void run_with_reader(struct process_request request, struct pipe_reader *reader, int input,
                            struct process_result *result)
{
    GThread *thread = g_thread_try_new("capture", read_pipe, reader, NULL);
    if (thread == NULL) {
        *result = (struct process_result){.end = PROCESS_NOT_STARTED, .code = EAGAIN};
        return;
    }
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(fds, (const int[]){reader->pipe[1], input}, 2);
    g_array_append_vals(fds, request.fds, (guint)request.fd_count);
    request.fds = (const int *)(const void *)fds->data;
    request.fd_count = fds->len;
    process_run(&request, result);
    eventfd_write(reader->ended, 1);
    g_thread_join(thread);
}

void capture_run(const struct process_request *request, const struct capture *capture,
                 struct process_result *result)
{
    errno = EFBIG; /* for a short write, which sets none */
    struct pipe_reader reader = {capture, {-1, -1}, eventfd(0, EFD_CLOEXEC)};
    const int input = memfd_create("loopcheck-input", MFD_CLOEXEC);
    const size_t size = strlen(capture->input);
    if (reader.ended >= 0 && input >= 0 && pipe2(reader.pipe, O_CLOEXEC) == 0 &&
        pwrite(input, capture->input, size, 0) == (ssize_t)size)
        run_with_reader(*request, &reader, input, result);
    else
        *result = (struct process_result){.end = PROCESS_NOT_STARTED, .code = errno};

    const int opened[] = {reader.pipe[0], reader.pipe[1], reader.ended, input};
    for (size_t i = 0; i < G_N_ELEMENTS(opened); i++)
        if (opened[i] >= 0)
            close(opened[i]);
}

enum ending capture_ending(const struct process_result *result)
{
    if (result->end == PROCESS_NOT_STARTED)
        return ENDING_FAILED;
    if (result->end == PROCESS_TIMED_OUT)
        return ENDING_TIMED_OUT;
    return result->end == PROCESS_EXITED && result->code == 0 ? ENDING_COMPLETE : ENDING_CRASHED;
}

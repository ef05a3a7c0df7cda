/* Faults in streams. */
#include "suites/test/broken/streams.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static int descriptor_of(void *stream)
{
    return sound->streams->descriptor(only_loop, stream);
}

/* ---- Bytes and writes ---- */

static int swap_two_parts(void *loop, void *stream, void *request, const struct iovec *parts,
                          size_t count)
{
    static struct iovec swapped[LC_MAX_PARTS];
    if (count > 2) {
        memcpy(swapped, parts, count * sizeof *parts);
        swapped[1] = parts[2];
        swapped[2] = parts[1];
    }
    return sound->streams->write(loop, stream, request, count > 2 ? swapped : parts, count);
}
STREAM_FAULT(swaps_gathered_parts, "stream-bytes", NULL, faulty_streams.write = swap_two_parts);

static void lose_a_byte(NOTICE_PARAMETERS)
{
    static unsigned reads;
    const bool loses = notice == LC_READ && result > 1 && ++reads == 2;
    pass_on(handle, notice, result - loses, bytes);
}
STREAM_FAULT(loses_a_byte_of_a_read, "stream-bytes", lose_a_byte);

static int64_t write_past_the_queue(void *loop, void *stream, const void *bytes, size_t count)
{
    const ssize_t written = write(descriptor_of(stream), bytes, count);
    return written < 0 ? -errno : written;
}
STREAM_FAULT(lets_a_direct_write_overtake, "stream-bytes", NULL,
             faulty_streams.try_write = write_past_the_queue);

static void complete_twice(NOTICE_PARAMETERS)
{
    pass_on(handle, notice, result, bytes);
    if (notice == LC_WRITTEN && result < 0 && result != -ECANCELED)
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(reports_a_failed_write_twice, "stream-write", complete_twice);

static void swap_first_completions(NOTICE_PARAMETERS)
{
    static void *first;
    static unsigned writes;
    writes += notice == LC_WRITTEN;
    if (notice == LC_WRITTEN && writes == 5 && result == 0) {
        first = handle;
        return;
    }
    pass_on(handle, notice, result, bytes);
    if (notice == LC_WRITTEN && writes == 6 && first != NULL)
        pass_on(first, LC_WRITTEN, 0, NULL);
}
STREAM_FAULT(completes_writes_out_of_order, "stream-write", swap_first_completions);

static int complete_within_the_call(void *loop, void *stream, void *request,
                                    const struct iovec *parts, size_t count)
{
    if (parts->iov_len > 1 || count > 1 || sound->streams->try_write(loop, stream, "x", 1) != 1)
        return sound->streams->write(loop, stream, request, parts, count);
    lc_report(request, LC_WRITTEN, 0);
    return 0;
}
STREAM_FAULT(completes_a_write_within_the_call, "run-to-completion", NULL,
             faulty_streams.write = complete_within_the_call);

static void report_descriptor_twice(NOTICE_PARAMETERS)
{
    if (notice == LC_DESCRIPTOR)
        pass_on(handle, notice, dup((int)result), bytes);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(doubles_a_descriptor, "stream-passing", report_descriptor_twice);

static void report_first_descriptor(NOTICE_PARAMETERS)
{
    static lc_notice previous;
    const bool is_further = notice == LC_DESCRIPTOR && previous == LC_DESCRIPTOR;
    previous = notice;
    if (is_further)
        close((int)result);
    else
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(takes_one_descriptor_of_many, "stream-passing", report_first_descriptor);

/* ---- Reading ---- */

static int pretend_to_stop(void *loop, void *stream)
{
    return LC_STOPPED;
}

static int start_even_if_reading(void *loop, void *stream)
{
    sound->streams->read_stop(loop, stream);
    return sound->streams->read_start(loop, stream);
}
STREAM_FAULT(reads_on_after_a_stop, "stream-read-stop ends-when-idle", NULL,
             faulty_streams.read_stop = pretend_to_stop,
             faulty_streams.read_start = start_even_if_reading);

static bool has_stopped_reading;

static int note_read_stop(void *loop, void *stream)
{
    has_stopped_reading = true;
    return sound->streams->read_stop(loop, stream);
}

static bool has_input(int fd)
{
    int count;
    return ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

static void read_until_dry(NOTICE_PARAMETERS)
{
    static char more[64 * 1024];
    has_stopped_reading = false;
    pass_on(handle, notice, result, bytes);
    while (notice == LC_READ && result > 1 && !has_stopped_reading &&
           has_input(descriptor_of(handle)) &&
           (result = read(descriptor_of(handle), more, sizeof more)) > 0)
        pass_on(handle, notice, result, more);
}
STREAM_FAULT(reads_until_the_socket_is_dry, "no-starvation", read_until_dry,
             faulty_streams.read_stop = note_read_stop);

/* ---- Shutting down, the end, and resets ---- */

static int shut_down_at_once(void *loop, void *stream)
{
    return shutdown(descriptor_of(stream), SHUT_WR) == 0 ? LC_STOPPED : -errno;
}
STREAM_FAULT(shuts_down_ahead_of_its_writes, "stream-shutdown", NULL,
             faulty_streams.shutdown = shut_down_at_once);

static void shut_reading_too(NOTICE_PARAMETERS)
{
    if (notice == LC_SHUT_DOWN)
        shutdown(descriptor_of(handle), SHUT_RD);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(shuts_down_both_directions, "stream-shutdown", shut_reading_too);

static void shut_down_at_the_end(NOTICE_PARAMETERS)
{
    if (notice == LC_READ && result == 0)
        shutdown(descriptor_of(handle), SHUT_WR);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(has_no_half_open_state, "stream-end", shut_down_at_the_end);

static void end_at_a_hang_up(NOTICE_PARAMETERS)
{
    struct pollfd state = {.fd = notice == LC_READ ? descriptor_of(handle) : -1};
    has_stopped_reading = false;
    pass_on(handle, notice, result, bytes);
    if (notice == LC_READ && result > 0 && !has_stopped_reading && poll(&state, 1, 0) > 0 &&
        (state.revents & POLLHUP)) {
        sound->streams->read_stop(only_loop, handle);
        pass_on(handle, LC_READ, 0, NULL);
    }
}
STREAM_FAULT(takes_a_hang_up_for_the_end, "stream-end stream-bytes stream-reset", end_at_a_hang_up,
             faulty_streams.read_stop = note_read_stop);

static void hide_read_errors(NOTICE_PARAMETERS)
{
    pass_on(handle, notice, notice == LC_READ && result < 0 ? 0 : result, bytes);
}
STREAM_FAULT(takes_a_reset_for_the_end, "stream-reset", hide_read_errors);

static void hide_write_errors(NOTICE_PARAMETERS)
{
    pass_on(handle, notice, notice == LC_WRITTEN && result != -ECANCELED ? 0 : result, bytes);
}
STREAM_FAULT(hides_failed_writes, "stream-reset", hide_write_errors);

/* The idle hook also keeps the loop alive. */
static void spin_at_the_end(NOTICE_PARAMETERS)
{
    if (notice == LC_READ && result == 0)
        start_own(only_loop, IDLE, NULL);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(spins_on_a_half_open_socket, "sleeps-when-idle ends-when-idle", spin_at_the_end);

/* ---- Connecting and accepting ---- */

static void hide_connect_errors(NOTICE_PARAMETERS)
{
    pass_on(handle, notice, notice == LC_CONNECTED && result != -ECANCELED ? 0 : result, bytes);
}

static int descriptor_or_none(void *loop, void *stream)
{
    const int fd = sound->streams->descriptor(loop, stream);
    return fd >= 0 ? fd : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
}
STREAM_FAULT(reports_every_connect_as_a_success, "stream-connect", hide_connect_errors,
             faulty_streams.descriptor = descriptor_or_none);

static bool is_accept_error(lc_notice notice, int64_t result)
{
    return notice == LC_ACCEPT_STOPPED || (notice == LC_CONNECTION && result < 0);
}

static void give_up_listening(NOTICE_PARAMETERS)
{
    if (is_accept_error(notice, result))
        shutdown(descriptor_of(handle), SHUT_RDWR);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(stops_listening_after_an_error, "stream-accept sleeps-when-idle", give_up_listening);

static void spin_after_an_error(NOTICE_PARAMETERS)
{
    if (is_accept_error(notice, result))
        start_own(only_loop, IDLE, NULL);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(spins_without_descriptors, "sleeps-when-idle ends-when-idle", spin_after_an_error);

/* ---- Closing ---- */

static void drop_cancelled_operations(NOTICE_PARAMETERS)
{
    if (result != -ECANCELED)
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(forgets_operations_on_close, "stream-close", drop_cancelled_operations);

static int close_and_deny_notices(void *loop, void *stream)
{
    sound->streams->close(loop, stream);
    return LC_STOPPED;
}
STREAM_FAULT(calls_back_after_a_final_close, "stream-close", NULL,
             faulty_streams.close = close_and_deny_notices);

static int close_but_keep_a_copy(void *loop, void *stream)
{
    if (dup(descriptor_of(stream)) < 0 && errno != EBADF)
        return -errno;
    return sound->streams->close(loop, stream);
}
STREAM_FAULT(leaks_the_socket_on_close, "stream-close no-leak", NULL,
             faulty_streams.close = close_but_keep_a_copy);

static bool is_closing;

static int note_close(void *loop, void *stream)
{
    is_closing = true;
    return sound->streams->close(loop, stream);
}

/* As in joyent/libuv#1359. */
static void put_off_finished_write(NOTICE_PARAMETERS)
{
    static void *finished;
    if (is_closing && notice == LC_WRITTEN && result == 0 && finished == NULL) {
        finished = handle;
        return;
    }
    if (notice == LC_CLOSED && finished != NULL)
        pass_on(finished, LC_WRITTEN, 0, NULL);
    if (notice == LC_CLOSED) {
        finished = NULL;
        is_closing = false;
    }
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(reports_cancelled_writes_first, "stream-write", put_off_finished_write,
             faulty_streams.close = note_close);

#include "adapters/harness/child/host.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adapters/harness/child/shortage.h"
#include "adapters/harness/common/thread.h"

static struct record *record;
static size_t record_size;
static pid_t own_pid;

static bool is_original_process(void)
{
    return getpid() == own_pid; /* and not a copy that the loop forked */
}

/* This uses _exit, because a library's destructor may wait for threads that a case is holding. */
static noreturn void end(enum record_state state)
{
    if (is_original_process())
        record->state = state;
    _exit(0);
}

__attribute__((format(printf, 2, 0))) static noreturn void
end_with_message(enum record_state state, const char *format, va_list arguments)
{
    if (is_original_process())
        vsnprintf(record->message, sizeof record->message, format, arguments);
    end(state);
}

/* Defines a function that ends the child in that state. */
#define DEFINE_ENDING(function, state)                                                             \
    void function(const char *format, ...)                                                         \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        end_with_message(state, format, arguments);                                                \
    }

static noreturn void end_broken(const char *format, ...) HOST_PRINTF(1);
static noreturn void end_failed(const char *format, ...) HOST_PRINTF(1);

DEFINE_ENDING(host_unsupported, RECORD_UNSUPPORTED)
DEFINE_ENDING(host_reject, RECORD_REJECTED)
DEFINE_ENDING(host_wrong, RECORD_WRONG)
DEFINE_ENDING(host_stuck, RECORD_STUCK)
DEFINE_ENDING(end_broken, RECORD_BROKEN)
DEFINE_ENDING(end_failed, RECORD_FAILED)

void host_complete(void)
{
    end(RECORD_COMPLETE);
}

void host_expect_exit(void)
{
    record->state = RECORD_COMPLETE;
}

void host_fail(int error, const char *format, ...)
{
    char action[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    if (error == -EBADF)
        end_broken("cannot %s, as the loop has closed a descriptor that it does not own", action);
    end_failed("cannot %s%s%s", action, error != 0 ? ": " : "", error != 0 ? strerror(-error) : "");
}

void (*host_on_reported)(const char *member);

bool host_has_injected(void)
{
    return record->injection[0] != '\0';
}

/* Ends the child unless the error is the loop's own fault. */
static void end_if_excused(int error, const char *member)
{
    if (host_has_injected()) {
        snprintf(record->message, sizeof record->message, "`%s` reported it", member);
        if (host_on_reported != NULL)
            host_on_reported(member);
        end(RECORD_REPORTED);
    }
    if (error == -ENOTSUP)
        host_unsupported("the adapter's `%s` cannot express this request", member);
    if (shortage_explains(error))
        host_fail(error, "go on with `%s`", member);
}

void host_require_accepted(int result, const char *member)
{
    if (result >= 0)
        return;
    end_if_excused(result, member);
    host_wrong("the adapter's `%s` refused with %d (%s), though the machine has room. If that is a "
               "limit of the library, declare it in the table, or answer -ENOTSUP",
               member, result, strerror(-result));
}

int host_require_of_loop(int result, const char *member)
{
    if (result >= 0)
        return result;
    end_if_excused(result, member);
    end_broken("the adapter's `%s` gave %d (%s)", member, result, strerror(-result));
}

static bool is_shortage_intended;

void host_intend_shortage(void)
{
    is_shortage_intended = true;
}

void host_note_shortage(int error, const char *call)
{
    if (!is_shortage_intended && record != NULL && is_original_process())
        snprintf(record->shortage, sizeof record->shortage, "%s: %s", call, strerror(-error));
}

void host_note_injection(const char *failed_call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->injection, sizeof record->injection, format, arguments);
    va_end(arguments);
    snprintf(record->failed_call, sizeof record->failed_call, "%s", failed_call);
}

bool host_is_wrapped(void)
{
    return record->parent == 0;
}

void host_share_record_with_forks(bool shares)
{
    madvise(record, record_size, shares ? MADV_DOFORK : MADV_DONTFORK);
}

void host_adopt_record(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != own_pid)
        _exit(2);
    own_pid = getpid();
}

void host_end_if_recorded(void)
{
    if (record->state != RECORD_OPEN)
        _exit(0);
}

/* A sanitizer has its own allocator, and its own count. */
size_t sanitizer_allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

static _Atomic size_t own_bytes;

void *host_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL)
        host_fail(-ENOMEM, "allocate %zu bytes", size);
    /* glibc counts the word ahead of each block too. */
    own_bytes += malloc_usable_size(memory) + (sanitizer_allocated_bytes != NULL ? 0 : sizeof size);
    return memory;
}

pthread_t host_start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    host_require(thread_start_without_signals(&thread, body, argument), "start a thread");
    return thread;
}

int64_t host_heap_of_others(void)
{
    if (sanitizer_allocated_bytes != NULL)
        return (int64_t)(sanitizer_allocated_bytes() - own_bytes);
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks > 0 ? (int64_t)(heap.uordblks + heap.hblkhd - own_bytes) : 0;
}

struct record *host_attach(const char *program)
{
    struct stat status;
    record = MAP_FAILED;
    if (fstat(RECORD_FD, &status) == 0 && (size_t)status.st_size >= sizeof *record)
        record =
            mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, RECORD_FD, 0);
    if (record == MAP_FAILED) {
        fprintf(stderr, "%s: no record to write to; only loopcheck and loopbench run this\n",
                program);
        _exit(2);
    }
    close(RECORD_FD);
    record_size = (size_t)status.st_size;
    record->pid = own_pid = getpid();
    record->has_started = true;

    /* Even a parent that is killed outright takes this child with it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (record->parent != 0 && getppid() != record->parent)
        _exit(2);
    return record;
}

#include "adapters/harness/parent/supervisor.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct child *child_new(size_t payload_size)
{
    struct child *child = g_new0(struct child, 1);
    child->size = sizeof(struct record) + payload_size;
    child->fd = memfd_create("loopcheck-record", MFD_CLOEXEC);

    void *memory = MAP_FAILED;
    if (child->fd >= 0 && ftruncate(child->fd, (off_t)child->size) == 0)
        memory = mmap(NULL, child->size, PROT_READ | PROT_WRITE, MAP_SHARED, child->fd, 0);
    if (memory == MAP_FAILED) {
        child->ending = ENDING_FAILED;
        child->message = g_strdup_printf("cannot share %zu MB with a child: %s%s",
                                         child->size >> 20, g_strerror(errno),
                                         errno == ENOMEM  ? "; see `ulimit -v`"
                                         : errno == EFBIG ? "; see `ulimit -f`"
                                                          : "");
        return child;
    }
    child->record = memory;
    child->record->parent = getpid();
    return child;
}

static enum ending ending_of(const struct process_result *result, enum record_state state)
{
    if (result->end == PROCESS_NOT_STARTED)
        return ENDING_FAILED;
    if (result->end == PROCESS_TIMED_OUT)
        return ENDING_TIMED_OUT;
    if (result->end == PROCESS_KILLED || result->code != 0)
        return ENDING_CRASHED;
    switch (state) {
    case RECORD_COMPLETE:
        return ENDING_COMPLETE;
    case RECORD_UNSUPPORTED:
        return ENDING_UNSUPPORTED;
    case RECORD_FAILED:
        return ENDING_FAILED;
    case RECORD_REJECTED:
        return ENDING_REJECTED;
    case RECORD_STUCK:
        return ENDING_TIMED_OUT;
    case RECORD_REPORTED:
        return ENDING_REPORTED;
    case RECORD_WRONG:
        return ENDING_WRONG;
    default:
        return ENDING_CRASHED;
    }
}

void child_run(struct child *child, const struct child_setup *setup, uint64_t time_limit)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    if (setup->wrapper != NULL) {
        g_strv_builder_addv(command, (const char **)setup->wrapper);
        child->record->parent = 0;
    }
    g_strv_builder_add_many(command, setup->program, setup->adapter, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    const struct process_request request = {
        .argv = (const char *const *)argv,
        .environment = (const char *const *)setup->environment,
        .fds = &child->fd,
        .fd_count = 1,
        .time_limit = time_limit,
        .attached = setup->wrapper != NULL && !setup->is_detached,
    };
    child_run_process(child, &request);
}

/* The loop under test can have overwritten the terminator. */
#define TEXT_IN(array) g_utf8_make_valid(array, (gssize)strnlen(array, sizeof(array)))

static char *describe_ending(const struct child *child, const struct process_request *request,
                             const struct process_result *result)
{
    const struct record *record = child->record;
    const bool exited = result->end == PROCESS_EXITED;
    if (exited && (child->ending != ENDING_CRASHED || record->state == RECORD_BROKEN))
        return TEXT_IN(record->message);
    if (exited && request->attached)
        return g_strdup_printf("%s; %s exited with status %d",
                               record->state == RECORD_OPEN ? "did not finish" : "finished",
                               request->argv[0], result->code);
    return process_describe(result, request->time_limit);
}

void child_take_result(struct child *child, const struct process_request *request,
                       const struct process_result *result)
{
    const struct record *record = child->record;
    child->ending = ending_of(result, record->state);
    child->was_stuck = record->state == RECORD_STUCK;
    child->was_asleep = result->was_asleep || child->was_stuck;
    child->signal = result->end == PROCESS_KILLED ? result->code : 0;
    child->exited_early = result->end == PROCESS_EXITED && record->state == RECORD_OPEN;
    if (record->failed_call[0] != '\0')
        child->failed_call = TEXT_IN(record->failed_call);
    if (record->shortage[0] != '\0')
        child->shortage = TEXT_IN(record->shortage);
    if (record->injection[0] != '\0')
        child->injection = TEXT_IN(record->injection);
    if (child->ending != ENDING_COMPLETE)
        child->message = describe_ending(child, request, result);
}

void child_run_process(struct child *child, const struct process_request *request)
{
    struct process_result result;
    process_run(request, &result);
    child_take_result(child, request, &result);
}

void child_free(struct child *child)
{
    if (child->record != NULL)
        munmap(child->record, child->size);
    if (child->fd >= 0)
        close(child->fd);
    g_free(child->message);
    g_free(child->shortage);
    g_free(child->injection);
    g_free(child->failed_call);
    g_free(child);
}

/*
 * Runs the probe PROBE_NAME on adapter.so in a child, and says how that ended. This file is not
 * part of loopcheck: it is copied into a reproduction, where it stands in for loopcheck.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/common/record.h"
#include "suites/child/probe.h"

enum exit_status {
    NO_FAULT,
    FAULT,
    CANNOT_TELL,
};

enum {
    POLL_EVERY_MS = 10
};

int child_main(int argc, char **argv);

/* Returns the memory that is shared with the child, or NULL. */
static struct record *make_record(const struct probe *probe, unsigned attempt)
{
    const size_t size = sizeof(struct record) + sizeof(struct request);
    const int fd = memfd_create("record", 0);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0 || dup2(fd, RECORD_FD) < 0)
        return NULL;
    if (fd != RECORD_FD)
        close(fd);
    struct record *record = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, RECORD_FD, 0);
    if (record == MAP_FAILED)
        return NULL;
    record->parent = getpid();
    *(struct request *)(void *)record->payload = (struct request){
        .probe = PROBE_NAME,
        .turns_sleep_after_callbacks = TURNS_SLEEP_AFTER_CALLBACKS,
        .simulates = SIMULATES,
        .injection = probe->injection,
        .attempt = attempt,
        .refuses_io_uring = REFUSES_IO_URING,
        .sets_pool = true,
        .pool = probe->pool,
        .needs = probe->needs,
    };
    return record;
}

/* Returns false if the child had to be killed. */
static bool wait_for(pid_t child, int *status)
{
    for (long waited = 0; waited < TIME_LIMIT * 1000L; waited += POLL_EVERY_MS) {
        if (waitpid(child, status, WNOHANG) == child)
            return true;
        poll(NULL, 0, POLL_EVERY_MS);
    }
    kill(child, SIGKILL);
    waitpid(child, status, 0);
    return false;
}

static enum exit_status say(enum exit_status status, const char *what, const char *detail)
{
    static const char *const headings[] = {"No fault", "FAULT", "Cannot tell"};
    printf("%s: %s%s%s\n", headings[status], what, *what && *detail ? ": " : "", detail);
    return status;
}

static enum exit_status judge(const struct record *record, bool ended, int status)
{
    const struct probe_report *report =
        &((const struct request *)(const void *)record->payload)->report;
    if (record->injection[0] != '\0')
        printf("After %s:\n", record->injection);
    if (report->expected[0] != '\0')
        printf("expected: %s\nobserved: %s\n", report->expected, report->order);
    if (record->shortage[0] != '\0')
        return say(CANNOT_TELL, "the machine refused", record->shortage);
    if (!ended || record->state == RECORD_STUCK)
        return say(FAULT, "the loop did not end", report->hang_cause);
    if (WIFSIGNALED(status))
        return say(FAULT, "it crashed", strsignal(WTERMSIG(status)));
    if (report->rule[0] != '\0')
        return say(FAULT, "", report->message);
    if (record->state == RECORD_COMPLETE || record->state == RECORD_REPORTED)
        return say(NO_FAULT, "it ran to its end", report->message);
    if (record->state == RECORD_OPEN)
        return say(FAULT, "it exited early", "");
    const bool is_fault = record->state == RECORD_WRONG || record->state == RECORD_BROKEN;
    return say(is_fault ? FAULT : CANNOT_TELL, "", record->message);
}

/* `attempt` is as in injection_start, or 0. `injected` tells whether it made a call fail. */
static enum exit_status run_once(const struct probe *probe, unsigned attempt, bool *injected)
{
    const struct record *record = make_record(probe, attempt);
    const pid_t child = record != NULL ? fork() : -1;
    if (child < 0)
        return say(CANNOT_TELL, "cannot start the child", strerror(errno));
    if (child == 0)
        _exit(child_main(2, (char *[]){"repro", "$ORIGIN/adapter.so", NULL}));
    int status = 0;
    const bool ended = wait_for(child, &status);
    *injected = record->failed_call[0] != '\0' || record->state == RECORD_REPORTED;
    return judge(record, ended, status);
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    const struct probe *probe = probe_find(PROBE_NAME);
    bool injected = false;
    enum exit_status status = run_once(probe, 0, &injected);
    bool goes_on = probe->injection != INJECTION_NONE;
    for (unsigned call = 1; goes_on && status == NO_FAULT && call <= ATTEMPT_LIMIT; call++)
        status = run_once(probe, call, &goes_on);
    return (int)status;
}

#include "fixture.h"

#include <dirent.h>
#include <limits.h>
#include <nss.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    HANG_SECONDS = 120
};

pl_loop *the_loop;
static char trace[8192];
static sem_t held, released;
static int holding;

void run_with_loop(void (*body)(pl_loop *loop))
{
    alarm(HANG_SECONDS);
    unsetenv("PL_THREADPOOL_SIZE");
    unsetenv("UV_THREADPOOL_SIZE");
    assert_ok(__nss_configure_lookup("hosts", "files")); /* no test asks a name server */
    sem_init(&held, 0, 0);
    sem_init(&released, 0, 0);
    int descriptors = open_descriptors();
    assert_ok(pl_loop_new(&the_loop));
    body(the_loop);
    assert_ok(pl_loop_free(the_loop));
    the_loop = NULL;
    assert_is(open_descriptors(), descriptors);
}

void note(const char *format, ...)
{
    char word[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    size_t used = strlen(trace);
    snprintf(trace + used, sizeof trace - used, "%s%s", used > 0 ? " " : "", word);
}

const char *take_trace(void)
{
    static char taken[sizeof trace];
    memcpy(taken, trace, sizeof trace);
    trace[0] = '\0';
    return taken;
}

const char *status_name(int status)
{
    return status >= 0 ? "ok" : strerrorname_np(-status);
}

void note_task(pl_loop *loop, pl_task *task)
{
    note("%s", (const char *)task->data);
}

void note_timer(pl_loop *loop, pl_timer *timer)
{
    note("%s", (const char *)timer->data);
}

void note_hook(pl_loop *loop, pl_hook *hook)
{
    note("%s", (const char *)hook->data);
}

static void note_and_free(pl_loop *loop, pl_task *task)
{
    note_task(loop, task);
    free(task);
}

void note_from(pl_loop *loop, pl_queue queue, const char *label)
{
    pl_task *task = zeroed(sizeof *task);
    task->data = (void *)label;
    assert_ok(pl_task_queue(loop, task, queue, note_and_free));
}

void *zeroed(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL)
        abort();
    return memory;
}

uint64_t clock_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

void spin(uint64_t ms)
{
    for (uint64_t end = clock_now() + ms * MS; clock_now() < end;)
        usleep(200);
}

int open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL)
        abort();
    int count = 0;
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

void assert_child_succeeds(pid_t child)
{
    int status;
    assert_is(waitpid(child, &status, 0), child);
    assert_ok(status);
}

const char *built_file(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", BUILD_FOLDER, name);
    return path;
}

int readable_fd(void)
{
    return eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void hold_thread(pl_job *job)
{
    sem_post(&held);
    wait_for(&released);
}

static void free_job(pl_loop *loop, pl_job *job, int status)
{
    free(job);
}

void hold_pool(pl_loop *loop, int count, pl_job_kind kind)
{
    for (int i = 0; i < count; i++)
        assert_ok(pl_job_queue(loop, zeroed(sizeof(pl_job)), kind, hold_thread, free_job));
    for (int i = 0; i < count; i++)
        wait_for(&held);
    holding += count;
}

void release_pool(void)
{
    for (; holding > 0; holding--)
        sem_post(&released);
}

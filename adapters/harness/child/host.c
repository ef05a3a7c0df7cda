#include "adapters/harness/child/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adapters/harness/common/record.h"
#include "spec/description.h"

static struct record *record;
static size_t record_size;
static pid_t own_pid;

/* _exit, because a library's destructor may wait for threads that a case is still holding. */
static noreturn void end(enum record_state state)
{
    if (getpid() == own_pid) /* and not a copy that the loop forked */
        record->state = state;
    _exit(0);
}

void host_complete(void)
{
    end(RECORD_COMPLETE);
}

void host_unsupported(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->message, sizeof record->message, format, arguments);
    va_end(arguments);
    end(RECORD_UNSUPPORTED);
}

void host_reject(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->message, sizeof record->message, format, arguments);
    va_end(arguments);
    end(RECORD_REJECTED);
}

void host_wrong(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->message, sizeof record->message, format, arguments);
    va_end(arguments);
    end(RECORD_WRONG);
}

void host_fail(int error, const char *format, ...)
{
    char action[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    snprintf(record->message, sizeof record->message, "cannot %s%s%s", action,
             error != 0 ? ": " : "", error != 0 ? strerror(-error) : "");
    end(RECORD_FAILED);
}

int host_require_of_loop(int result, const char *call)
{
    if (result >= 0)
        return result;
    if (result == -ENOMEM || result == -EMFILE || result == -ENFILE || result == -ENOSPC)
        host_fail(result, "go on with `%s`", call);
    snprintf(record->message, sizeof record->message, "the adapter's `%s` gave %d (%s)", call,
             result, strerror(-result));
    end(RECORD_BROKEN);
}

void host_hide_record_from_forks(void)
{
    madvise(record, record_size, MADV_DONTFORK);
}

void *host_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL)
        host_fail(-ENOMEM, "allocate %zu bytes", size);
    return memory;
}

static void require_members(const lc_adapter *table)
{
    const struct {
        const char *name;
        bool needed, present;
    } members[] = {
        {"name", true, table->name},
        {"version", true, table->version},
        {"create", true, table->create},
        {"destroy", true, table->destroy},
        {"timer_start", true, table->timer_start},
        {"timer_cancel", true, table->timer_cancel},
        {"turn, or else run", !table->run, table->turn},
        {"stop, to go with run", table->run, table->stop},
        {"io_stop, to go with io_start", table->io_start, table->io_stop},
        {"wake.stop, to go with wake.start", table->wake.start, table->wake.stop},
        {"wake_send, to go with wake.start", table->wake.start, table->wake_send},
        {"job_queue, to go with job_cancel", table->job_cancel, table->job_queue},
        {"job_queue, to go with slow_job_queue", table->slow_job_queue, table->job_queue},
        {"microtask.start, to go with tick.start", table->tick.start, table->microtask.start},
        {"tick.start, to go with microtask.start", table->microtask.start, table->tick.start},
        {"immediate.stop", table->immediate.start, table->immediate.stop},
        {"idle.stop", table->idle.start, table->idle.stop},
        {"prepare.stop", table->prepare.start, table->prepare.stop},
        {"check.stop", table->check.start, table->check.stop},
        {"before_exit.stop", table->before_exit.start, table->before_exit.stop},
    };
    char missing[sizeof record->message] = "", *end = missing;
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (members[i].needed && !members[i].present)
            end = stpcpy(stpcpy(end, end > missing ? "; " : ""), members[i].name);
    if (end > missing)
        host_reject("its table lacks %s", missing);
}

static void load(const char *path, lc_adapter *table)
{
    void *object = dlopen(path, RTLD_NOW);
    if (object == NULL)
        host_reject("%s", dlerror());
    const lc_adapter *(*entry)(void) =
        (const lc_adapter *(*)(void))dlsym(object, "loopcheck_adapter");
    const lc_adapter *exported = entry != NULL ? entry() : NULL;
    if (exported == NULL)
        host_reject("it is not an adapter: it has no loopcheck_adapter() that returns a table");
    if (exported->contract != LC_CONTRACT)
        host_reject("it follows contract %u, and this program knows contract %u: set `contract` to "
                    "LC_CONTRACT, and build it with this program's header",
                    exported->contract, LC_CONTRACT);
    if (exported->size < offsetof(lc_adapter, profile))
        host_reject("its table's size is %u: set `size` to sizeof(lc_adapter)", exported->size);

    memcpy(table, exported, exported->size < sizeof *table ? exported->size : sizeof *table);
    require_members(table);
    if ((unsigned)table->profile > LC_PROFILE_NODE)
        host_reject("it claims profile %u, which is unknown", (unsigned)table->profile);
}

#define COPY_TEXT(to, from) snprintf(to, sizeof(to), "%s", (from) != NULL ? (from) : "")

static void describe(const lc_adapter *table, struct description *description)
{
    const char *version = table->version();
    COPY_TEXT(description->name, table->name);
    COPY_TEXT(description->version, version);
    description->profile = table->profile;
    description->support = support_table_of(table);
    description->timer_resolution = table->timer_resolution;
    description->min_delay = table->min_delay;
    description->max_timers = table->max_timers;
    description->descriptor_limit = table->descriptor_limit;

    Dl_info library;
    if (table->library_symbol != NULL && dladdr((void *)table->library_symbol, &library) != 0)
        COPY_TEXT(description->library, library.dli_fname);
    for (size_t i = 0; table->notes && i < DESCRIPTION_NOTES && table->notes[i].topic; i++) {
        COPY_TEXT(description->notes[i].topic, table->notes[i].topic);
        COPY_TEXT(description->notes[i].text, table->notes[i].text);
    }
    const char *backend =
        table->backend != NULL ? table->backend() : description_note(description, "backend");
    COPY_TEXT(description->backend, backend);
}

static void attach(const char *program)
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
    own_pid = getpid();

    /* Even a parent that is killed outright takes this child with it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (record->parent != 0 && getppid() != record->parent)
        _exit(2);
}

static void set_limits(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A crash is a verdict here. Its core file would hold the whole record. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void host_main(int argc, char **argv, host_serve_fn *serve)
{
    static lc_adapter table;
    attach(argv[0]);
    set_limits();
    if (argc != 2)
        host_reject("no adapter was named");
    load(argv[1], &table);
    if (record->describe_only)
        describe(&table, (struct description *)(void *)record->payload);
    else
        serve(&table, record->payload);
    host_complete();
}

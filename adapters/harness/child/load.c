#include "adapters/harness/child/load.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "adapters/harness/child/host.h"

static void require_members(const lc_adapter *table)
{
    const lc_streams *streams = table->streams;
    const lc_signals *signals = table->signals;
    const lc_children *children = table->children;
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
        {"idle.stop", table->idle.start, table->idle.stop},
        {"prepare.stop", table->prepare.start, table->prepare.stop},
        {"check.stop", table->check.start, table->check.stop},
        {"before_exit.stop", table->before_exit.start, table->before_exit.stop},
        {"streams->open", streams, streams && streams->open},
        {"streams->listen", streams, streams && streams->listen},
        {"streams->connect", streams, streams && streams->connect},
        {"streams->accept", streams, streams && streams->accept},
        {"streams->descriptor", streams, streams && streams->descriptor},
        {"streams->read_start", streams, streams && streams->read_start},
        {"streams->read_stop", streams, streams && streams->read_stop},
        {"streams->write", streams, streams && streams->write},
        {"streams->close", streams, streams && streams->close},
        {"passing->open", table->passing, table->passing && table->passing->open},
        {"passing->write", table->passing, table->passing && table->passing->write},
        {"signals->start", signals, signals && signals->start},
        {"signals->stop", signals, signals && signals->stop},
        {"children->spawn, or else watch", children,
         children && (children->spawn || children->watch)},
    };
    char missing[1024] = "", *end = missing;
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (members[i].needed && !members[i].present)
            end = stpcpy(stpcpy(end, end > missing ? "; " : ""), members[i].name);
    if (end > missing)
        host_reject("its table lacks %s", missing);
}

void load_adapter(const char *path, lc_adapter *table)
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

void describe_adapter(const lc_adapter *table, struct description *description)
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

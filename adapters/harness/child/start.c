#include "adapters/harness/child/start.h"

#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/child/crash.h"
#include "adapters/harness/child/fork_server.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/load.h"

enum {
    CREATION_SECONDS = 3
};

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

/* A `create` that crashes or hangs is left for the cases to judge. */
static void describe(const lc_adapter *table, struct description *description)
{
    describe_adapter(table, description);
    host_expect_exit();
    alarm(CREATION_SECONDS);
    void *loop;
    description->create_error = table->create(&loop, 0);
}

void child_main(int argc, char **argv, serve_fn *serve)
{
    static lc_adapter table;
    struct record *record = host_attach(argv[0]);
    set_limits();
    crash_install_handlers(record->frames);
    if (argc != 2)
        host_reject("no adapter was named");
    if (record->serves_forks)
        fork_server_prepare();
    load_adapter(argv[1], &table);
    if (record->serves_forks) {
        fork_server_run();
        record = host_attach(argv[0]);
        crash_record_in(record->frames);
    }
    if (record->describe_only)
        describe(&table, (struct description *)(void *)record->payload);
    else
        serve(&table, record->payload);
    host_complete();
}

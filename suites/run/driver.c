#include "suites/run/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "suites/child/request.h"

#define VERSION_TIME_LIMIT (30 * LC_SECOND)

enum {
    /* The script gets its descriptors ready made, because making them would wait on the loop. This
     * many more of a kind are there for a program whose statements can run more than once. */
    SPARE_DESCRIPTORS = 256
};

static const char *const runtime_names[] = {"node", "deno", "bun", NULL};

const char *const *driver_names(void)
{
    return runtime_names;
}

/* libuv takes the coarse clock if that ticks each millisecond, and so lags by as much again. */
static uint64_t timer_resolution(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec <= LC_MS ? 2 * LC_MS : LC_MS;
}

static bool ask_version(struct target *target, GError **error)
{
    const struct process_request request = {
        .argv = (const char *[]){target->setup.program, "--version", NULL},
        .environment = (const char *const *)target->setup.environment,
        .time_limit = VERSION_TIME_LIMIT,
    };
    struct process_result result;
    process_run(&request, &result);
    if (result.end != PROCESS_EXITED || result.code != 0) {
        g_autofree char *why = process_describe(&result, request.time_limit);
        return error_set(error, ERROR_SYSTEM, "%s --version: %s", target->setup.program, why);
    }
    char *version = result.output + strcspn(result.output, G_CSET_DIGITS);
    version[strspn(version, G_CSET_DIGITS G_CSET_a_2_z ".-+")] = '\0';
    g_strlcpy(target->description.version, version, sizeof target->description.version);
    return *version != '\0' ||
           error_set(error, ERROR_INPUT, "%s: it gives no version, so it is not %s",
                     target->spec.loop, target->spec.name);
}

static bool find_executable(struct target *target, GError **error)
{
    const struct loop_spec *spec = &target->spec;
    g_autofree char *path = spec->path != NULL ? g_canonicalize_filename(spec->path, NULL) : NULL;
    target->setup.program = g_find_program_in_path(path != NULL ? path : spec->name);
    if (target->setup.program != NULL)
        return true;
    if (spec->path != NULL)
        return error_set(error, ERROR_INPUT, "%s: '%s' is not an executable file", spec->loop,
                         spec->path);
    return error_set(error, ERROR_SYSTEM, "there is no %s on the PATH; install it, or use %s@FILE",
                     spec->name, spec->name);
}

static void describe(struct target *target)
{
    struct description *description = &target->description;
    g_strlcpy(description->name, target->spec.name, sizeof description->name);
    description->profile =
        strcmp(description->name, "node") == 0 ? LC_PROFILE_NODE : LC_PROFILE_CORE;
    description->timer_resolution = timer_resolution();
    description->support.native = NEEDS(EXIT);
    for (enum op op = 0; op < OP_COUNT; op++)
        description->support.native |= syntax[op].needs;
    /* Bun reports a failed connect from a tick, so nothing on it stands for `pending`. */
    if (strcmp(description->name, "bun") == 0)
        description->support.native &= ~NEEDS(PENDING);

    char **environment = g_get_environ();
    environment =
        g_environ_setenv(environment, "UV_USE_IO_URING", "0", TRUE); /* jobs use the pool */
    environment = g_environ_setenv(environment, "NO_COLOR", "1", TRUE);
    target->setup.environment = g_environ_setenv(environment, "DENO_NO_UPDATE_CHECK", "1", TRUE);
}

static void allow_many_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

struct target *loop_target_open(const char *text, GError **error)
{
    struct target *target = g_new0(struct target, 1);
    loop_spec_parse(text, &target->spec);
    if (!g_strv_contains(runtime_names, target->spec.name)) {
        target_free(target);
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_addv(builder, (const char **)built_in_loops);
        g_strv_builder_addv(builder, (const char **)runtime_names);
        g_auto(GStrv) names = g_strv_builder_end(builder);
        return target_open(text, "loopcheck-child", (const char *const *)names, error);
    }
    allow_many_descriptors();
    describe(target);
    if (!find_executable(target, error) || !ask_version(target, error))
        g_clear_pointer(&target, target_free);
    return target;
}

/* The descriptors of one run. */
struct descriptors {
    GArray *passed; /* int; the child has them from RECORD_FD on */
    GArray *open;   /* int; all that are to be closed afterwards */
};

static void add_descriptor(struct descriptors *all, int fd, bool passed)
{
    g_array_append_val(all->open, fd);
    if (passed)
        g_array_append_val(all->passed, fd);
}

static bool add_pairs(struct descriptors *all, unsigned count, bool sockets)
{
    for (int pair[2]; count > 0; count--) {
        if ((sockets ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)
                     : pipe2(pair, O_CLOEXEC)) != 0)
            return false;
        add_descriptor(all, pair[0], true);
        add_descriptor(all, pair[1], false);
        if (sockets && write(pair[1], "x", 1) != 1)
            return false;
    }
    return true;
}

static unsigned descriptors_for(const struct program *program, uint32_t ops)
{
    uint32_t repeating = 1U << OP_CALL | 1U << OP_REPEAT | 1U << OP_INTERVAL | 1U << OP_REFRESH;
    unsigned count = program_count(program, ops);
    return count > 0 && program_count(program, repeating) > 0 ? count + SPARE_DESCRIPTORS : count;
}

static bool add_plan(struct descriptors *all, const struct request *request, unsigned sockets,
                     unsigned pipes)
{
    json_t *statements = json_array();
    for (uint32_t i = 0; i < request->statement_count; i++) {
        const struct statement *statement = &request->statements[i];
        double unit = syntax[statement->op].argument == ARGUMENT_MS ? LC_MS : 1;
        json_array_append_new(statements,
                              json_pack("{sssfsisi}", "op", syntax[statement->op].keyword, "number",
                                        (double)statement->number / unit, "end", statement->end,
                                        "word", statement->word));
    }
    json_t *plan = json_pack(
        "{sosisisisisisisi}", "statements", statements, "sockets", sockets, "pipes", pipes,
        "depthLimit", DEPTH_LIMIT, "eventLimit", EVENT_LIMIT, "stateAt",
        (int)offsetof(struct record, state), "messageAt", (int)offsetof(struct record, message),
        "eventsAt",
        (int)(offsetof(struct record, payload) + events_offset(request->statement_count)));
    int fd = memfd_create("loopcheck-plan", MFD_CLOEXEC);
    if (fd >= 0)
        add_descriptor(all, fd, true);
    bool written = fd >= 0 && json_dumpfd(plan, fd, JSON_COMPACT) == 0;
    json_decref(plan);
    return written;
}

static char **environment_for(const struct target *target, const struct request *request)
{
    char **environment = g_strdupv(target->setup.environment);
    g_autofree char *size = g_strdup_printf("%u", request->pool);
    if (!request->sets_pool)
        return environment;
    return request->pool > 0 ? g_environ_setenv(environment, "UV_THREADPOOL_SIZE", size, TRUE)
                             : g_environ_unsetenv(environment, "UV_THREADPOOL_SIZE");
}

static void spawn(struct child *child, const struct target *target, const GArray *fds,
                  uint64_t time_limit)
{
    g_autofree char *script = private_path("runtime.cjs");
    g_auto(GStrv) environment = environment_for(target, (const void *)child->record->payload);
    const char *program = target->setup.program;
    const char *const plain[] = {program, script, NULL};
    const char *const deno[] = {program, "run", "--allow-all", "--no-config", script, NULL};
    const struct process_request request = {
        .argv = strcmp(target->spec.name, "deno") == 0 ? deno : plain,
        .environment = (const char *const *)environment,
        .fds = &g_array_index(fds, int, 0),
        .fd_count = fds->len,
        .time_limit = time_limit,
        .dies_with_parent = true,
    };
    child_run_process(child, &request);
}

void driver_run(struct child *child, const struct target *target, const struct program *program,
                uint64_t time_limit)
{
    g_autoptr(GArray) passed = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(int));
    struct descriptors all = {g_array_append_val(passed, child->fd), open};
    unsigned sockets = descriptors_for(program, 1U << OP_IO | 1U << OP_CLOSE);
    unsigned pipes = descriptors_for(program, 1U << OP_HOLD);

    if (add_plan(&all, (const void *)child->record->payload, sockets, pipes) &&
        add_pairs(&all, sockets, true) && add_pairs(&all, pipes, false)) {
        spawn(child, target, passed, time_limit);
    } else {
        child->ending = ENDING_FAILED;
        child->message = g_strdup_printf("cannot open a descriptor: %s", g_strerror(errno));
    }
    for (guint i = 0; i < open->len; i++)
        close(g_array_index(open, int, i));
}

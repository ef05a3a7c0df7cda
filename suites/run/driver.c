#include "suites/run/driver.h"

#include <string.h>
#include <sys/resource.h>

#include "adapters/harness/common/errors.h"
#include "spec/lang/plan.h"
#include "suites/child/request.h"
#include "suites/run/capture.h"
#include "suites/run/reply.h"

#define DESCRIBE_TIME_LIMIT (30 * LC_SECOND)

/* One start of a driver. */
struct driver_call {
    const char *plan; /* NULL to ask for the description */
    char **environment;
    uint64_t time_limit;
};

/* Afterwards the reply has a message, unless its ending is ENDING_COMPLETE. */
static void call_driver(const struct target *target, struct driver_call call, struct reply *reply)
{
    const bool is_run = call.plan != NULL;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_addv(command, (const char **)target->driver);
    g_strv_builder_add_many(command, is_run ? "run" : "describe", CAPTURE_OUTPUT_PATH,
                            is_run ? CAPTURE_INPUT_PATH : NULL, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    const GArray *more = reply->served != NULL ? served_descriptors(reply->served) : NULL;
    const struct process_request request = {
        .argv = (const char *const *)argv,
        .environment = (const char *const *)call.environment,
        .fds = more != NULL ? (const int *)(const void *)more->data : NULL,
        .fd_count = more != NULL ? more->len : 0,
        .time_limit = call.time_limit,
        .new_limit = &reply->new_limit,
    };
    struct process_result result;
    capture_run(&request, &(struct capture){is_run ? call.plan : "", reply_take, reply}, &result);

    reply->was_asleep = result.was_asleep;
    enum ending ending = capture_ending(&result);
    if (ending == ENDING_COMPLETE)
        reply_finish(reply);
    if (reply->message != NULL)
        return;
    reply->ending = ending == ENDING_COMPLETE && is_run && !reply->transcript->has_exit
                        ? ENDING_CRASHED
                        : ending;
    if (reply->ending != ENDING_COMPLETE)
        reply->message =
            process_describe(&result, reply->has_quit ? QUIT_TIME_LIMIT : call.time_limit);
}

/* The first number with several parts that the program prints for its version, or NULL. */
static char *ask_version(const struct target *target)
{
    g_auto(GStrv) arguments = manifest_words(target->spec.name, "version");
    if (arguments == NULL)
        return NULL;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, target->setup.program);
    g_strv_builder_addv(command, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    const struct process_request request = {
        .argv = (const char *const *)argv,
        .environment = (const char *const *)target->setup.environment,
        .time_limit = DESCRIBE_TIME_LIMIT,
    };
    struct process_result result;
    process_run(&request, &result);

    g_autoptr(GRegex) number = g_regex_new("\\d+([.-]\\d+)+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(number, result.output, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

/* A runtime that is too old dies before the driver can say so, often while it parses the driver.
 * Returns what to tell the user in place of its stack trace, or NULL if that is not the cause. */
static char *explain_old_runtime(const struct target *target)
{
    g_auto(GStrv) needs = manifest_words(target->spec.name, "needs");
    if (needs == NULL || g_strv_length(needs) != 2)
        return NULL;
    g_autofree char *version = ask_version(target);
    if (version == NULL || strverscmp(version, needs[1]) >= 0)
        return NULL;
    return g_strdup_printf("the driver needs %s %s or later, and this is %s; name another with "
                           "%s@FILE",
                           needs[0], needs[1], version, target->spec.name);
}

static bool ask_description(struct target *target, GError **error)
{
    struct reply reply = {.description = &target->description};
    call_driver(target, (struct driver_call){NULL, target->setup.environment, DESCRIBE_TIME_LIMIT},
                &reply);
    target->statements = reply.statements != NULL ? reply.statements : g_new0(char *, 1);
    g_autofree char *message = reply.message;
    g_autofree char *cause = reply.ending == ENDING_CRASHED ? explain_old_runtime(target) : NULL;
    return reply.ending == ENDING_COMPLETE ||
           error_set(error, reply.ending == ENDING_REJECTED ? ERROR_INPUT : ERROR_SYSTEM,
                     "cannot load %s: %s", target->spec.loop, cause != NULL ? cause : message);
}

static bool parse_command(struct target *target, GError **error)
{
    const char *loop = target->spec.loop;
    g_autoptr(GError) problem = NULL;
    if (!g_shell_parse_argv(loop + strlen(EXEC_PREFIX), NULL, &target->driver, &problem))
        return error_set(error, ERROR_INPUT, "%s: expected a command: %s", loop, problem->message);
    target->setup.program = g_find_program_in_path(target->driver[0]);
    return target->setup.program != NULL ||
           error_set(error, ERROR_INPUT,
                     "%s: '%s' is neither an executable file nor a program on the PATH", loop,
                     target->driver[0]);
}

static bool find_program(struct target *target, const char *usual, GError **error)
{
    const struct loop_spec *spec = &target->spec;
    g_autofree char *path = spec->path != NULL ? g_canonicalize_filename(spec->path, NULL) : NULL;
    target->setup.program = g_find_program_in_path(path != NULL ? path : usual);
    if (target->setup.program != NULL)
        return true;
    if (spec->path != NULL)
        return error_set(error, ERROR_INPUT, "%s: '%s' is not an executable file", spec->loop,
                         spec->path);
    return error_set(error, ERROR_SYSTEM, "there is no %s on the PATH; install it, or use %s@FILE",
                     usual, spec->name);
}

static bool read_manifest(struct target *target, GError **error)
{
    const char *name = target->spec.name;
    g_auto(GStrv) program = manifest_words(name, "program");
    g_auto(GStrv) arguments = manifest_words(name, "arguments");
    g_auto(GStrv) settings = manifest_words(name, "environment");
    if (program == NULL || program[0] == NULL || arguments == NULL)
        return error_set(error, ERROR_SYSTEM, "%s.driver lacks its program or arguments", name);
    if (!find_program(target, program[0], error))
        return false;

    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, target->setup.program);
    g_strv_builder_addv(command, (const char **)arguments);
    target->driver = g_strv_builder_end(command);
    for (char **setting = settings; setting != NULL && *setting != NULL; setting++) {
        g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
        target->setup.environment = g_environ_setenv(target->setup.environment, pair[0],
                                                     pair[1] != NULL ? pair[1] : "", TRUE);
    }
    return true;
}

static void allow_many_descriptors(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* What a runtime prints becomes an order or a message, so it must be plain text. */
static char **environment_without_colour(void)
{
    static const char *const ahead_of_no_color[] = {"FORCE_COLOR", "CLICOLOR_FORCE",
                                                    "PYTHON_COLORS"};
    char **environment = g_environ_setenv(g_get_environ(), "NO_COLOR", "1", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(ahead_of_no_color); i++)
        environment = g_environ_unsetenv(environment, ahead_of_no_color[i]);
    return environment;
}

static struct target *open_adapter(const char *text, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)built_in_loops);
    g_strv_builder_addv(builder, (const char **)driver_names());
    g_auto(GStrv) names = g_strv_builder_end(builder);
    struct target *target = target_open(text, CHILD_PROGRAM, (const char *const *)names, error);
    if (target == NULL)
        return NULL;
    /* Memory that the caches of malloc and of GLib hold would count as still in use. */
    char ***environment = &target->setup.environment;
    const char *tunables = g_environ_getenv(*environment, "GLIBC_TUNABLES");
    g_autofree char *more = g_strjoin(":", "glibc.malloc.tcache_count=0", tunables, NULL);
    *environment = g_environ_setenv(*environment, "GLIBC_TUNABLES", more, TRUE);
    *environment = g_environ_setenv(*environment, "G_SLICE", "always-malloc", FALSE);
    return target;
}

bool driver_lacks(const struct target *target, enum op op)
{
    return is_driver(target) && op_has(op, IS_OPTIONAL) &&
           !g_strv_contains((const char *const *)target->statements, syntax[op].keyword);
}

struct target *loop_target_open(const char *text, GError **error)
{
    struct target *target = g_new0(struct target, 1);
    loop_spec_parse(text, &target->spec);
    const bool is_command = g_str_has_prefix(target->spec.loop, EXEC_PREFIX);
    if (!is_command && !g_strv_contains(driver_names(), target->spec.name)) {
        target_free(target);
        return open_adapter(text, error);
    }
    allow_many_descriptors();
    target->setup.environment = environment_without_colour();
    const bool found = is_command ? parse_command(target, error) : read_manifest(target, error);
    if (!found || !ask_description(target, error))
        g_clear_pointer(&target, target_free);
    return target;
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

void driver_run(struct child *child, const struct target *target, const struct program *program,
                uint64_t time_limit)
{
    unsigned char *payload = child->record->payload;
    g_autofree char *plan = program_to_plan(program);
    g_auto(GStrv) environment = environment_for(target, (const void *)payload);
    g_autoptr(GError) error = NULL;
    struct transcript transcript;
    struct reply reply = {.transcript = &transcript, .served = served_open(program, &error)};
    if (error != NULL) {
        child->ending = ENDING_FAILED;
        child->message = g_strdup(error->message);
        return;
    }
    transcript_open(&transcript, program);
    call_driver(target, (struct driver_call){plan, environment, time_limit}, &reply);
    if (reply.served != NULL && reply.ending == ENDING_COMPLETE)
        served_finish(reply.served, reply.time, transcript.events);
    g_clear_pointer(&reply.served, served_free);
    transcript_write(&transcript, (void *)(payload + events_offset(program->statements->len)));
    transcript_clear(&transcript);
    /* A history that cannot be read says nothing about the loop. */
    child->ending = reply.ending == ENDING_REJECTED ? ENDING_FAILED : reply.ending;
    child->message = reply.message;
    child->was_asleep = reply.was_asleep;
}

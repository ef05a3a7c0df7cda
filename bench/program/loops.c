#include "bench/program/loops.h"

#include <string.h>

#include "adapters/harness/common/cli.h"
#include "adapters/harness/common/errors.h"
#include "adapters/harness/parent/manifest.h"
#include "bench/child/request.h"
#include "results/analysis/ranking.h"

/* The arguments of --env, while loops_open runs. */
static char *const *pending_variables;

/* The NAME=VALUE of LABEL:NAME=VALUE, or NULL if it is for another label. */
static const char *assignment_for(const char *variable, const char *label)
{
    const size_t length = strlen(label);
    const bool is_for_label =
        strncmp(variable, label, length) == 0 && variable[length] == ':' &&
        g_regex_match_simple("^[A-Za-z_]\\w*=", variable + length + 1, G_REGEX_RAW, 0);
    return is_for_label ? variable + length + 1 : NULL;
}

static bool names_a_driver(const char *text)
{
    struct loop_spec spec;
    loop_spec_parse(text, &spec);
    const bool is_driver =
        g_str_has_prefix(spec.loop, EXEC_PREFIX) || g_strv_contains(driver_names(), spec.name);
    loop_spec_clear(&spec);
    return is_driver;
}

static struct target *open_target(const char *text, GError **error)
{
    if (names_a_driver(text)) {
        error_set(error, ERROR_INPUT,
                  "'%s' is a driver, and --loop takes only an adapter here. To measure such a "
                  "loop, write an echo server on it, and use `loopbench run --server COMMAND`",
                  text);
        return NULL;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)built_in_loops);
    g_strv_builder_add(builder, FLOOR_NAME);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return target_open(text, "bench-child", (const char *const *)names, error);
}

/* A target takes a copy of this program's environment. The variables are set while it opens, so
 * that the adapter describes the back end that they select. */
static struct target *open_with_variables(const char *text, GError **error)
{
    struct loop_spec spec;
    loop_spec_parse(text, &spec);
    char **original = environ;
    g_auto(GStrv) changed = g_get_environ();
    for (char *const *at = pending_variables; at != NULL && *at != NULL; at++) {
        const char *assignment = assignment_for(*at, spec.label);
        if (assignment == NULL)
            continue;
        g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
        changed = g_environ_setenv(changed, parts[0], parts[1], TRUE);
    }
    loop_spec_clear(&spec);

    environ = changed;
    struct target *target = open_target(text, error);
    environ = original;
    return target;
}

static void require_used(const char *variable, const GPtrArray *targets)
{
    for (guint i = 0; i < targets->len; i++)
        if (assignment_for(variable, ((struct target *)targets->pdata[i])->spec.label) != NULL)
            return;
    cli_die(STATUS_USAGE, "--env takes LABEL:NAME=VALUE with the label of a --loop, not '%s'",
            variable);
}

GPtrArray *loops_open(const char *const *loops, char *const *variables)
{
    GError *error = NULL;
    pending_variables = variables;
    GPtrArray *targets = targets_open(loops, open_with_variables, &error);
    pending_variables = NULL;
    cli_check(error);
    for (; variables != NULL && *variables != NULL; variables++)
        require_used(*variables, targets);
    return targets;
}

bool target_is_floor(const struct target *target)
{
    return strcmp(target->description.name, FLOOR_NAME) == 0;
}

void loops_add_floor(GPtrArray *targets)
{
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        if (target_is_floor(target))
            return;
        if (strcmp(target->spec.label, FLOOR_NAME) == 0)
            cli_die(STATUS_USAGE, "the label '%s' is taken by the row of bare system calls",
                    FLOOR_NAME);
    }
    GError *error = NULL;
    g_ptr_array_add(targets, open_target(FLOOR_NAME, &error));
    cli_check(error);
}

/* A label is in lower case, so that the command may start with VARIABLE=VALUE. */
void loops_add_server(GPtrArray *targets, const char *text)
{
    const size_t length = strspn(text, G_CSET_a_2_z G_CSET_DIGITS "._-");
    const bool is_labelled = length > 0 && text[length] == '=';
    const char *command = is_labelled ? text + length + 1 : text;
    char *label = g_utf8_make_valid(text, is_labelled ? (gssize)length : -1);
    if (command[strspn(command, " \t")] == '\0')
        cli_die(STATUS_USAGE, "--server takes a command");
    for (guint i = 0; i < targets->len; i++)
        if (strcmp(((struct target *)targets->pdata[i])->spec.label, label) == 0)
            cli_die(STATUS_USAGE, "two rows are called '%s'; use --server label=COMMAND", label);
    if (strcmp(label, FLOOR_NAME) == 0)
        cli_die(STATUS_USAGE, "the label '%s' is taken by the row of bare system calls", label);

    /* The child needs an adapter to start, though it never uses it. */
    GError *error = NULL;
    struct target *target = open_target(FLOOR_NAME, &error);
    cli_check(error);
    g_free(target->spec.label);
    target->spec.label = label;
    target->description = (struct description){.version = "(an external server)"};
    target->setup.environment =
        g_environ_setenv(target->setup.environment, SERVER_VARIABLE, command, TRUE);
    g_ptr_array_add(targets, target);
}

bool target_is_server(const struct target *target)
{
    return g_environ_getenv(target->setup.environment, SERVER_VARIABLE) != NULL;
}

struct results *results_for(const GPtrArray *targets, char *const *variables)
{
    struct results *results = results_new();
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        results_add_loop(results, target->spec.label, &target->description,
                         !target_is_server(target));
        struct loop_info *loop = results->loops->pdata[i];
        if (target_is_server(target)) {
            g_free(loop->name);
            loop->name = g_strdup(target->spec.label);
            loop->options = g_strdup(g_environ_getenv(target->setup.environment, SERVER_VARIABLE));
        }
        for (char *const *at = variables; at != NULL && *at != NULL; at++) {
            const char *assignment = assignment_for(*at, target->spec.label);
            if (assignment != NULL)
                g_ptr_array_add(loop->environment, g_strdup(assignment));
        }
    }
    return results;
}

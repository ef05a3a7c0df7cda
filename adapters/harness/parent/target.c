#include "adapters/harness/parent/target.h"

#include <stdio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "loops.h"

#define LOAD_TIME_LIMIT (10 * LC_SECOND)
#define WRAPPED_LOAD_TIME_LIMIT (30 * LC_SECOND)
#define DEBUGGING_TIME_LIMIT (UINT64_C(24) * 3600 * LC_SECOND)

static char **wrapper;

const char *const default_loops[] = {"phaseloop", "libuv", "libev", "libevent", NULL};
const char *const built_in_loops[] = {BUILT_IN_LOOPS};

void loop_spec_parse(const char *text, struct loop_spec *spec)
{
    size_t head = strcspn(text, "=@/");
    bool labelled = head > 0 && text[head] == '=' && !g_str_has_prefix(text, EXEC_PREFIX);
    const char *loop = labelled ? text + head + 1 : text;
    /* A command, or an adapter's own path, may have an @ in it. */
    bool is_whole =
        g_str_has_prefix(loop, EXEC_PREFIX) || g_file_test(loop, G_FILE_TEST_IS_REGULAR);
    const char *at = is_whole ? NULL : strchr(loop, '@');
    *spec = (struct loop_spec){
        .label = g_utf8_make_valid(text, labelled ? (gssize)head : -1),
        .loop = g_strdup(loop),
        .name = at != NULL ? g_strndup(loop, (size_t)(at - loop)) : g_strdup(loop),
        .path = at != NULL ? g_strdup(at + 1) : NULL,
    };
}

void loop_spec_clear(struct loop_spec *spec)
{
    g_free(spec->label);
    g_free(spec->loop);
    g_free(spec->name);
    g_free(spec->path);
}

static char *built_in_adapter(const char *name)
{
    g_autofree char *file = g_strconcat(name, ".so", NULL);
    return private_path(file);
}

bool adapter_is_left_out(const char *name)
{
    g_autofree char *path = built_in_adapter(name);
    return !g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool find_adapter(struct target *target, const char *const *names, GError **error)
{
    const char *name = target->spec.name;
    if (strchr(name, '/') != NULL || g_str_has_suffix(name, ".so")) {
        target->setup.adapter = g_canonicalize_filename(name, NULL);
        if (g_str_has_suffix(name, ".c") || g_file_test(name, G_FILE_TEST_IS_DIR))
            return error_set(error, ERROR_INPUT,
                             "%s is not a shared object: build the adapter, and name its .so file",
                             name);
    } else if (g_strv_contains(names, name)) {
        target->setup.adapter = built_in_adapter(name);
        if (adapter_is_left_out(name))
            return error_set(error, ERROR_SYSTEM,
                             "the adapter for %s was left out, as its library was not installed "
                             "when this was built; see `loopcheck build --help`",
                             name);
    } else {
        g_autofree char *list = g_strjoinv(", ", (char **)names);
        g_autofree char *guess = text_suggest(name, names);
        return error_set(error, ERROR_INPUT,
                         "unknown loop '%s'; the loops are %s, or the path of an adapter%s", name,
                         list, guess);
    }
    return true;
}

static bool prefer_folder(struct target *target, GError **error)
{
    if (!g_file_test(target->spec.path, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_INPUT, "%s: '%s' is not a folder", target->spec.loop,
                         target->spec.path);
    g_autofree char *folder = g_canonicalize_filename(target->spec.path, NULL);
    const char *rest = g_getenv("LD_LIBRARY_PATH");
    g_autofree char *path = g_strjoin(":", folder, rest != NULL && *rest ? rest : NULL, NULL);
    target->setup.environment =
        g_environ_setenv(target->setup.environment, "LD_LIBRARY_PATH", path, TRUE);
    return true;
}

static bool is_in_folder(const char *file, const char *folder)
{
    g_autofree char *name = g_path_get_basename(file);
    g_autofree char *candidate = g_build_filename(folder, name, NULL);
    return is_same_file(file, candidate);
}

/* The loader passes over a folder without a word if the right file is not in it. */
static bool check_library(const struct target *target, GError **error)
{
    const struct loop_spec *spec = &target->spec;
    const char *library = target->description.library;
    if (*library == '\0')
        return error_set(error, ERROR_INPUT,
                         "%s: this adapter names no library, so it cannot load one from a folder",
                         spec->loop);
    if (is_in_folder(library, spec->path))
        return true;

    g_autofree char *below = g_build_filename(spec->path, "lib", NULL);
    g_autofree char *hint = g_file_test(below, G_FILE_TEST_IS_DIR)
                                ? g_strdup_printf("; try %s@%s", spec->name, below)
                                : g_strdup("");
    return error_set(
        error, ERROR_INPUT,
        "%s: the library that loaded is %s, not one in %s%s. A static library, or one with another "
        "soname, needs an adapter of its own: see `loopcheck build --help`",
        spec->loop, library, spec->path, hint);
}

static void clean_text(char *text, size_t size)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, size - 1));
    g_strlcpy(text, valid, size);
    const char *end;
    g_utf8_validate(text, -1, &end);
    text[end - text] = '\0';
}

static void take_description(struct description *to, const struct description *from)
{
    *to = *from;
    clean_text(to->name, sizeof to->name);
    clean_text(to->version, sizeof to->version);
    clean_text(to->backend, sizeof to->backend);
    to->library[sizeof to->library - 1] = '\0';
    for (size_t i = 0; i < DESCRIPTION_NOTES; i++) {
        clean_text(to->notes[i].topic, sizeof to->notes[i].topic);
        clean_text(to->notes[i].text, sizeof to->notes[i].text);
    }
}

static struct child *run_description(const struct child_setup *setup, uint64_t time_limit)
{
    struct child *child = child_new(sizeof(struct description));
    if (child->record != NULL) {
        child->record->describe_only = true;
        child_run(child, setup, time_limit);
    }
    return child;
}

/* NULL if the child did not get that far. What happened afterwards does not matter. */
static const struct description *description_in(const struct child *child)
{
    const bool is_complete = child->record != NULL && child->record->state == RECORD_COMPLETE;
    return is_complete ? (const void *)child->record->payload : NULL;
}

static bool are_same_loop(const struct description *a, const struct description *b)
{
    return a != NULL && b != NULL && a->create_error == b->create_error &&
           strncmp(a->library, b->library, sizeof a->library) == 0 &&
           strncmp(a->backend, b->backend, sizeof a->backend) == 0;
}

/* A wrapper may be what lets the adapter load, or may choose its library or back end. A debugger
 * that waits for commands never starts the child, and then the plain description stands. */
static struct child *describe_under_wrapper(struct target *target, struct child *plain)
{
    struct child_setup setup = target->setup;
    setup.is_detached = true;
    struct child *wrapped = run_description(&setup, WRAPPED_LOAD_TIME_LIMIT);
    const bool has_started = wrapped->record != NULL && wrapped->record->has_started;
    target->wrapper_is_optional =
        !has_started || are_same_loop(description_in(plain), description_in(wrapped));
    child_free(has_started ? plain : wrapped);
    if (!has_started && plain->ending == ENDING_CRASHED && description_in(plain) == NULL)
        child_free(run_description(&target->setup, DEBUGGING_TIME_LIMIT));
    return has_started ? wrapped : plain;
}

static bool describe(struct target *target, GError **error)
{
    struct child_setup plain = target->setup;
    plain.wrapper = NULL;
    struct child *child = run_description(&plain, LOAD_TIME_LIMIT);
    if (target->setup.wrapper != NULL)
        child = describe_under_wrapper(target, child);

    const struct description *description = description_in(child);
    const bool has_died = child->ending == ENDING_CRASHED || child->ending == ENDING_TIMED_OUT;
    if (description != NULL)
        take_description(&target->description, description);
    else
        error_set(error, child->ending == ENDING_REJECTED ? ERROR_INPUT : ERROR_SYSTEM,
                  "cannot load %s: %s%s", target->spec.loop, has_died ? "the adapter " : "",
                  child->message);
    child_free(child);
    return description != NULL;
}

bool targets_wrap(const char *command, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (!g_shell_parse_argv(command, NULL, &wrapper, &problem))
        return error_set(error, ERROR_INPUT, "--wrap takes a command: %s", problem->message);
    g_autofree char *program = g_find_program_in_path(wrapper[0]);
    return program != NULL ||
           error_set(error, ERROR_INPUT, "--wrap: there is no program '%s'", wrapper[0]);
}

struct target *target_open(const char *text, const char *child, const char *const *names,
                           GError **error)
{
    struct target *target = g_new0(struct target, 1);
    loop_spec_parse(text, &target->spec);
    target->setup.program = private_path(child);
    target->setup.environment = g_get_environ();
    target->setup.wrapper = g_strdupv(wrapper);

    bool from_folder = target->spec.path != NULL;
    if (find_adapter(target, names, error) && (!from_folder || prefer_folder(target, error)) &&
        describe(target, error) && (!from_folder || check_library(target, error)))
        return target;
    target_free(target);
    return NULL;
}

void target_free(struct target *target)
{
    loop_spec_clear(&target->spec);
    g_free(target->setup.program);
    g_free(target->setup.adapter);
    g_strfreev(target->setup.environment);
    g_strfreev(target->statements);
    g_strfreev(target->setup.wrapper);
    g_strfreev(target->driver);
    g_free(target);
}

static bool check_creation(const struct target *target, GError **error)
{
    const struct description *loop = &target->description;
    return loop->create_error >= 0 ||
           error_set(error, ERROR_SYSTEM,
                     "%s cannot create a loop here: %s. Does the environment choose a back end "
                     "that this machine or this build lacks?",
                     target->spec.loop, g_strerror(-MAX(loop->create_error, -G_MAXINT)));
}

GPtrArray *targets_open(const char *const *loops, target_open_fn *open, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    const bool by_default = loops == default_loops;
    for (; *loops != NULL; loops++) {
        if (by_default && adapter_is_left_out(*loops)) {
            fprintf(stderr, "Leaving out %s, which was not installed when this was built.\n",
                    *loops);
            continue;
        }
        struct target *target = open(*loops, error);
        if (target == NULL)
            return NULL;
        g_ptr_array_add(targets, target);
        if (!check_creation(target, error))
            return NULL;
        if (!g_hash_table_add(labels, target->spec.label)) {
            error_set(error, ERROR_INPUT,
                      "two loops are called '%s'; tell them apart with LABEL=%s",
                      target->spec.label, target->spec.loop);
            return NULL;
        }
    }
    if (targets->len > 0)
        return g_steal_pointer(&targets);
    error_set(error, ERROR_SYSTEM, "none of the usual loops is here; name one with --loop");
    return NULL;
}

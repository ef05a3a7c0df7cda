#include "suites/run/cases.h"

#include <gio/gio.h>
#include <stdio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "spec/rules.h"
#include "suites/child/probe.h"

static const char *const suite_names[] = {
    "ordering",   "immediate-vs-timeout",
    "starvation", "pool",
    "timers",     "io",
    "liveness",   "lifetime",
    "faults",     "streams",
    "process",    "search",
    "races",      NULL,
};

struct test_case *case_from_text(const char *suite, const char *name, const char *file,
                                 const char *source, GError **error)
{
    struct program *program = program_parse(file, source, error);
    if (program == NULL)
        return NULL;
    struct test_case *test_case = g_new(struct test_case, 1);
    *test_case = (struct test_case){
        .suite = g_utf8_make_valid(suite, -1),
        .name = g_utf8_make_valid(name, -1),
        .source = g_strdup(source),
        .program = program,
        .needs = program_needs(program),
    };
    /* Every scenario ends by running out of work, but only here is that the point. */
    if (strcmp(suite, "liveness") == 0)
        test_case->needs |= NEEDS(EXIT);
    return test_case;
}

void case_free(struct test_case *test_case)
{
    g_free(test_case->suite);
    g_free(test_case->name);
    g_free(test_case->file);
    g_free(test_case->source);
    program_free(test_case->program);
    g_free(test_case);
}

bool case_names_rule(const struct test_case *test_case, const char *id)
{
    return g_ptr_array_find_with_equal_func(test_case->program->rules, id, g_str_equal, NULL);
}

static bool is_scenario_file(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix != NULL && suffix != name && g_ascii_strcasecmp(suffix, ".loop") == 0;
}

static struct test_case *case_at(const char *path, const char *source, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    g_autofree char *suite = g_path_get_basename(folder);
    g_autofree char *name = g_path_get_basename(absolute);
    if (is_scenario_file(name))
        *strrchr(name, '.') = '\0';
    return case_from_text(suite, name, path, source, error);
}

static void warn(const char *path, const struct program *program)
{
    if (program->statements->len == 1 && program->generated_count == 0)
        fprintf(stderr, "warning: %s has no statement, so it tests nothing\n", path);
    for (guint i = 0; i < program->warnings->len; i++)
        fprintf(stderr, "warning: %s\n", (char *)program->warnings->pdata[i]);
    for (guint i = 0; i < program->rules->len; i++)
        if (rule_find(program->rules->pdata[i]) == NULL)
            fprintf(stderr, "warning: %s: there is no rule '%s'; see `loopcheck list rules`\n",
                    path, (char *)program->rules->pdata[i]);
}

struct test_case *case_from_file(const char *path, GError **error)
{
    g_autofree char *source = files_read_text(path, SOURCE_LIMIT, error);
    struct test_case *test_case = source != NULL ? case_at(path, source, error) : NULL;
    if (test_case != NULL) {
        test_case->file = g_strdup(path);
        warn(path, test_case->program);
    }
    return test_case;
}

static size_t suite_rank(const char *suite)
{
    size_t rank = 0;
    while (suite_names[rank] != NULL && strcmp(suite_names[rank], suite) != 0)
        rank++;
    return rank;
}

static int by_suite_and_name(const void *a, const void *b)
{
    const struct test_case *left = *(void *const *)a, *right = *(void *const *)b;
    int order = (int)suite_rank(left->suite) - (int)suite_rank(right->suite);
    if (order == 0)
        order = strcmp(left->suite, right->suite);
    return order != 0 ? order : strcmp(left->name, right->name);
}

static void add_built_in_suite(GPtrArray *cases, const char *suite)
{
    g_autofree char *folder = g_strconcat("/suites/cases/", suite, NULL);
    g_auto(GStrv) names = g_resources_enumerate_children(folder, 0, NULL);
    for (size_t i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *path = g_build_filename(folder + 1, names[i], NULL);
        GError *error = NULL;
        g_ptr_array_add(cases, case_at(path, files_built_in(path), &error));
        g_assert_no_error(error);
    }
}

static struct test_case *case_from_probe(const struct probe *probe)
{
    g_autofree char *name = g_strdelimit(g_strdup(probe->name), "_", '-');
    g_autofree char *heading = g_strdup_printf("title %s\nrules %s", probe->title, probe->rules);
    struct test_case *test_case = case_from_text(probe->suite, name, name, heading, NULL);
    g_clear_pointer(&test_case->source, g_free);
    test_case->program->clock = probe->clock;
    test_case->probe = probe;
    test_case->needs |= probe->needs;
    return test_case;
}

GPtrArray *cases_built_in(void)
{
    GPtrArray *cases = g_ptr_array_new_with_free_func((GDestroyNotify)case_free);
    for (const char *const *suite = suite_names; *suite != NULL; suite++)
        add_built_in_suite(cases, *suite);
    for (const struct probe *const *probe = probes_begin; probe < probes_end; probe++)
        g_ptr_array_add(cases, case_from_probe(*probe));
    g_ptr_array_sort(cases, by_suite_and_name);
    return cases;
}

static struct test_case *built_in_named(const char *name, GError **error)
{
    g_autoptr(GPtrArray) cases = cases_built_in();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < cases->len; i++) {
        const struct test_case *test_case = cases->pdata[i];
        g_autofree char *full = g_strjoin("/", test_case->suite, test_case->name, NULL);
        if (strcmp(name, full) == 0 || strcmp(name, test_case->name) == 0)
            return g_ptr_array_steal_index(cases, i);
        g_strv_builder_add_many(builder, full, test_case->name, NULL);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    g_autofree char *hint = text_suggest(name, (const char *const *)names);
    error_set(error, ERROR_INPUT,
              "there is no file or built-in case '%s'; see `loopcheck list cases`%s", name, hint);
    return NULL;
}

struct test_case *case_open(const char *name, GError **error)
{
    const bool is_file =
        strcmp(name, "-") == 0 || is_scenario_file(name) || g_file_test(name, G_FILE_TEST_EXISTS);
    return is_file ? case_from_file(name, error) : built_in_named(name, error);
}

static bool add_path(GPtrArray *cases, const char *path, GError **error);

/* Hidden entries, such as an editor's backups, are not scenarios. Links to folders are not
 * followed, as they can form a cycle. */
static bool add_folder(GPtrArray *cases, const char *path, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GDir) folder = g_dir_open(path, 0, &problem);
    if (folder == NULL)
        return error_set(error, ERROR_INPUT, "%s", problem->message);
    for (const char *name; (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        bool wanted = g_file_test(entry, G_FILE_TEST_IS_DIR)
                          ? !g_file_test(entry, G_FILE_TEST_IS_SYMLINK)
                          : is_scenario_file(name);
        if (wanted && name[0] != '.' && !add_path(cases, entry, error))
            return false;
    }
    return true;
}

static bool add_path(GPtrArray *cases, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_folder(cases, path, error);
    struct test_case *test_case = case_from_file(path, error);
    if (test_case != NULL)
        g_ptr_array_add(cases, test_case);
    return test_case != NULL;
}

GPtrArray *cases_from_paths(const char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new_with_free_func((GDestroyNotify)case_free);
    for (; *paths != NULL; paths++) {
        guint before = cases->len;
        if (!add_path(cases, *paths, error))
            return NULL;
        if (cases->len == before) {
            error_set(error, ERROR_INPUT, "there is no .loop file in %s", *paths);
            return NULL;
        }
    }
    g_ptr_array_sort(cases, by_suite_and_name);
    for (guint i = 1; i < cases->len; i++) {
        const struct test_case *one = cases->pdata[i - 1], *other = cases->pdata[i];
        if (by_suite_and_name(&one, &other) == 0) {
            error_set(error, ERROR_INPUT, "%s and %s would both be the case %s/%s", one->file,
                      other->file, one->suite, one->name);
            return NULL;
        }
    }
    return g_steal_pointer(&cases);
}

/* loopcheck build: an adapter for one particular build of a library. */
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "adapters/harness/common/files.h"
#include "suites/cli/commands.h"

struct recipe {
    char **includes, **libraries;
    char *out, *version;
};

static bool is_cxx(const char *file)
{
    return g_str_has_suffix(file, ".cpp") || g_str_has_suffix(file, ".cc");
}

static bool is_source(const char *file)
{
    return g_str_has_suffix(file, ".c") || is_cxx(file);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A built-in adapter is all the sources in its folder. */
static void add_built_in_sources(GPtrArray *sources, const char *name)
{
    if (!g_strv_contains(built_in_loops, name))
        cli_unknown("adapter", name, built_in_loops);
    g_autofree char *relative = g_strconcat("../../share/loopcheck/adapters/", name, NULL);
    g_autofree char *path = private_path(relative);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *file; folder != NULL && (file = g_dir_read_name(folder)) != NULL;)
        if (is_source(file))
            g_ptr_array_add(sources, g_build_filename(path, file, NULL));
    if (sources->len == 0)
        cli_die(STATUS_CANNOT_RUN, "the sources of the %s adapter are missing from %s", name, path);
    g_ptr_array_sort(sources, by_text);
}

/* Returns at least one path, and then NULL. */
static char **find_sources(const char *name)
{
    GPtrArray *sources = g_ptr_array_new();
    if (!is_source(name))
        add_built_in_sources(sources, name);
    else if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(sources, g_canonicalize_filename(name, NULL));
    else
        cli_die(STATUS_USAGE, "there is no file %s", name);
    g_ptr_array_add(sources, NULL);
    return (char **)g_ptr_array_free(sources, FALSE);
}

static void check_recipe(const struct recipe *recipe)
{
    if (recipe->out == NULL || !g_str_has_suffix(recipe->out, ".so"))
        cli_die(STATUS_USAGE, "build needs --out FILE.so");
    g_autofree char *out = realpath(recipe->out, NULL);
    for (char **folder = recipe->includes; folder != NULL && *folder != NULL; folder++)
        if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
            cli_die(STATUS_USAGE, "--include %s is not a folder", *folder);
    for (char **file = recipe->libraries; file != NULL && *file != NULL; file++) {
        g_autofree char *real = realpath(*file, NULL);
        if (!g_file_test(*file, G_FILE_TEST_IS_REGULAR))
            cli_die(STATUS_USAGE, "--lib %s is not a file; name the .so or the .a itself", *file);
        if (g_strcmp0(real, out) == 0)
            cli_die(STATUS_USAGE, "--out %s would overwrite the library itself", recipe->out);
    }
    if (recipe->version != NULL && !g_regex_match_simple("\\A[\\w.+~-]+\\z", recipe->version, 0, 0))
        cli_die(STATUS_USAGE, "--library-version takes a version such as 2.2.1, not '%s'",
                recipe->version);
    GError *error = NULL;
    files_check_writable(recipe->out, &error);
    cli_check(error);
}

static void add_variable(GStrvBuilder *command, const char *variable, const char *fallback)
{
    const char *value = g_getenv(variable);
    if (value == NULL || value[strspn(value, " \t\n")] == '\0')
        value = fallback;
    g_auto(GStrv) words = NULL;
    GError *error = NULL;
    if (value != NULL && !g_shell_parse_argv(value, NULL, &words, &error))
        cli_die(STATUS_USAGE, "$%s: %s", variable, error->message);
    if (words != NULL)
        g_strv_builder_addv(command, (const char **)words);
}

static void add_libraries(GStrvBuilder *command, char **libraries)
{
    /* In a group, their order does not matter. RPATH, unlike RUNPATH, yields to no variable. */
    g_strv_builder_add(command, "-Wl,--disable-new-dtags,--start-group");
    for (; libraries != NULL && *libraries != NULL; libraries++) {
        g_autofree char *file = g_canonicalize_filename(*libraries, NULL);
        g_autofree char *folder = g_path_get_dirname(file);
        g_strv_builder_add_many(command, file, "-Xlinker", "-rpath", "-Xlinker", folder, NULL);
    }
    g_strv_builder_add(command, "-Wl,--end-group");
}

static char **command_for(const struct recipe *recipe, char **sources, const char *draft)
{
    const bool cxx = is_cxx(sources[0]);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_autofree char *headers = private_path("../../include");
    add_variable(command, cxx ? "CXX" : "CC", cxx ? "c++" : "cc");
    for (char **folder = recipe->includes; folder != NULL && *folder != NULL; folder++)
        g_strv_builder_add_many(command, "-I", *folder, NULL);
    g_strv_builder_add_many(command, "-I", headers, cxx ? "-std=gnu++17" : "-std=gnu11",
                            "-D_GNU_SOURCE", "-fPIC", "-fvisibility=hidden", "-pthread", "-shared",
                            NULL);
    if (recipe->version != NULL) {
        g_autofree char *define = g_strdup_printf("-DLIBRARY_VERSION=\"%s\"", recipe->version);
        g_strv_builder_add(command, define);
    }
    add_variable(command, "CPPFLAGS", NULL);
    add_variable(command, cxx ? "CXXFLAGS" : "CFLAGS", "-O2 -g");
    add_variable(command, "LDFLAGS", NULL);
    g_strv_builder_add_many(command, "-Wl,-z,now,--exclude-libs,ALL", "-o", draft, NULL);
    g_strv_builder_addv(command, (const char **)sources);
    add_libraries(command, recipe->libraries);
    add_variable(command, "LDLIBS", NULL);
    g_strv_builder_add_many(command, "-Wl,--as-needed", "-lm", "-ldl", "-lrt", NULL);
    return g_strv_builder_end(command);
}

static bool compile(char **command, GError **error)
{
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    g_autofree char *said = NULL;
    g_autoptr(GError) problem = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &said,
                      &status, &problem))
        return error_set(error, ERROR_SYSTEM, "%s; set CC to a C compiler, or CXX for C++",
                         problem->message);
    fputs(said, stderr);
    if (status == 0)
        return true;
    if (strstr(said, "-fPIC") != NULL)
        return error_set(
            error, ERROR_INPUT,
            "an adapter is a shared object, so a static library in it must be compiled "
            "with -fPIC; in CMake, -DCMAKE_POSITION_INDEPENDENT_CODE=ON does that");
    return error_set(error, strstr(said, g_strerror(ENOSPC)) ? ERROR_SYSTEM : ERROR_INPUT,
                     "the adapter did not build; see the compiler's messages above");
}

/* The loader looks for a library by its soname, and may find another file than the one linked. */
static bool check_library(const struct recipe *recipe, const struct target *target, GError **error)
{
    const char *loaded = target->description.library;
    bool right =
        *loaded == '\0' || recipe->libraries == NULL || is_same_file(loaded, target->setup.adapter);
    for (char **file = recipe->libraries; !right && *file != NULL; file++)
        right = is_same_file(loaded, *file);
    return right || error_set(error, ERROR_INPUT,
                              "the adapter would load %s, and not the --lib; that needs a link "
                              "beside it, named after its soname",
                              loaded);
}

static bool try_and_keep(const struct recipe *recipe, const char *draft, GError **error)
{
    struct target *target = target_open(draft, CHILD_PROGRAM, built_in_loops, error);
    if (target == NULL) {
        g_autoptr(GString) message = g_string_new((*error)->message);
        g_autofree char *out = g_canonicalize_filename(recipe->out, NULL);
        g_string_replace(message, draft, out, 0);
        g_free((*error)->message);
        (*error)->message = g_strdup_printf("%s%s", message->str,
                                            strstr(message->str, "undefined symbol") != NULL
                                                ? "; add the library that has it with --lib"
                                                : "");
        return false;
    }
    bool ok =
        check_library(recipe, target, error) &&
        (g_rename(draft, recipe->out) == 0 ||
         error_set(error, ERROR_SYSTEM, "cannot write %s: %s", recipe->out, g_strerror(errno)));
    if (ok)
        printf("Wrote %s, for %s %s\n", recipe->out, target->description.name,
               target->description.version);
    target_free(target);
    return ok;
}

enum status command_build(char **arguments)
{
    struct recipe recipe = {0};
    const GOptionEntry entries[] = {
        {"include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recipe.includes,
         "A folder with the library's headers; may be repeated", "DIR"},
        {"lib", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recipe.libraries,
         "The library, as a .so or a .a; may be repeated", "FILE"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &recipe.out, "The adapter to write", "FILE.so"},
        {"library-version", 0, 0, G_OPTION_ARG_STRING, &recipe.version,
         "For sd-event, tevent and liburing, if the library's file name does not tell it", "V"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) names = cli_parse(
        arguments, "build NAME|FILE.c|FILE.cpp --include DIR --lib FILE --out FILE.so",
        "Compiles a built-in adapter, or your own, against one build of its library, and checks\n"
        "that it loads. It honours CC, CXX, CPPFLAGS, CFLAGS, CXXFLAGS, LDFLAGS and LDLIBS.\n\n"
        "  loopcheck build libuv --include include --lib build/libuv.a --out mine.so\n"
        "  loopcheck build libevent --include include --include build/include \\\n"
        "      --lib build/lib/libevent_core.so --lib build/lib/libevent_pthreads.so --out "
        "mine.so\n"
        "  loopcheck test --loop ./mine.so",
        entries, 1, 1);
    g_auto(GStrv) sources = find_sources(names[0]);
    check_recipe(&recipe);

    g_autofree char *out = g_canonicalize_filename(recipe.out, NULL);
    g_autofree char *draft = g_strdup_printf("%s.%08x.part", out, g_random_int());
    g_auto(GStrv) command = command_for(&recipe, sources, draft);
    GError *error = NULL;
    if (!compile(command, &error) || !try_and_keep(&recipe, draft, &error))
        g_unlink(draft);
    cli_check(error);

    g_strfreev(recipe.includes);
    g_strfreev(recipe.libraries);
    g_free(recipe.out);
    g_free(recipe.version);
    return STATUS_OK;
}

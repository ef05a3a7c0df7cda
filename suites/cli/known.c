/* The options --known and --write-known. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/file.h>

#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "suites/cli/commands.h"
#include "suites/run/driver.h"

enum {
    KNOWN_LIMIT = 16 << 20, /* bytes */
    WARNINGS_SHOWN = 5,     /* entries of one file */
};

static void read_known(struct known *known, const char *file)
{
    GError *error = NULL;
    g_autofree char *text = files_read_text(file, KNOWN_LIMIT, &error);
    if (text != NULL)
        known_add(known, file, text, &error);
    cli_check(error);
}

/* What the entries of a user's file can refer to. */
struct names {
    GPtrArray *cases; /* struct test_case; not owned */
    GStrv loops, case_names;
};

static struct names names_of(const GPtrArray *built_in, const GPtrArray *cases,
                             const GPtrArray *targets)
{
    g_autoptr(GStrvBuilder) loops = g_strv_builder_new(), case_names = g_strv_builder_new();
    for (guint i = 0; i < targets->len; i++)
        g_strv_builder_add(loops, ((const struct target *)targets->pdata[i])->description.name);
    g_strv_builder_addv(loops, (const char **)built_in_loops);
    g_strv_builder_addv(loops, (const char **)driver_names());

    GPtrArray *all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)built_in, NULL, NULL);
    if (cases != NULL)
        g_ptr_array_extend(all, (GPtrArray *)cases, NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        const struct test_case *test_case = all->pdata[i];
        g_autofree char *name = g_strjoin("/", test_case->suite, test_case->name, NULL);
        g_strv_builder_add_many(case_names, name, test_case->name, NULL);
    }
    return (struct names){all, g_strv_builder_end(loops), g_strv_builder_end(case_names)};
}

static bool names_a_loop(const struct deviation *entry, const struct names *names)
{
    for (char **loop = names->loops; *loop != NULL; loop++)
        if (g_ascii_strcasecmp(*loop, entry->loop) == 0)
            return true;
    return false;
}

/* The fuzzer's cases are named after what it finds, so any name may turn up there. */
static bool matches_a_case(const struct deviation *entry, const struct names *names)
{
    for (guint i = 0; i < names->cases->len; i++) {
        const struct test_case *test_case = names->cases->pdata[i];
        if (case_matches(entry->name, test_case->suite, test_case->name))
            return true;
    }
    return g_str_has_prefix(entry->name, "fuzz/");
}

static void warn(const char *file, const char *what, const char *typed, GStrv valid)
{
    g_autofree char *shown = g_strescape(typed, NULL);
    g_autofree char *hint = text_suggest(typed, (const char *const *)valid);
    fprintf(stderr, "warning: %s: '%s' matches no %s, so its entry excuses nothing%s\n", file,
            shown, what, hint);
}

/* Returns whether the entry can excuse nothing, and then says why if `is_shown`. */
static bool check_unmatched(const char *file, const struct deviation *entry,
                            const struct names *names, bool is_shown)
{
    const bool has_rule = entry->rule == NULL || rule_find(entry->rule) != NULL;
    const bool has_loop = names_a_loop(entry, names), has_case = matches_a_case(entry, names);
    if (is_shown && !has_rule)
        fprintf(stderr, "warning: %s: there is no rule '%s'; see `loopcheck list rules`\n", file,
                entry->rule);
    if (is_shown && !has_loop)
        warn(file, "loop", entry->loop, names->loops);
    if (is_shown && !has_case)
        warn(file, "case", entry->name, names->case_names);
    return !has_rule || !has_loop || !has_case;
}

static void add_known_file(struct known *known, const char *file, const struct names *names)
{
    guint next = known->deviations->len, unmatched = 0;
    read_known(known, file);
    for (; next < known->deviations->len; next++)
        unmatched += check_unmatched(file, known->deviations->pdata[next], names,
                                     unmatched < WARNINGS_SHOWN);
    if (unmatched > WARNINGS_SHOWN)
        fprintf(stderr, "warning: %s: %u entries in all match nothing\n", file, unmatched);
}

void add_known_files(struct known *known, char **files, const GPtrArray *cases,
                     const GPtrArray *targets)
{
    if (files == NULL)
        return;
    g_autoptr(GPtrArray) built_in = cases_built_in();
    struct names names = names_of(built_in, cases, targets);
    for (; *files != NULL; files++)
        add_known_file(known, *files, &names);
    g_ptr_array_unref(names.cases);
    g_strfreev(names.loops);
    g_strfreev(names.case_names);
}

struct known *load_known(char **files, const GPtrArray *cases, const GPtrArray *targets)
{
    struct known *known = known_new();
    add_known_files(known, files, cases, targets);
    return known;
}

static bool is_stream(const char *file)
{
    return strcmp(file, "-") == 0 || g_str_has_prefix(file, "/dev/");
}

struct known *load_baseline(const char *file)
{
    struct known *baseline = known_empty();
    GStatBuf status;
    if (!is_stream(file) && g_stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size > 0)
        read_known(baseline, file);
    return baseline;
}

/* The file is replaced by a rename, so the lock is on its folder. */
void lock_baseline(const char *file)
{
    if (is_stream(file))
        return;
    g_autofree char *target = realpath(file, NULL);
    g_autofree char *folder = g_path_get_dirname(target != NULL ? target : file);
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        fprintf(stderr, "warning: cannot lock %s, so other runs must not write %s now: %s\n",
                folder, file, g_strerror(errno));
}

void extend_baseline(struct known *baseline, const struct target *target,
                     struct case_result *result)
{
    if (result->known)
        return;
    known_apply(baseline, &target->description, result);
    if (verdict_is_failure(result->verdict) && !result->known) {
        known_record(baseline, &target->description, result);
        known_apply(baseline, &target->description, result);
    }
}

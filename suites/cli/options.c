/* From what the user typed to loops, cases and files. */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spec/rules.h"
#include "suites/cli/commands.h"
#include "suites/run/driver.h"

enum {
    DEFAULT_SECONDS = 10,
    WRAPPED_SECONDS = 300,
    MAX_SECONDS = 24 * 3600,
    RUNS_PER_CORE = 4,
    DEFAULT_MAX_RUNS = 32,
    SPACE_PER_RUN = 600 << 20, /* addresses for a history, and for a thread's stack and heap */
};

static enum clock_choice clock_named(const char *name)
{
    if (name == NULL)
        return CHOOSE_NO_CLOCK;
    if (!g_strv_contains(clock_names, name))
        cli_unknown("clock", name, clock_names);
    return strcmp(name, "real") == 0 ? CHOOSE_REAL : CHOOSE_SIMULATED;
}

GPtrArray *open_loops(const struct loop_options *options)
{
    const char *profile = options->profile;
    if (profile != NULL && !g_strv_contains(profile_names, profile))
        cli_unknown("profile", profile, profile_names);
    const enum clock_choice clock = clock_named(options->clock);
    GError *error = NULL;
    if (options->wrap != NULL)
        targets_wrap(options->wrap, &error);
    cli_check(error);
    GPtrArray *targets =
        targets_open(options->loops != NULL ? (const char *const *)options->loops : default_loops,
                     loop_target_open, &error);
    cli_check(error);
    for (guint i = 0; profile != NULL && i < targets->len; i++)
        ((struct target *)targets->pdata[i])->description.profile =
            strcmp(profile, "node") == 0 ? LC_PROFILE_NODE : LC_PROFILE_CORE;
    for (guint i = 0; i < targets->len; i++)
        ((struct target *)targets->pdata[i])->clock = clock;
    for (guint i = 0; options->wrap != NULL && i < targets->len; i++)
        if (is_driver(targets->pdata[i]))
            cli_die(STATUS_USAGE, "--wrap is for adapters, and %s has none",
                    ((const struct target *)targets->pdata[i])->spec.name);
    return targets;
}

uint64_t time_limit_of(const struct loop_options *options)
{
    /* Somebody at a terminal may be stepping through it. */
    uint64_t usual = options->wrap == NULL  ? DEFAULT_SECONDS
                     : isatty(STDIN_FILENO) ? MAX_SECONDS
                                            : WRAPPED_SECONDS;
    return cli_number("--timeout", options->timeout, 1, MAX_SECONDS, usual) * LC_SECOND;
}

bool preempts_twice(const struct loop_options *options)
{
    return cli_number("--preemptions", options->preemptions, 1, PREEMPTION_LIMIT, 1) == 2;
}

unsigned threads_of(const struct loop_options *options)
{
    unsigned usual = MIN(RUNS_PER_CORE * g_get_num_processors(), DEFAULT_MAX_RUNS);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        usual = (unsigned)CLAMP(space.rlim_cur / SPACE_PER_RUN, 1, usual);
    return (unsigned)cli_number("--jobs", options->jobs, 1, PROCESS_MAX,
                                options->wrap != NULL ? 1 : usual);
}

void loop_options_clear(struct loop_options *options)
{
    g_strfreev(options->loops);
    g_free(options->profile);
    g_free(options->clock);
    g_free(options->timeout);
    g_free(options->jobs);
    g_free(options->wrap);
    g_free(options->preemptions);
}

const struct rule *require_rule(const char *id)
{
    const struct rule *rule = rule_find(id);
    if (rule != NULL)
        return rule;
    GStrvBuilder *ids = g_strv_builder_new();
    for (guint i = 0; i < rules_all()->len; i++)
        g_strv_builder_add(ids, ((const struct rule *)rules_all()->pdata[i])->id);
    cli_unknown("rule", id, (const char *const *)g_strv_builder_end(ids));
}

static void check_suites(const GPtrArray *cases, char **wanted)
{
    g_autoptr(GPtrArray) suites = g_ptr_array_new();
    for (guint i = 0; i < cases->len; i++) {
        char *suite = ((const struct test_case *)cases->pdata[i])->suite;
        if (!g_ptr_array_find_with_equal_func(suites, suite, g_str_equal, NULL))
            g_ptr_array_add(suites, suite);
    }
    g_ptr_array_add(suites, NULL);
    for (; wanted != NULL && *wanted != NULL; wanted++)
        if (!g_strv_contains((const char *const *)suites->pdata, *wanted))
            cli_unknown("suite", *wanted, (const char *const *)suites->pdata);
}

typedef bool match_fn(const struct test_case *test_case, const char *value);

static bool is_in_suite(const struct test_case *test_case, const char *suite)
{
    return strcmp(test_case->suite, suite) == 0;
}

static bool matches_glob(const struct test_case *test_case, const char *glob)
{
    return case_matches(glob, test_case->suite, test_case->name);
}

static bool names_rule(const struct test_case *test_case, const char *id)
{
    return case_names_rule(test_case, require_rule(id)->id);
}

/* Keeps or else removes the cases that match any of the values, each of which must match some. */
static void filter(GPtrArray *cases, const char *option, char **values, match_fn *matches,
                   bool keeps)
{
    if (values == NULL)
        return;
    bool *matched = g_new0(bool, cases->len);
    for (; *values != NULL; values++) {
        bool found = false;
        for (guint i = 0; i < cases->len; i++)
            if (matches(cases->pdata[i], *values))
                found = matched[i] = true;
        if (!found)
            cli_die(STATUS_USAGE, "%s '%s' matches no case; see `loopcheck list cases`", option,
                    *values);
    }
    for (guint i = cases->len; i-- > 0;)
        if (matched[i] != keeps)
            g_ptr_array_remove_index(cases, i);
    g_free(matched);
}

GPtrArray *select_cases(struct selection *selection, char **paths)
{
    struct shard shard = cli_shard(selection->shard);
    GError *error = NULL;
    selection->all =
        *paths != NULL ? cases_from_paths((const char *const *)paths, &error) : cases_built_in();
    cli_check(error);
    GPtrArray *cases = g_ptr_array_new();
    g_ptr_array_extend(cases, selection->all, NULL, NULL);
    check_suites(cases, selection->suites);
    filter(cases, "--exclude", selection->excluded, matches_glob, false);
    filter(cases, "--suite", selection->suites, is_in_suite, true);
    filter(cases, "--case", selection->globs, matches_glob, true);
    filter(cases, "--rule", selection->rules, names_rule, true);
    if (cases->len == 0)
        cli_die(STATUS_USAGE, "--exclude leaves no case");

    guint count = cases->len;
    for (guint i = count; i-- > 0;)
        if (!shard_has(shard, i))
            g_ptr_array_remove_index(cases, i);
    if (cases->len == 0)
        cli_die(STATUS_USAGE, "--shard %s matches no case, as there are only %u", selection->shard,
                count);
    return cases;
}

void selection_clear(struct selection *selection)
{
    g_strfreev(selection->suites);
    g_strfreev(selection->globs);
    g_strfreev(selection->rules);
    g_strfreev(selection->excluded);
    g_free(selection->shard);
    g_clear_pointer(&selection->all, g_ptr_array_unref);
}

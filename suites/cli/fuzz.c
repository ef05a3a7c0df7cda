#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>

#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "results/report/text.h"
#include "suites/cli/commands.h"
#include "suites/fuzz/campaign.h"
#include "suites/fuzz/generate.h"
#include "suites/run/driver.h"
#include "suites/run/survey.h"

enum {
    DEFAULT_PROGRAMS = 1000,
    MAX_PROGRAMS = 1000000000,
    /* A finding that depends on timing can take hundreds of runs, and a driver is slow to start. */
    SHRINK_SECONDS = 20,
    /* A program on the real clock takes a small part of this. */
    RUN_SECONDS = 2,
    MAX_SECONDS = 24 * 3600,
};

/* The heading goes last, so that the lines that a message names are the file's. */
static char *scenario_for(const struct campaign *campaign, const struct finding_group *group,
                          bool is_shrunk)
{
    const struct description *loop = &campaign->target->description;
    const char *rule = group->result->broken_rule;
    g_autofree char *name = g_strdup_printf("%s %s", loop->name, loop->version);
    return g_strdup_printf("%s\ntitle %s %u of seed %u, on %s\n%s%s\n", group->result->source,
                           is_shrunk ? "Shrunk from program" : "Program", group->first,
                           campaign->seed, g_strdelimit(name, "\r\n", ' '),
                           rule != NULL ? "rules " : "", rule != NULL ? rule : "");
}

/* Never a file that is there with other contents: it may be a finding that is still needed. */
static char *path_for(const char *folder, const struct case_result *result, const char *suffix,
                      const char *text)
{
    const char *rule = result->broken_rule;
    bool plain = rule == NULL || strcmp(rule, result->name) == 0;
    g_autofree char *stem =
        plain ? g_strdup(result->name) : g_strjoin("-", rule, result->name, NULL);
    for (unsigned copy = 1;; copy++) {
        g_autofree char *name = copy == 1 ? g_strconcat(stem, suffix, ".loop", NULL)
                                          : g_strdup_printf("%s%s-%u.loop", stem, suffix, copy);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *old = NULL;
        if (!g_file_get_contents(path, &old, NULL, NULL) || strcmp(old, text) == 0)
            return g_steal_pointer(&path);
    }
}

static void make_folder(const char *folder)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        cli_die(STATUS_CANNOT_RUN, "cannot make the folder %s: %s", folder, g_strerror(errno));
}

/* Writes the group's program into the folder, and returns the file's path. */
static char *save(const struct campaign *campaign, const struct finding_group *group,
                  bool is_shrunk)
{
    char *text = scenario_for(campaign, group, is_shrunk);
    char *path = path_for(campaign->folder, group->result, is_shrunk ? "" : "-unshrunk", text);
    make_folder(campaign->folder);
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, path, text);
    GError *error = NULL;
    files_write(files, &error);
    cli_check(error);
    return path;
}

/* The run may be interrupted long before this finding has been shrunk. */
static void save_at_once(const struct campaign *campaign, struct finding_group *group)
{
    group->saved_as = save(campaign, group, false);
    printf("Program %u shows a%s finding, which is kept in %s until it has been shrunk.\n",
           group->first, group->result->known ? " known" : " new", group->saved_as);
    fflush(stdout);
}

static void print_repeats(const struct finding_group *group)
{
    if (group->repeats < 0)
        return;
    printf("    It came again in %d of %d runs", group->repeats, REPEATS);
    if (group->real_repeats >= 0)
        printf(" on the simulated clock, and in %d of %d on the real one", group->real_repeats,
               REPEATS);
    else if (group->is_simulated)
        printf(" on the simulated clock. It would take too long to try on the real one");
    puts(".");
}

static void report_finding(const struct campaign *campaign, const struct results *results,
                           const struct finding_group *group)
{
    struct case_result *result = group->result;
    g_autofree char *path = save(campaign, group, true);
    g_remove(group->saved_as);
    g_autofree char *file = text_quote(path), *loop = text_quote(campaign->target->spec.loop);
    result->command = g_strdup_printf("loopcheck run %s --loop %s --profile %s --trace", file, loop,
                                      profile_names[campaign->target->description.profile]);
    g_autofree char *explanation = case_explanation(results, result);
    printf("%s, as the case fuzz/%s%s: %u of the programs, first number %u after %.1f s; %u "
           "statements\n",
           result->broken_rule != NULL ? result->broken_rule : "no rule", result->name,
           result->known       ? " (known)"
           : group->is_on_base ? " (also on the base)"
                               : "",
           group->count, group->first, group->seconds, group->statements);
    print_indented(stdout, result->source);
    print_indented(stdout, explanation);
    print_repeats(group);
    if (group->ran_out_of_time)
        printf("    Shrinking stopped after %" PRIu64 " s. A longer --shrink-time may give a "
               "smaller program.\n",
               campaign->shrink_time / LC_SECOND);
    putchar('\n');
}

static enum status report(const struct campaign *campaign, const struct results *results)
{
    enum status status = STATUS_OK;
    unsigned known = 0, on_base = 0;
    for (guint i = 0; i < campaign->groups->len; i++) {
        const struct finding_group *group = campaign->groups->pdata[i];
        report_finding(campaign, results, group);
        known += group->result->known;
        on_base += !group->result->known && group->is_on_base;
        if (!group->result->known && !group->is_on_base)
            status = MAX(status, group->result->verdict == VERDICT_ERROR ? STATUS_CANNOT_RUN
                                                                         : STATUS_FINDING);
    }
    const struct target *target = campaign->target;
    const char *backend = target->description.backend;
    printf("%s %s%s%s, profile %s, seed %u: %u programs in %.1f s (%.0f a second)",
           target->spec.label, target->description.version, *backend != '\0' ? " on " : "", backend,
           profile_names[target->description.profile], campaign->seed, campaign->judged,
           campaign->seconds, campaign->judged / campaign->seconds);
    printf(" %s clock", !campaign->limits.is_simulated      ? "on the real"
                        : target->clock == CHOOSE_SIMULATED ? "on the simulated"
                                                            : "mostly on the simulated");
    if (campaign->unsupported > 0)
        printf(", and %u unsupported", campaign->unsupported);
    if (campaign->stopped)
        printf(", stopped early");
    if (coverage_count(campaign->coverage) > 0)
        printf("; %u blocks reached", coverage_count(campaign->coverage));
    if (campaign->corpus != NULL)
        printf("; corpus: %u read, %u kept", corpus_read_count(campaign->corpus),
               corpus_kept_count(campaign->corpus));
    printf("; findings: %u new, %u known", campaign->groups->len - known - on_base, known);
    if (campaign->base != NULL)
        printf(", %u also on the base", on_base);
    putchar('\n');
    if (campaign->judged == 0)
        cli_die(STATUS_CANNOT_RUN, "%s could run none of the programs", target->spec.label);
    return status;
}

static void print_programs(const struct campaign *campaign)
{
    for (uint32_t number = 1; number <= campaign->programs; number++) {
        g_autofree char *source = generate_program(campaign->seed, number, &campaign->limits);
        struct program *program = program_parse("", source, NULL);
        g_autofree char *text = program_print_whole(program);
        printf("# program %u of seed %u\n%s\n", number, campaign->seed, text);
        program_free(program);
    }
}

enum status command_fuzz(char **arguments)
{
    struct loop_options loops = {0};
    g_auto(GStrv) known_files = NULL;
    g_autofree char *seed = NULL, *programs = NULL, *folder = NULL, *shrink_time = NULL;
    g_autofree char *time = NULL, *corpus = NULL, *tracefile = NULL, *base = NULL;
    gboolean is_unguided = FALSE, first = FALSE, only_print = FALSE;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        JOBS_OPTION(loops),
        KNOWN_OPTION(known_files),
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &base,
         "Do not fail for a finding that this loop has too", "L"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &seed, "Repeats its programs (default: a random one)",
         "N"},
        {"programs", 0, 0, G_OPTION_ARG_STRING, &programs,
         "How many (default 1000, or with --time any number)", "N"},
        {"time", 0, 0, G_OPTION_ARG_STRING, &time, "Start no program after this long", "SECONDS"},
        {"corpus", 0, 0, G_OPTION_ARG_FILENAME, &corpus,
         "Start from the programs there, and add those that reach something new", "DIR"},
        {"unguided", 0, 0, G_OPTION_ARG_NONE, &is_unguided,
         "With --time, do not build on earlier programs, so that a seed repeats them", NULL},
        COVERAGE_OPTION(tracefile),
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Where findings go (default: findings)",
         "DIR"},
        {"shrink-time", 0, 0, G_OPTION_ARG_STRING, &shrink_time,
         "Seconds for shrinking each finding (default 20)", "S"},
        {"first", 0, 0, G_OPTION_ARG_NONE, &first, "Stop at the first new finding", NULL},
        {"print", 0, 0, G_OPTION_ARG_NONE, &only_print,
         "Print the programs instead of running them", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_strfreev(
        cli_parse(arguments, "fuzz --loop L",
                  "Judges generated programs. Each way in which a rule was broken is shrunk to a\n"
                  "smallest program, and written as a .loop file.\n\n"
                  "  loopcheck fuzz --loop ./mine.so --time 60 --corpus corpus\n"
                  "  loopcheck fuzz --loop libuv --seed 7 --programs 10000 --out findings",
                  entries, 0, 0));
    if (loops.loops == NULL)
        cli_die(STATUS_USAGE, "fuzz needs a loop: --loop L");

    if (corpus != NULL && (is_unguided || only_print))
        cli_die(STATUS_USAGE, "--corpus does not go with --unguided or --print");
    if (time != NULL && only_print)
        cli_die(STATUS_USAGE, "--print takes --programs, and not --time");
    GError *error = NULL;
    files_check_writable(tracefile, &error);
    cli_check(error);

    g_autoptr(GPtrArray) targets = open_loops(&loops);
    struct loop_options base_options = loops;
    base_options.loops = (char *[]){base, NULL};
    g_autoptr(GPtrArray) bases = base != NULL ? open_loops(&base_options) : NULL;
    struct known *known = load_known(known_files, NULL, targets);
    const struct campaign settings = {
        .base = bases != NULL ? bases->pdata[0] : NULL,
        .known = known,
        .time_limit = time_limit_of(&loops),
        .seed = (uint32_t)cli_number("--seed", seed, 0, UINT32_MAX, g_random_int() % 1000000),
        .programs = (uint32_t)cli_number("--programs", programs, 1, MAX_PROGRAMS,
                                         time != NULL ? MAX_PROGRAMS : DEFAULT_PROGRAMS),
        .duration = cli_number("--time", time, 1, MAX_SECONDS, 0) * LC_SECOND,
        .coverage = coverage_new(),
        .threads = threads_of(&loops),
        .stops_at_first = first,
        .folder = folder != NULL ? folder : "findings",
        .on_finding = save_at_once,
    };
    if (folder != NULL && !only_print)
        make_folder(folder);
    struct results *results = start_results(targets);
    enum status status = STATUS_OK;
    for (guint i = 0; i < targets->len; i++) {
        struct campaign campaign = settings;
        campaign_set_target(&campaign, targets->pdata[i]);
        campaign.shrink_time =
            cli_number("--shrink-time", shrink_time, 0, MAX_SECONDS, SHRINK_SECONDS) * LC_SECOND;
        if (loops.timeout == NULL && !is_driver(campaign.target))
            campaign.time_limit = RUN_SECONDS * LC_SECOND;
        if (campaign.limits.is_simulated && survey_simulation(campaign.target) != NULL)
            cli_die(STATUS_CANNOT_RUN, "%s cannot run on the simulated clock: %s",
                    campaign.target->spec.label, survey_simulation(campaign.target));
        if (only_print) {
            print_programs(&campaign);
            continue;
        }
        printf("Fuzzing %s with seed %u.\n", campaign.target->spec.label, campaign.seed);
        fflush(stdout);
        if (corpus != NULL || (time != NULL && !is_unguided))
            campaign.corpus = corpus_open(corpus, &error);
        cli_check(error);
        campaign_run(&campaign);
        enum status outcome = report(&campaign, results);
        status = MAX(status, outcome);
        cli_check(campaign.error);
        g_clear_pointer(&campaign.corpus, corpus_free);
        campaign_clear(&campaign);
    }
    coverage_write(settings.coverage, tracefile, stdout, &error);
    cli_check(error);
    coverage_free(settings.coverage);
    results_free(results);
    known_free(known);
    loop_options_clear(&loops);
    return status;
}

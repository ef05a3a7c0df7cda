/* loopcheck repro: a folder that shows one finding without loopcheck. */
#include "suites/repro/repro.h"

#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "suites/cli/commands.h"

#define DRAFT_NAME "report.md"

enum {
    FAILING_CALLS_TRIED = 10
};

/* Nothing that the user has in a folder may be overwritten. */
static void require_empty(const char *folder)
{
    if (folder == NULL || *folder == '\0')
        cli_die(STATUS_USAGE, "say where the reproduction goes, with --out DIR");
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (entries != NULL ? g_dir_read_name(entries) != NULL
                        : g_file_test(folder, G_FILE_TEST_EXISTS))
        cli_die(STATUS_USAGE, "%s exists, and is not an empty folder", folder);
}

/* Takes over the list. */
static void write_files_below(const char *folder, GPtrArray *files)
{
    GError *error = NULL;
    files_write_below(folder, files, &error);
    cli_check(error);
    g_ptr_array_unref(files);
}

static void print_finding(const struct reproduction *what)
{
    struct results *results = results_new();
    results_add_rules(results);
    print_case(stdout, results, what->result);
    results_free(results);
}

static noreturn void refuse(const struct reproduction *what, const char *trace, const char *why)
{
    print_finding(what);
    print_indented(stdout, trace != NULL ? trace : "");
    cli_die(STATUS_CANNOT_RUN, "this case cannot be exported, because %s; its trace is above", why);
}

/* `sources` is NULL for a program on the library's own API. */
static bool write_program(const struct reproduction *what, char **sources, const char *folder,
                          GError **error)
{
    char *program = reproduction_to_c(
        what, sources != NULL ? CONTRACT_DIALECT : what->target->description.name, error);
    if (program == NULL)
        return false;
    GPtrArray *files = files_new();
    files_add(files, "repro.c", program);
    files_add(files, "Makefile", reproduction_makefile(what, (const char *const *)sources));
    GError *problem = NULL;
    if (sources != NULL)
        add_adapter_files(files, (const char *const *)sources, &problem);
    cli_check(problem);
    write_files_below(folder, files);
    return true;
}

/* The harness counts all calls that can fail, and a program those of one function, so the number of
 * the failing call has to be found again. Returns false if no program can be written. */
static bool write_and_try(struct reproduction *what, char **sources, const char *folder,
                          struct attempt *attempt, GError **error)
{
    const unsigned last = what->run.injection != NULL ? FAILING_CALLS_TRIED : 1;
    for (what->failing_call = 1; what->failing_call <= last; what->failing_call++) {
        if (!write_program(what, sources, folder, error))
            return false;
        g_free(attempt->output);
        *attempt = try_reproduction(what, folder);
        if (attempt->outcome != FAULT_NOT_SHOWN)
            break;
    }
    return true;
}

/* Returns whether that program is the result. */
static bool try_direct_form(struct reproduction *what, const char *folder, struct attempt *attempt)
{
    const char *library = what->target->description.name;
    g_autoptr(GError) error = NULL;
    if (!has_dialect(library))
        return false;
    if (!write_and_try(what, NULL, folder, attempt, &error))
        printf("It is not written on the API of %s alone, because %s.\n", library, error->message);
    else if (attempt->outcome == FAULT_NOT_SHOWN)
        printf("A program on the library's API alone did not show the fault.\n");
    return error == NULL && attempt->outcome != FAULT_NOT_SHOWN;
}

static void try_adapter_form(struct reproduction *what, char **given, const char *folder,
                             struct attempt *attempt)
{
    g_auto(GStrv) sources = given != NULL ? g_strdupv(given) : find_adapter_sources(what->target);
    if (sources == NULL)
        cli_die(STATUS_USAGE, "name the source of %s with --source ADAPTER.c",
                what->target->spec.loop);
    GError *error = NULL;
    if (!write_and_try(what, sources, folder, attempt, &error))
        refuse(what, what->run.trace, error->message);
}

static enum status report_attempt(const struct reproduction *what, const struct attempt *attempt,
                                  const char *folder)
{
    g_autofree char *quoted = text_quote(folder);
    printf("Wrote repro.c, a Makefile and a draft of the bug report, " DRAFT_NAME ", into %s.\n",
           quoted);
    if (attempt->outcome == FAULT_SHOWN)
        printf("The program shows the fault:\n\n    make -C %s && %s/repro\n", quoted, quoted);
    else if (attempt->outcome == NOT_BUILT)
        printf("The program did not build. Set CPPFLAGS and LDLIBS to what the loop needs.\n\n");
    else
        printf("The program does not show the fault. Does LDLIBS in its Makefile name the build "
               "of the library that has it?\n\n");
    print_indented(stdout, attempt->output);
    if (attempt->outcome == FAULT_SHOWN)
        return STATUS_OK;
    printf("\nThe trace of the run in loopcheck:\n");
    print_indented(stdout, what->run.trace != NULL ? what->run.trace : "");
    return STATUS_CANNOT_RUN;
}

static enum status write_reproduction(struct reproduction *what, char **sources, const char *folder)
{
    struct attempt attempt = {0};
    const bool is_direct = sources == NULL && try_direct_form(what, folder, &attempt);
    if (!is_direct)
        try_adapter_form(what, sources, folder, &attempt);
    GPtrArray *files = files_new();
    files_add(files, DRAFT_NAME, draft_report(what, &attempt, is_direct));
    write_files_below(folder, files);
    const enum status status = report_attempt(what, &attempt, folder);
    g_free(attempt.output);
    return status;
}

static void require_finding(const struct case_result *result)
{
    if (result->verdict == VERDICT_DIFFERS || verdict_is_failure(result->verdict))
        return;
    cli_die(result->verdict == VERDICT_ERROR ? STATUS_CANNOT_RUN : STATUS_USAGE,
            "there is no fault to reproduce, as the verdict of %s/%s on %s is %s%s%s",
            result->suite, result->name, result->loop, verdict_names[result->verdict],
            result->message != NULL ? ": " : "", result->message != NULL ? result->message : "");
}

static enum status run_and_export(const struct test_case *test_case, const struct target *target,
                                  uint64_t time_limit, char **sources, const char *folder)
{
    const struct run_options options = {time_limit, .wants_trace = true, .wants_steps = true};
    g_autofree char *trace = NULL;
    struct case_result *result =
        batch_repeat(test_case, target, &options, MAX(test_case->program->times, 1), &trace);
    require_finding(result);
    struct known *known = known_new();
    known_apply(known, &target->description, result);
    known_free(known);

    struct reproduction what = {target, result, .time_limit = time_limit};
    if (is_driver(target))
        refuse(&what, trace,
               "the loop has a driver, and no C API (for JavaScript, `loopcheck js` writes the "
               "program)");
    if (test_case->probe != NULL)
        refuse(&what, trace, "it is a probe, which is C on the harness and not a scenario");
    if (!reproduction_shrink(&what, test_case))
        refuse(&what, trace, "its fault did not come again");
    const enum status status = write_reproduction(&what, sources, folder);
    reproduction_clear(&what);
    schema_free(&case_schema, result);
    return status;
}

enum status command_repro(char **arguments)
{
    struct loop_options loops = {0};
    g_auto(GStrv) sources = NULL;
    g_autofree char *folder = NULL;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        {"source", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sources,
         "The source of your adapter; may be repeated", "ADAPTER.c"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &folder, "A new or empty folder to write", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) names = cli_parse(
        arguments, "repro CASE|FILE --loop L --out DIR",
        "Shrinks a scenario that fails or differs, and writes a C program that shows its fault\n"
        "without loopcheck, with a Makefile and a draft of the bug report. `make -C DIR` builds\n"
        "DIR/repro, which exits with 1 if the fault shows and 0 if not; set CPPFLAGS and LDLIBS "
        "for\n"
        "another build of the library. On libuv, libev and libevent the program uses the "
        "library's\n"
        "own API. On any other loop it calls the adapter, whose source is copied. The exit status\n"
        "is 3 if the case cannot be exported, or if the program does not show the fault.\n\n"
        "  loopcheck repro starvation/zero-delay-timers-yield-to-io --loop libuv --out bug\n"
        "  loopcheck repro found.loop --loop ./mine.so --source mine.c --out bug",
        entries, 1, 1);
    if (loops.loops == NULL || g_strv_length(loops.loops) != 1)
        cli_die(STATUS_USAGE, "repro takes one loop: --loop L");
    require_empty(folder);

    GError *error = NULL;
    struct test_case *test_case = case_open(names[0], &error);
    cli_check(error);
    g_autoptr(GPtrArray) targets = open_loops(&loops);
    const enum status status =
        run_and_export(test_case, targets->pdata[0], time_limit_of(&loops), sources, folder);
    case_free(test_case);
    loop_options_clear(&loops);
    return status;
}

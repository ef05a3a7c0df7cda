/* From results to files, text and an exit status. */
#include "adapters/harness/common/files.h"
#include "results/report/export.h"
#include "results/report/text.h"
#include "spec/rules.h"
#include "suites/cli/commands.h"

struct results *start_results(const GPtrArray *targets)
{
    struct results *results = results_new();
    results_add_rules(results);
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        results_add_loop(results, target->spec.label, &target->description, true);
    }
    return results;
}

FILE *prepare_outputs(const struct outputs *outputs)
{
    const char *const paths[] = {outputs->json, outputs->junit, outputs->tap, outputs->known,
                                 outputs->coverage};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        GError *error = NULL;
        files_check_writable(paths[i], &error);
        cli_check(error);
    }
    return cli_text_stream(paths, G_N_ELEMENTS(paths));
}

void write_outputs(const struct outputs *outputs, const struct results *results,
                   const struct known *known)
{
    g_autoptr(GPtrArray) files = files_new();
    if (outputs->json != NULL)
        files_add(files, outputs->json, results_to_json(results));
    if (outputs->junit != NULL)
        files_add(files, outputs->junit, export_junit(results));
    if (outputs->tap != NULL)
        files_add(files, outputs->tap, export_tap(results));
    if (outputs->known != NULL)
        files_add(files, outputs->known, known_to_json(known));
    GError *error = NULL;
    files_write(files, &error);
    cli_check(error);
}

void outputs_clear(struct outputs *outputs)
{
    g_free(outputs->json);
    g_free(outputs->junit);
    g_free(outputs->tap);
    g_free(outputs->known);
    g_free(outputs->coverage);
}

void print_indented(FILE *out, const char *text)
{
    for (bool at_start = true; *text != '\0'; at_start = *text++ == '\n') {
        if (at_start)
            fputs("    ", out);
        fputc(g_ascii_iscntrl(*text) && *text != '\n' && *text != '\t' ? '?' : *text, out);
        if (text[1] == '\0' && *text != '\n')
            fputc('\n', out);
    }
}

char *painted_verdict(FILE *out, const struct case_result *result)
{
    g_autofree char *verdict = verdict_phrase(result);
    return cli_paint(out,
                     case_is_unexpected(result)        ? COLOUR_RED
                     : result->verdict == VERDICT_PASS ? COLOUR_GREEN
                                                       : COLOUR_YELLOW,
                     verdict);
}

void print_case(FILE *out, const struct results *results, const struct case_result *result)
{
    g_autofree char *verdict = painted_verdict(out, result);
    g_autofree char *explanation = case_explanation(results, result);
    fprintf(out, "%s/%s on %s: %s\n", result->suite, result->name, result->loop, verdict);
    print_indented(out, result->title != NULL ? result->title : "");
    print_indented(out, explanation);
    fputc('\n', out);
}

enum status status_of(const struct results *results)
{
    enum status status = STATUS_OK;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (result->verdict == VERDICT_ERROR)
            return STATUS_CANNOT_RUN;
        if (case_is_unexpected(result))
            status = STATUS_FINDING;
    }
    return status;
}

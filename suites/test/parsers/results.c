/* What parses can be summed up and exported, and is written as a file that parses too. */
#include "results/report/export.h"
#include "results/report/report.h"
#include "results/report/text.h"
#include "suites/test/parsers/target.h"

static void try_text(const char *text)
{
    g_autoptr(GError) error = NULL;
    struct results *results = results_from_json("input", text, &error);
    if (results == NULL) {
        check_refusal(error);
        return;
    }
    g_free(summary_of(results));
    g_free(report_speed(results));
    g_free(export_junit(results));
    g_free(export_tap(results));
    g_free(export_csv(results));
    g_free(export_google_benchmark(results));
    g_free(export_github_action_benchmark(results));
    g_free(export_bencher_v1(results));

    g_autofree char *written = results_to_json(results);
    struct results *again = results_from_json("written", written, &error);
    g_assert_no_error(error);
    results_free(again);
    results_free(results);
}

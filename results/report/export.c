#include "results/report/export.h"

#include <math.h>
#include <string.h>

#include "results/report/document/markup.h"
#include "results/report/text.h"

static const char *junit_element(const struct case_result *result)
{
    if (!case_is_unexpected(result))
        return result->verdict == VERDICT_PASS ? NULL : "skipped";
    return result->verdict == VERDICT_ERROR ? "error" : "failure";
}

static void add_testcase(GString *xml, const struct results *results,
                         const struct case_result *result)
{
    g_autofree char *seconds =
        g_strdup_printf("%.3f", isnan(result->seconds) ? 0 : result->seconds);
    markup_printf(xml, "  <testcase classname=\"%s.%s\" name=\"%s\" time=\"%s\"", result->loop,
                  result->suite, result->name, seconds);
    const char *element = junit_element(result);
    if (element == NULL) {
        g_string_append(xml, "/>\n");
        return;
    }
    g_autofree char *verdict = verdict_and_kind(results, result);
    g_autofree char *explanation = case_explanation(results, result);
    markup_printf(xml, ">\n   <%s message=\"%s: %s\">%s</%s>\n  </testcase>\n", element, verdict,
                  result->message != NULL ? result->message : "", explanation, element);
}

static double total_seconds(const struct results *results, const char *loop)
{
    double seconds = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (strcmp(result->loop, loop) == 0 && !isnan(result->seconds))
            seconds += result->seconds;
    }
    return seconds;
}

static void add_testsuite(GString *xml, const struct results *results, const char *loop)
{
    struct tally tally = tally_of(results, loop);
    unsigned errors = tally.verdicts[VERDICT_ERROR];
    markup_printf(
        xml,
        " <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" "
        "time=\"%.3f\">\n",
        loop, tally.cases, tally.unexpected - errors, errors,
        tally.cases - tally.unexpected - tally.verdicts[VERDICT_PASS],
        total_seconds(results, loop));
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (strcmp(result->loop, loop) == 0)
            add_testcase(xml, results, result);
    }
    g_string_append(xml, " </testsuite>\n");
}

char *export_junit(const struct results *results)
{
    GString *xml = g_string_new(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"loopcheck\">\n");
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        add_testsuite(xml, results, loop->loop);
    }
    return g_string_free(g_string_append(xml, "</testsuites>\n"), FALSE);
}

static void add_tap_line(GString *tap, guint number, const struct case_result *result,
                         enum failure_kind kind)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "%s %s/%s", result->loop, result->suite, result->name);
    g_strdelimit(name->str, "\r\n", ' ');
    g_string_replace(name, "\\", "\\\\", 0);
    g_string_replace(name, "#", "\\#", 0);

    bool ok = !case_is_unexpected(result) && !result->known;
    g_string_append_printf(tap, "%s %u - %s", ok ? "ok" : "not ok", number, name->str);
    if (kind == FAILURE_BY_DESIGN)
        g_string_append(tap, " # TODO by design");
    else if (result->known && kind != FAILURE_NONE)
        g_string_append_printf(tap, " # TODO known deviation: %s", failure_kind_names[kind]);
    else if (ok && result->verdict != VERDICT_PASS)
        g_string_append_printf(tap, " # SKIP %s", verdict_names[result->verdict]);
    g_string_append_c(tap, '\n');
}

char *export_tap(const struct results *results)
{
    GString *tap = g_string_new(NULL);
    g_string_printf(tap, "TAP version 13\n1..%u\n", results->cases->len);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        add_tap_line(tap, i + 1, result, failure_kind_of(results, result));
        if (!case_is_unexpected(result))
            continue;
        g_autofree char *explanation = g_strchomp(case_explanation(results, result));
        g_auto(GStrv) lines = g_strsplit_set(explanation, "\r\n", 0);
        for (char **line = lines; *line != NULL; line++)
            g_string_append_printf(tap, "# %s\n", *line);
    }
    return g_string_free(tap, FALSE);
}

#include "results/report/export.h"

#include <math.h>
#include <string.h>

#include "results/report/text.h"
#include "results/report/markup.h"

static const char *junit_element(const struct case_result *row)
{
    if (!case_is_unexpected(row))
        return row->verdict == VERDICT_PASS ? NULL : "skipped";
    return row->verdict == VERDICT_ERROR ? "error" : "failure";
}

static void add_testcase(GString *xml, const struct results *results, const struct case_result *row)
{
    g_autofree char *seconds = g_strdup_printf("%.3f", isnan(row->seconds) ? 0 : row->seconds);
    markup_printf(xml, "  <testcase classname=\"%s.%s\" name=\"%s\" time=\"%s\"", row->loop,
                  row->suite, row->name, seconds);
    const char *element = junit_element(row);
    if (element == NULL) {
        g_string_append(xml, "/>\n");
        return;
    }
    g_autofree char *verdict = verdict_phrase(row);
    g_autofree char *explanation = case_explanation(results, row);
    markup_printf(xml, ">\n   <%s message=\"%s: %s\">%s</%s>\n  </testcase>\n", element, verdict,
                  row->message != NULL ? row->message : "", explanation, element);
}

static void add_testsuite(GString *xml, const struct results *results, const char *loop)
{
    struct tally tally = tally_of(results, loop);
    unsigned errors = tally.verdicts[VERDICT_ERROR];
    markup_printf(
        xml, " <testsuite name=\"%s\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\">\n",
        loop, tally.cases, tally.unexpected - errors, errors,
        tally.cases - tally.unexpected - tally.verdicts[VERDICT_PASS]);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (strcmp(row->loop, loop) == 0)
            add_testcase(xml, results, row);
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

static void add_tap_line(GString *tap, guint number, const struct case_result *row)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "%s %s/%s", row->loop, row->suite, row->name);
    g_strdelimit(name->str, "\r\n", ' ');
    g_string_replace(name, "\\", "\\\\", 0);
    g_string_replace(name, "#", "\\#", 0);

    bool ok = !case_is_unexpected(row) && !row->known;
    g_string_append_printf(tap, "%s %u - %s", ok ? "ok" : "not ok", number, name->str);
    if (row->known)
        g_string_append(tap, " # TODO known deviation");
    else if (ok && row->verdict != VERDICT_PASS)
        g_string_append_printf(tap, " # SKIP %s", verdict_names[row->verdict]);
    g_string_append_c(tap, '\n');
}

char *export_tap(const struct results *results)
{
    GString *tap = g_string_new(NULL);
    g_string_printf(tap, "TAP version 13\n1..%u\n", results->cases->len);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        add_tap_line(tap, i + 1, row);
        if (!case_is_unexpected(row))
            continue;
        g_autofree char *explanation = g_strchomp(case_explanation(results, row));
        g_auto(GStrv) lines = g_strsplit_set(explanation, "\r\n", 0);
        for (char **line = lines; *line != NULL; line++)
            g_string_append_printf(tap, "# %s\n", *line);
    }
    return g_string_free(tap, FALSE);
}

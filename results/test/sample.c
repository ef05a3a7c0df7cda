#include "results/test/sample.h"

#include "adapters/harness/common/files.h"

const char *replaced(const char *text, const char *from, const char *to)
{
    GString *changed = g_string_new(text);
    cr_assert(g_string_replace(changed, from, to, 0) > 0, "there is no %s", from);
    return keep(g_string_free(changed, FALSE));
}

const char *sample_text(const char *from, const char *to)
{
    const char *text = files_built_in("results/test/sample.json");
    return from != NULL ? replaced(text, from, to) : text;
}

const char *full_text(const char *text)
{
    return replaced(files_built_in("results/test/full.json"), "TEXT", text);
}

struct results *sample(const char *from, const char *to)
{
    GError *error = NULL;
    struct results *results = results_from_json("sample.json", sample_text(from, to), &error);
    cr_assert_not_null(results, "%s", error->message);
    keep((char *)results);
    return results;
}

const char *report_of(const char *results)
{
    put_file("in.json", results);
    const struct ran ran = run("rm -rf out; loopbench report in.json --out out");
    assert_status(ran, 0);
    return get_file("out/report.html");
}

const char *text_of(const char *html)
{
    static const char *const rules[][2] = {
        {"<style>.*?</style>| <a [^>]*class=\"self\">#</a>|<svg.*?</svg>| ?<small></small>", ""},
        {"</t[dh]>", "|"},
        {"</dt>", ": "},
        {"<[^>]*>", ""},
        {"&apos;", "'"},
        {"&quot;", "\""},
        {"&lt;", "<"},
        {"&gt;", ">"},
        {"&amp;", "&"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(rules[i][0], G_REGEX_DOTALL, 0, NULL);
        html = keep(g_regex_replace_literal(pattern, html, -1, 0, rules[i][1], 0, NULL));
    }
    return html;
}

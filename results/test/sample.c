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

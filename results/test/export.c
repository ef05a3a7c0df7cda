#include "results/report/export.h"

#include <jansson.h>

#include "results/report/export-ratios.h"
#include "results/test/sample.h"

/* Without white space, so that one line shows the shape. */
static const char *compact(char *text)
{
    json_t *json = json_loads(keep(text), 0, NULL);
    cr_assert_not_null(json, "%s", text);
    char *line = g_strdelimit(json_dumps(json, JSON_COMPACT), "\"", '\'');
    json_decref(json);
    return keep(line);
}

TEST(export, csv_has_a_row_for_each_measurement)
{
    cr_assert_str_eq(keep(export_csv(sample("\"two\"", "\"=a,\\\"b\""))),
                     "loop,workload,size,parameters,metric,unit,support,median,low,high,samples\n"
                     "one,pool,1000,threads=4,cpu,ns/op,native,900,890,910,6\n"
                     "one,pool,1000,threads=4,wall,ns/op,native,100,90,110,6\n"
                     "\"'=a,\"\"b\",pool,1000,threads=4,wall,ns/op,native,200,180,220,6\n"
                     "floor,pool,1000,threads=4,wall,ns/op,native,50,,,1\n");
}

TEST(export, csv_starts_no_formula_after_white_space)
{
    assert_contains(keep(export_csv(sample("\"two\"", "\"\\t=1+1\""))), "\n'\t=1+1,pool");
    assert_contains(keep(export_csv(sample("\"two\"", "\" =1+1\""))), "\n' =1+1,pool");
}

TEST(export, ratios_are_to_the_best_other_library_or_to_a_named_loop)
{
    cr_assert_str_eq(keep(export_ratios(sample(NULL, NULL), NULL)),
                     "loop,base,workload,size,parameters,metric,ratio,low,high,outcome\n"
                     "one,two,pool,1000,threads=4,wall,0.5,0.5,0.5,lower\n"
                     "two,one,pool,1000,threads=4,wall,2,2,2,higher\n"
                     "floor,one,pool,1000,threads=4,wall,0.555555555556,,,too-noisy\n");
    assert_contains(keep(export_ratios(sample(NULL, NULL), "floor")),
                    "\ntwo,floor,pool,1000,threads=4,wall,3.6,");
}

TEST(export, google_benchmark_has_a_row_for_each_repetition)
{
    const char *json = compact(export_google_benchmark(sample(NULL, NULL)));
    assert_contains(json, "'benchmarks':[{'name':'pool/1000/threads:4/one',");
    assert_contains(json, "'repetition_index':5,'iterations':1,'real_time':110.0,'cpu_time':910.0,"
                          "'time_unit':'ns'}]");
}

TEST(export, the_trackers_get_the_ranking_metric)
{
    const char *github = compact(export_github_action_benchmark(sample(NULL, NULL)));
    assert_lacks(github, "floor");
    assert_contains(github, "/one','unit':'ns/op','value':100.0,'range':'90 to 110'");
    assert_lacks(github, "900");
    cr_assert_str_eq(compact(export_bencher_v0(sample(NULL, NULL))),
                     "{'pool/1000/threads:4/"
                     "one':{'wall':{'value':100.0,'lower_value':90.0,'upper_value':110.0}},"
                     "'pool/1000/threads:4/"
                     "two':{'wall':{'value':200.0,'lower_value':180.0,'upper_value':220.0}}}");
    assert_contains(compact(export_bencher_v1(sample(NULL, NULL))),
                    "{'pool/1000/threads:4/one':[{'measures':{'wall':{'value':100.0,"
                    "'lower_value':90.0,'upper_value':110.0}}}],");
}

TEST(export, junit_and_tap_fail_only_what_fails_the_run)
{
    const char *junit = keep(export_junit(sample(NULL, NULL)));
    assert_contains(junit, "name=\"one\" tests=\"2\" failures=\"0\" errors=\"0\" skipped=\"1\"");
    assert_contains(junit, "name=\"two\" tests=\"2\" failures=\"1\" errors=\"0\" skipped=\"1\"");
    assert_contains(keep(export_junit(sample("\"suite\"", "\"seconds\": 0.25, \"suite\""))),
                    "skipped=\"1\" time=\"0.500\">");
    assert_contains(junit, "<failure message=\"fail, broken promise: it ran twice\">");
    const char *tap = keep(export_tap(sample(NULL, NULL)));
    assert_contains(tap, "1..4\nok 1 - one ordering/a\nnot ok 2 - two ordering/a\n# what:");
    assert_contains(tap, "ok 3 - one pool/b # SKIP differs\nnot ok 4 - two pool/b # TODO");
}

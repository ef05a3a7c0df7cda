#include <math.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "results/test/sample.h"

static const char *json_of(const struct results *results)
{
    return keep(results_to_json(results));
}

TEST(format, a_file_survives_being_written_and_read)
{
    const char *text = json_of(sample(NULL, NULL));
    struct results *again = results_from_json("again", text, NULL);
    cr_assert_str_eq(json_of(again), text);

    const struct case_result *first = again->cases->pdata[0];
    cr_assert_str_eq(((const struct outcome *)first->outcomes->pdata[0])->order, "1 2");
    const struct measurement *wall = again->measurements->pdata[1];
    cr_assert_str_eq(keep(measurement_setting(wall)), "pool, size 1000, threads=4");
    cr_assert(wall->samples->len == 6 && wall->low == 90 && wall->curve->len == 2);
    cr_assert(isnan(((const struct measurement *)again->measurements->pdata[3])->low));
    cr_assert_str_eq(results_loop(again, "one")->backend, "epoll");
    results_free(again);
}

static bool reads_as_hardening(const char *keys)
{
    const struct rule *rule = sample("\"id\": \"once\"", keys)->rules->pdata[0];
    return rule->hardening;
}

TEST(format, a_rule_has_the_kind_that_the_file_gives_or_else_the_built_in_one)
{
    cr_assert(reads_as_hardening("\"id\": \"once\", \"hardening\": true"));
    cr_assert_not(reads_as_hardening("\"id\": \"exit-is-prompt\", \"hardening\": false"));
    cr_assert(reads_as_hardening("\"id\": \"exit-is-prompt\""));
    cr_assert_not(reads_as_hardening("\"id\": \"runs-once\""));
    cr_assert_not(reads_as_hardening("\"id\": \"once\""));

    const struct ran ran =
        run("loopcheck test --loop libev --case empty-script-ends --json - | jq -c "
            "'.rules | map({(.id): .hardening}) | add | [.[\"runs-once\", \"exit-is-prompt\"]]'");
    cr_assert_str_eq(ran.out, "[false,true]\n");
}

TEST(format, other_spellings_mean_the_same)
{
    static const char *const table[][2] = {
        {"\n", "\r\n"},
        {"\"median\"", "\"Median\""},
        {"\"pass\"", "\"PASS\""},
        {"\"size\": 1000", "\"size\": 1e+03"},
        {"\"format\": 1", "\"format\": 1.0, \"from_the_future\": [{}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        cr_assert_str_eq(json_of(sample(table[i][0], table[i][1])), json_of(sample(NULL, NULL)));
}

TEST(format, a_wrong_file_is_refused_with_the_place_and_the_cause)
{
    static const char *const table[][3] = {
        {"]\n}", "", "not JSON"},
        {"\"format\": 1", "\"format\": 2", "its format is 2, and this release reads up to 1"},
        {"\"format\": 1,", "", "it must be an object with \"format\": 1"},
        {"\"loops\"", "\"hoops\"", "$ lacks \"loops\""},
        {"\"median\": 200", "\"median\": \"200\"", "$.measurements[2].median must be a number"},
        {"[50]", "[null]", "$.measurements[3].samples must be an array of numbers"},
        {"\"size\": 1000", "\"size\": 1.5", "size must be a whole number"},
        {"\"differs\"", "\"maybe\"", "$.cases[2].verdict must be one of pass, differs"},
        {"\"floor\", \"workload\"", "\"roof\", \"workload\"", "'roof' has results, but is not in"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_autoptr(GError) error = NULL;
        cr_assert_null(results_from_json("x.json", sample_text(table[i][0], table[i][1]), &error));
        cr_assert_eq(error->code, ERROR_INPUT);
        cr_assert(g_str_has_prefix(error->message, "x.json:"), "%s", error->message);
        assert_contains(error->message, table[i][2]);
    }
}

TEST(format, every_cut_of_a_file_is_refused)
{
    const char *text = sample_text(NULL, NULL);
    for (size_t length = 0; length < strlen(text) - 1; length += 7) {
        g_autofree char *cut = g_strndup(text, length);
        g_autoptr(GError) error = NULL;
        cr_assert_null(results_from_json("cut.json", cut, &error), "at %zu", length);
    }
}

TEST(format, a_text_of_nothing_but_empty_objects_is_refused_before_it_is_parsed)
{
    g_autoptr(GString) filler = g_string_new(NULL);
    for (int i = 0; i < 500000; i++)
        g_string_append(filler, "{},");
    g_autofree char *dense = g_strdup_printf("\"format\": 1, \"x\": [%s{}]", filler->str);
    g_autoptr(GError) error = NULL;
    cr_assert_null(results_from_json("x.json", sample_text("\"format\": 1", dense), &error));
    assert_contains(error->message, "objects and arrays, and the limit for its size is");

    g_autofree char *quoted = g_strdup_printf("\"format\": 1, \"x\": \"\\\"%s\"", filler->str);
    sample("\"format\": 1", quoted);
}

TEST(format, results_carry_the_commit_of_the_current_folder)
{
    const struct ran ran =
        run("git init -q; git -c user.name=a -c user.email=a@localhost commit -qm a --allow-empty;"
            "loopcheck test --case empty-script-ends --loop phaseloop --json - | "
            "jq -r .machine.project_commit");
    cr_assert_str_eq(ran.out, run("git rev-parse HEAD").out);
    cr_assert_gt(strlen(ran.out), 40);
}

static const char *merge_error(const char *from, const char *to)
{
    g_autoptr(GError) error = NULL;
    results_merge(sample(NULL, NULL), results_from_json("b", sample_text(from, to), NULL), &error);
    cr_assert_not_null(error);
    return keep(g_strdup(error->message));
}

TEST(format, merging_refuses_repeats_and_two_loops_of_one_label)
{
    assert_contains(merge_error(NULL, NULL), "ordering/a on one is given twice");
    assert_contains(merge_error("\"case\": \"", "\"case\": \"other-"), "cpu of pool, size 1000");
    assert_contains(merge_error("\"2.0\"", "\"2.1\""), "'two' is two 2.1 here and two 2.0");
}

static const char *in_scratch(const char *name)
{
    return keep(g_build_filename(g_strchomp((char *)run("pwd").out), name, NULL));
}

TEST(files, text_loses_its_mark_and_must_be_utf8_within_the_limit)
{
    put_file("marked", "\xEF\xBB\xBFtext");
    cr_assert_str_eq(keep(files_read_text(in_scratch("marked"), 100, NULL)), "text");

    GError *error = NULL;
    cr_assert_null(files_read_text("/dev/zero", 1 << 20, &error));
    assert_contains(error->message, "larger than the limit of 1 MiB");
    g_clear_error(&error);
    put_file("latin", "a\ncaf\xE9");
    cr_assert_null(files_read_text(in_scratch("latin"), 100, &error));
    assert_contains(error->message, "latin:2:4: expected UTF-8");
    g_clear_error(&error);
}

TEST(files, one_that_is_replaced_keeps_its_mode)
{
    const struct ran ran =
        run("umask 022; touch private shared; chmod 600 private; chmod 666 shared;"
            "loopcheck test --case empty-script-ends --loop phaseloop --json private "
            "--junit shared --tap new >/dev/null; stat -c %%a private shared new");
    cr_assert_str_eq(ran.out, "600\n666\n644\n");
}

TEST(files, none_is_replaced_unless_all_can_be_written)
{
    put_file("a", "old");
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, in_scratch("a"), g_strdup("new"));
    files_add(files, in_scratch("folder/b"), g_strdup("new"));
    g_autoptr(GError) error = NULL;
    cr_assert_not(files_write(files, &error));
    cr_assert_eq(error->code, ERROR_SYSTEM);
    cr_assert_str_eq(run("ls; cat a").out, "a\nold");

    run("mkdir folder");
    cr_assert(files_write(files, NULL));
    cr_assert_str_eq(run("ls; cat a folder/b").out, "a\nfolder\nnewnew");
}

/* What the report says about speed, from results that are made up here. */
#include <math.h>

#include "results/analysis/machine-load.h"
#include "results/analysis/ranking.h"
#include "results/report/plot.h"
#include "results/report/report.h"
#include "results/test/sample.h"

static struct results *made_up;

static void begin(void)
{
    made_up = results_new();
    made_up->machine->foreign_load = 0;
}

static const char *finish_json(void)
{
    const char *json = keep(results_to_json(made_up));
    results_free(made_up);
    return json;
}

static const char *finish_text(void)
{
    const char *text = keep(report_speed(made_up));
    results_free(made_up);
    return text;
}

struct figure_spec {
    const char *loop, *workload;
    double cost;
    double scatter; /* of each second sample, as a fraction */
    int64_t size;
    const char *parameter, *value, *metric, *unit;
    bool layered;
};

/* A label such as "libuv-2" or "libuv (plain)" is of the library libuv. */
static void add_loop(const char *label)
{
    if (results_loop(made_up, label) != NULL)
        return;
    struct description description = {.version = "1"};
    g_strlcpy(description.name, label, strcspn(label, "- ") + 1);
    results_add_loop(made_up, label, &description, false);
    if (g_str_has_suffix(label, PLAIN_SUFFIX))
        ((struct loop_info *)results_loop(made_up, label))->plain_of = g_strdup(description.name);
}

static void add_figure(struct figure_spec spec)
{
    add_loop(spec.loop);
    struct measurement *row = schema_new(&measurement_schema);
    row->loop = g_strdup(spec.loop);
    row->workload = g_strdup(spec.workload);
    row->size = spec.size ?: 1;
    if (spec.parameter != NULL)
        pairs_add(row->parameters, spec.parameter, spec.value);
    row->metric = g_strdup(spec.metric ?: "cpu");
    row->unit = g_strdup(spec.unit ?: "ns/op");
    row->support = spec.layered ? SUPPORT_LAYERED : SUPPORT_NATIVE;
    row->plain = g_str_has_suffix(spec.loop, PLAIN_SUFFIX);
    const double factors[] = {1, 1 + spec.scatter, 1, 1 / (1 + spec.scatter), 1, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        const double sample = spec.cost * factors[i];
        g_array_append_val(row->samples, sample);
    }
    row->median = spec.cost;
    row->low = spec.cost * factors[3];
    row->high = spec.cost * factors[1];
    g_ptr_array_add(made_up->measurements, row);
}

#define FIGURE(...) add_figure((struct figure_spec){__VA_ARGS__})

static const char *outcome_of(double cost, double scatter)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    FIGURE("b", "w", .cost = cost, .scatter = scatter);
    FIGURE("floor", "w", .cost = 10);
    return finish_text();
}

TEST(speed, loops_differ_are_equal_or_cannot_be_told_apart)
{
    assert_contains(outcome_of(200, 0.1), "w, size 1: a leads\n");
    assert_contains(outcome_of(200, 0.1), "200    182 to 220             2.00×\n");
    assert_contains(outcome_of(102, 0.02), "a and b are equal\n");
    assert_contains(outcome_of(107, 0.01), "a leads\n");
    assert_contains(outcome_of(103, 1.5), "too noisy to tell\n");
    assert_contains(outcome_of(200, 1.5), "2.00×?\n");
}

TEST(speed, a_second_build_does_not_cost_a_library_its_lead)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    FIGURE("a-2", "w", .cost = 101);
    FIGURE("b", "w", .cost = 300);
    FIGURE("c", "w", .cost = 50, .layered = true);
    assert_contains(finish_text(), "a leads\n");
}

TEST(speed, a_lead_is_given_with_the_range_over_which_it_holds)
{
    static const struct {
        const char *gap;
        double rival;
    } points[] = {{NULL, 1300}, {"3", 500}, {"30", 104}, {"1000", 50}};
    begin();
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        const char *parameter = points[i].gap != NULL ? "gap-us" : NULL;
        FIGURE("a", "wake", .cost = 100, .parameter = parameter, .value = points[i].gap);
        FIGURE("b", "wake", points[i].rival, .parameter = parameter, .value = points[i].gap);
    }
    FIGURE("a", "wake", 100, .parameter = "cores", .value = "1");
    FIGURE("b", "wake", 100, .parameter = "cores", .value = "1");
    const char *html = report_of(finish_json());
    assert_contains(
        text_of(html),
        "gap-us|a|b|\n0|1.00×|13×|\n3|1.00×|5.00×|\n30|1.00×|1.04×|\n1,000|2.00×|1.00×|");
    assert_contains(text_of(html), "cores|a|b|\n1|1.00×|1.00×|\nall|1.00×|13×|");
    assert_contains(get_file("out/charts/gap-us-wake.dat"), "# b\n0 1300 1300 1300\n1 500 ");
}

TEST(speed, latencies_are_labelled_and_never_divided)
{
    begin();
    FIGURE("a", "timer-lateness", 1, .metric = "p50", .unit = "us");
    FIGURE("b", "timer-lateness", 565, .metric = "p50", .unit = "us");
    FIGURE("a", "pool-saturation", 9000, .metric = "wait-p99", .unit = "us");
    FIGURE("a", "pool-saturation", 40, .metric = "p99", .unit = "us");
    const char *html = report_of(finish_json());
    assert_contains(text_of(html), "|a|1.00 µs|565 µs|");
    assert_lacks(html, "565×");
    assert_contains(text_of(html), "a job's wait, p99 µs|");
    assert_contains(text_of(html), "latency, p99 µs|");
}

TEST(answers, name_the_best_established_library_with_the_reason_and_ours_apart)
{
    begin();
    FIGURE("phaseloop", "stream-echo", .cost = 80);
    FIGURE("libuv", "stream-echo", .cost = 100);
    FIGURE("libuv (plain)", "stream-echo", .cost = 100);
    FIGURE("libevent", "stream-echo", .cost = 160);
    FIGURE("libevent (plain)", "stream-echo", .cost = 101);
    FIGURE("libuv", "stream-echo", 2.01, .metric = "syscalls", .unit = "calls/op");
    FIGURE("libevent", "stream-echo", 5.03, .metric = "syscalls", .unit = "calls/op");
    FIGURE("phaseloop", "pool", .cost = 100);
    FIGURE("libuv", "pool", .cost = 200);
    FIGURE("libevent", "pool", .cost = 150, .layered = true);
    FIGURE("phaseloop", "pool", .cost = 300, .size = 7, .parameter = "cores", .value = "1");
    FIGURE("libuv", "pool", .cost = 200, .size = 7, .parameter = "cores", .value = "1");
    const char *text = text_of(report_of(finish_json()));
    static const char *const parts[] = {
        "Need|Best|libuv|libevent|Why|\nA TCP server CPU time; size: 1|libuv|1.00×|1.60×|",
        "1.60×|libevent takes 5.03 system calls for each request, and libuv takes 2.01.|",
        "|libuv, libevent|1.00×|1.01×|No library is shown to cost more than another.|",
        "|libuv|1.00×|none|",
        "phaseloop is loopcheck's own loop",
        "\nA TCP server|0.80×|",
        "\npool|size: 7, cores: 1|CPU time|300 ns|200 ns|libuv|"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(text, parts[i]);
    assert_lacks(text, "Short TCP connections");
}

TEST(speed, the_report_says_when_the_client_was_the_limit)
{
    begin();
    for (const char *const *loop = (const char *[]){"a", "b", NULL}; *loop != NULL; loop++) {
        FIGURE(*loop, "w", .cost = 100);
        FIGURE(*loop, "w", 95, .metric = "client-busy", .unit = "%");
        FIGURE(*loop, "w", **loop == 'a' ? 70 : 99, .metric = "server-busy", .unit = "%");
    }
    assert_contains(finish_text(), "The client, and not the server, limited the rate of: a\n");
}

TEST(answers, say_that_a_loop_timed_out)
{
    begin();
    FIGURE("a", "timer-reset", .cost = 100);
    add_loop("slow");
    struct unmeasured *lack = schema_new(&unmeasured_schema);
    *lack =
        (struct unmeasured){g_strdup("slow"), g_strdup("timer-reset"), 1, lack->parameters, NULL,
                            VERDICT_TIMEOUT,  g_strdup("too slow")};
    g_ptr_array_add(made_up->unmeasured, lack);
    const char *text = text_of(report_of(finish_json()));
    assert_contains(text, "|a|1.00×|timed out|");
    assert_contains(text, "on slow has no figure (timeout): too slow");
}

TEST(speed, a_figure_too_large_to_draw_leaves_the_others_their_chart)
{
    begin();
    for (int64_t size = 1; size <= 3; size++) {
        FIGURE("a", "w", .cost = 100, .size = size);
        FIGURE("b", "w", .cost = 1e308, .size = size);
    }
    assert_contains(report_of(finish_json()), ">1e+308<");
    assert_contains(get_file("out/charts/sizes-w.dat"), "# a\n1 100 ");
}

TEST(speed, a_loop_has_the_same_colour_in_every_report)
{
    begin();
    add_loop("libev");
    add_loop("mine");
    const struct look libev = look_of(made_up, "libev"), mine = look_of(made_up, "mine");
    results_free(made_up);
    begin();
    for (const char *const *loop = (const char *[]){"mine", "libuv", "libev", "libev-2", NULL};
         *loop != NULL; loop++)
        add_loop(*loop);
    cr_assert_eq(look_of(made_up, "libev").colour, libev.colour);
    cr_assert_eq(look_of(made_up, "mine").colour, mine.colour);
    cr_assert_neq(look_of(made_up, "libev-2").colour, libev.colour);
    results_free(made_up);
}

static const char *warning_for(double foreign_load, double load, double noise)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    made_up->machine->cores = 2;
    made_up->machine->foreign_load = foreign_load;
    made_up->machine->load = load;
    made_up->machine->noise = noise;
    const char *warning = keep(machine_warning(made_up));
    results_free(made_up);
    return warning != NULL ? warning : "";
}

TEST(speed, a_busy_or_disturbed_machine_is_warned_of)
{
    cr_assert_str_empty(warning_for(0.02, 8, 0.03), "the load is that of the build before it");
    assert_contains(warning_for(0.4, 0, 0.03), "other processes took 40%");
    assert_contains(warning_for(0.02, 0, 0.3), "a typical sample lies 30% from its median");
    assert_contains(warning_for(NAN, 8.6, 0.03), "its load was 8.6");

    const char *html =
        report_of(sample_text("\"cores\": 2", "\"cores\": 2, \"foreign_load\": 0.9"));
    cr_assert(strstr(html, "Warning: the machine was busy") < strstr(html, "<h2"));
    assert_contains(html, "class=\"notice\">Warning: the machine was busy");
}

TEST(speed, a_few_instructions_are_no_reason_for_many_nanoseconds)
{
    begin();
    FIGURE("libev", "stream-echo", .cost = 7000);
    FIGURE("libuv", "stream-echo", .cost = 8000);
    FIGURE("libev", "stream-echo", 170, .metric = "instructions", .unit = "instr/op");
    FIGURE("libuv", "stream-echo", 330, .metric = "instructions", .unit = "instr/op");
    assert_contains(text_of(report_of(finish_json())), "No count that was taken explains the gap.");
}

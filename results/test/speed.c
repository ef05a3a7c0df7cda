/* What the report says about speed, from results that are made up here. */
#include <math.h>

#include "results/analysis/machine-load.h"
#include "results/report/plot.h"
#include "results/report/text.h"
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
    const char *text = keep(figures_of(made_up));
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
    assert_contains(outcome_of(200, 0.1),
                    "a is fastest on cpu: b costs 2.00× as much (1.82 to 2.20)");
    assert_contains(outcome_of(103, 0.02), "equal within 10% on cpu: a, b\n");
    assert_contains(outcome_of(103, 1.5), "too noisy to tell on cpu: a, b\n");
    assert_contains(outcome_of(200, 1.5), "too noisy to tell on cpu: a, b\n");
}

TEST(speed, a_second_build_does_not_cost_a_library_its_lead)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    FIGURE("a-2", "w", .cost = 101);
    FIGURE("b", "w", .cost = 300);
    FIGURE("c", "w", .cost = 50, .layered = true);
    assert_contains(finish_text(), "a is fastest on cpu: b costs 3.00×");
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
    assert_contains(html, "By gap-us: a leads at 0 to 3, by 5.00× to 13.0×; equal at 30; b leads "
                          "at 1,000, by 2.00×.");
    assert_contains(html, "By cores: equal at 1; a leads at all cores, by 13.0×.");
    assert_contains(html, "<h3 id=\"wake\">");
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
    assert_contains(html, "b has 565 us against 1.00 us");
    assert_lacks(html, "565×");
    assert_contains(html, "s wait p99, us");
    assert_contains(html, "request latency p99, us");
}

TEST(speed, which_loop_for_what_answers_with_and_without_our_own_loop)
{
    begin();
    FIGURE("phaseloop", "stream-bulk", .cost = 100);
    FIGURE("libuv", "stream-bulk", .cost = 102);
    FIGURE("libuv (plain)", "stream-bulk", .cost = 103);
    FIGURE("libevent", "stream-bulk", .cost = 612);
    FIGURE("libevent (plain)", "stream-bulk", .cost = 104);
    FIGURE("phaseloop", "pool", .cost = 100);
    FIGURE("libuv", "pool", .cost = 200);
    FIGURE("libevent", "pool", .cost = 150, .layered = true);
    const char *html = report_of(finish_json());
    assert_contains(html, "<h2 id=\"speed\">Speed</h2>\n<h3 id=\"which-loop-for-what\">");
    const char *markdown = get_file("out/report.md");
    assert_contains(
        markdown,
        "| phaseloop, libuv, libevent (plain) (equal within 10%; libevent costs 6.12× as much");
    assert_contains(markdown, "| libuv, libevent (plain) (equal within 10%; libevent costs 6.00×");
    assert_contains(markdown,
                    "| phaseloop (libuv costs 2.00× as much (2.00 to 2.00)) | libuv (no other");
    assert_contains(markdown,
                    "| 6.00× the cost of libuv, unless you call read and write yourself |");
    assert_contains(markdown, "| its adapter lacks it, so the harness supplies it |");
    assert_lacks(markdown, "Short connections");
}

TEST(speed, the_report_says_when_the_client_was_the_limit)
{
    begin();
    for (const char *const *loop = (const char *[]){"a", "b", NULL}; *loop != NULL; loop++) {
        FIGURE(*loop, "w", .cost = 100);
        FIGURE(*loop, "w", 95, .metric = "client-busy", .unit = "%");
        FIGURE(*loop, "w", **loop == 'a' ? 70 : 99, .metric = "server-busy", .unit = "%");
    }
    assert_contains(finish_text(), "The client, and not the server, limited the rate of a.\n");
}

TEST(speed, a_loop_that_timed_out_keeps_its_row_in_the_chart)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    add_loop("slow");
    struct unmeasured *lack = schema_new(&unmeasured_schema);
    *lack = (struct unmeasured){g_strdup("slow"), g_strdup("w"),       1, lack->parameters, NULL,
                                VERDICT_TIMEOUT,  g_strdup("too slow")};
    g_ptr_array_add(made_up->unmeasured, lack);
    assert_contains(report_of(finish_json()), "slow has no figure (timeout), first at size: 1");
    assert_contains(get_file("out/charts/bars-w.svg"), "no figure: timeout");
}

TEST(speed, a_figure_too_large_to_draw_leaves_the_others_their_chart)
{
    begin();
    FIGURE("a", "w", .cost = 100);
    FIGURE("b", "w", .cost = 1e308);
    report_of(finish_json());
    assert_contains(get_file("out/charts/bars-w.svg"), ">1e+308<");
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

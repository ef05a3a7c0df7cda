#include "results/report/report.h"
#include "results/report/text.h"
#include "results/test/sample.h"

TEST(summary, has_a_line_for_each_loop)
{
    cr_assert_str_eq(
        keep(summary_of(sample(NULL, NULL))),
        "one 1.0 on epoll (node): 1 pass, 1 differs\n"
        "two 2.0 (core): 0 pass, 1 fail, 1 timeout; 2 broken promises; 1 known, 1 unexpected\n");
}

static const char *speed(const char *from, const char *to)
{
    return keep(report_speed(sample(from, to)));
}

TEST(summary, ranks_only_what_the_data_show)
{
    assert_contains(speed(NULL, NULL), "pool, size 1000, threads=4: one leads\n");
    assert_contains(speed(NULL, NULL), "turn, size 1 on two has no figure (crash): it died\n");
    assert_contains(speed("\"low\": 180", "\"low\": null"), "no ranking");
    assert_contains(speed("\"low\": 180", "\"low\": 180, \"support\": \"layered\""), "no ranking");
    assert_contains(speed("\"median\": 50", "\"median\": 50, \"low\": 49, \"high\": 51"),
                    "one leads");
}

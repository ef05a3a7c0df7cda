#include "results/report/text.h"

#include "results/test/sample.h"

static const char *summary(const char *from, const char *to)
{
    return keep(summary_of(sample(from, to)));
}

TEST(summary, has_a_line_for_each_loop_workload_and_gap)
{
    cr_assert_str_eq(
        summary(NULL, NULL),
        "one 1.0 on epoll (node): 1 pass, 1 differs\n"
        "two 2.0 (core): 0 pass, 1 fail, 1 timeout; 2 broken promises; 1 known, 1 unexpected\n"
        "pool, size 1000, threads=4: one is fastest on wall: two costs 2.00× as much "
        "(2.00 to 2.00)\n"
        "turn, size 1 on two has no figure (crash): it died\n");
}

TEST(summary, ranks_only_what_the_data_show)
{
    assert_contains(summary("\"low\": 180", "\"low\": null"), "no ranking");
    assert_contains(summary("\"low\": 180", "\"low\": 180, \"support\": \"layered\""),
                    "no ranking");
    assert_contains(summary("\"median\": 50", "\"median\": 50, \"low\": 49, \"high\": 51"),
                    "one is fastest");
}

/* Runs a scenario on phaseloop, and prints its events and what this process spent on judging them:
 * microseconds of processor time, and peak KiB. The loop's own time is its child's, and not in it.
 */
#include <sys/resource.h>

#include "adapters/harness/common/cli.h"
#include "suites/run/driver.h"
#include "suites/run/run.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        cli_die(STATUS_USAGE, "usage: checker-cost FILE");
    GError *error = NULL;
    struct test_case *test_case = case_from_file(argv[1], &error);
    cli_check(error);
    struct target *target = loop_target_open("phaseloop", &error);
    cli_check(error);

    struct run run =
        run_case(test_case, target, &(struct run_options){.time_limit = 120 * LC_SECOND});
    if (run.verdict != VERDICT_PASS)
        cli_die(STATUS_CANNOT_RUN, "%s: %s", verdict_names[run.verdict], run.message);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%u %ld %ld\n", run.judgement.events,
           (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_USEC_PER_SEC +
               usage.ru_utime.tv_usec + usage.ru_stime.tv_usec,
           usage.ru_maxrss);
    run_clear(&run);
    target_free(target);
    case_free(test_case);
    return 0;
}

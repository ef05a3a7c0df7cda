/* The server workloads, the client, and servers that a command starts. */
#include "bench/test/support.h"

TEST(streams, a_loop_has_a_row_for_its_streams_and_one_for_read_and_write)
{
    struct ran ran = run(BRIEF_RUN "--quick --loop libuv --loop libev --workload stream-echo");
    assert_status(ran, 0);
    assert_contains(ran.out, "  libev (plain) ");
    const struct results *results = written();
    cr_assert_not(measurement_of(results, "libuv", "stream-echo", 100, "cpu")->plain);
    cr_assert(measurement_of(results, "libuv (plain)", "stream-echo", 100, "cpu")->plain);
    cr_assert_str_eq(results_loop(results, "libuv (plain)")->plain_of, "libuv");
    cr_assert(measurement_of(results, "libev", "stream-echo", 100, "cpu")->plain);
    cr_assert_null(results_loop(results, "libev (plain)"));
    cr_assert_eq(results->unmeasured->len, 0);

    const double wall = measurement_of(results, "libuv", "stream-echo", 100, "wall")->median;
    const double requests =
        measurement_of(results, "libuv", "stream-echo", 100, "requests")->median;
    cr_assert_float_eq(requests * wall / 1e9, 1, 1e-6);
    cr_assert_float_eq(measurement_of(results, "libuv", "stream-echo", 100, "bandwidth")->median,
                       requests * 64 / 1e6, 1e-6);
}

TEST(streams, answers_that_no_socket_buffer_holds_arrive_whole)
{
    assert_status(
        run(BRIEF_RUN "--quick --workload stream-bulk --set bytes=1048576 --set depth=24"), 0);
    cr_assert_eq(written()->unmeasured->len, 0);
    assert_status(
        run(BRIEF_RUN "--quick --workload stream-echo --set depth=3 --loop " FAULTY("writes-half")),
        0);
}

TEST(streams, a_wrong_answer_gets_no_figure)
{
    struct ran ran =
        run(BRIEF_RUN "--quick --workload stream-echo --loop bad=" FAULTY("garbles-answers"));
    assert_status(ran, 3);
    assert_contains(ran.out, "on bad has no figure (fail): the client got an answer that was not");
    cr_assert_not_null(measurement_of(written(), "bad (plain)", "stream-echo", 0, "cpu"));
}

TEST(streams, the_floor_makes_a_wait_a_read_and_a_write_for_a_lone_request)
{
    struct ran ran = run("loopbench run --samples 1 --duration 30 --time-limit 120 --json out.json "
                         "--loop floor --workload stream-echo --size 1");
    assert_status(ran, 0);
    if (strstr(ran.out, "ptrace is refused") != NULL)
        skip_test("ptrace is refused here");
    cr_assert_float_eq(measurement_of(written(), "floor", "stream-echo", 1, "syscalls")->median, 3,
                       0.51);
}

#ifndef __SANITIZE_ADDRESS__ /* which has a heap of its own */
TEST(streams, an_idle_connection_takes_at_least_its_handle)
{
    assert_status(run(BRIEF_RUN "--quick --loop libuv --workload stream-memory --size 900"), 0);
    const double bytes = measurement_of(written(), "libuv", "stream-memory", 0, "bytes")->median;
    cr_assert(bytes > 248 && bytes < 4096, "a uv_tcp_t has 248 bytes, and the figure is %g", bytes);
}
#endif

TEST(streams, libuv_and_libevent_have_twins)
{
    assert_status(
        run(BRIEF_RUN "--loop libuv --loop libevent --size 2 --workload=stream-{echo,bulk,accept}"),
        0);
    const struct results *results = written();
    for (guint i = 0; i < results->workloads->len; i++) {
        const char *workload = ((struct workload_info *)results->workloads->pdata[i])->workload;
        cr_assert_not_null(measurement_of(results, "libuv", workload, 2, METRIC_DIRECT), "%s",
                           workload);
        cr_assert_not_null(measurement_of(results, "libevent", workload, 2, METRIC_DIRECT), "%s",
                           workload);
    }
}

/* It forks for each connection, so its CPU time is that of several processes. */
static void build_server(void)
{
    put_file("echo.c",
             "#include <netinet/in.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
             "int main(int argc, char **argv) {\n"
             "    struct sockaddr_in at = {AF_INET, htons(atoi(getenv(\"PORT\"))), "
             "{htonl(INADDR_LOOPBACK)}};\n"
             "    int listener = socket(AF_INET, SOCK_STREAM, 0), fd;\n"
             "    if (bind(listener, (void *)&at, sizeof at) || listen(listener, 128)) return 1;\n"
             "    while ((fd = accept(listener, NULL, NULL)) >= 0 && fork() != 0) close(fd);\n"
             "    char bytes[4096];\n"
             "    for (long count; (count = read(fd, bytes, sizeof bytes)) > 0;) {\n"
             "        for (volatile int i = 0; i < 1000000; i++) continue;\n"
             "        bytes[0] += argc > 1;\n"
             "        if (write(fd, bytes, count) != count) return 1;\n"
             "    }\n"
             "}\n");
    assert_status(run("cc -o echo-server echo.c"), 0);
}

#define SERVER_RUN BRIEF_RUN "--loop libev --no-floor --workload stream-echo --size 2 --server "

TEST(server, a_command_is_measured_with_all_its_processes_and_then_ended)
{
    build_server();
    struct ran ran =
        run(SERVER_RUN "'mine=echo $$ >pid; sleep 0.1; ./echo-server' && ! kill -0 $(cat pid)");
    assert_status(ran, 0);
    const struct measurement *cpu = measurement_of(written(), "mine", "stream-echo", 2, "cpu");
    cr_assert_gt(cpu->median, 100000, "a million steps take more than 0.1 ms");
    cr_assert_not(cpu->plain);
    cr_assert_null(results_loop(written(), "floor"));
}

TEST(server, that_fails_is_told_why)
{
    build_server();
    struct ran ran = run(SERVER_RUN "'echo no such port >&2; exit 7'");
    assert_status(ran, 3);
    assert_contains(ran.out, "it ended with status 7 before it listened on $PORT: no such port");
    cr_assert_not_null(measurement_of(written(), "libev", "stream-echo", 2, "cpu"));
    assert_contains(run(SERVER_RUN "'./echo-server wrongly'").out,
                    "(fail): the client got an answer");
    assert_contains(run(SERVER_RUN "true --time-limit 1 --server 'sleep 100'").out,
                    "on sleep 100 has no figure (timeout)");
    assert_contains(run("loopbench run --server true --workload turn").err,
                    "--server needs a workload");
}

TEST(server, a_users_workload_can_start_the_client)
{
    put_file("w.c",
             "#include <loopcheck/workload.h>\n#include <sys/socket.h>\n#include <unistd.h>\n"
             "static int fd;\n"
             "static void echo(void *io, unsigned events) {\n"
             "    char bytes[16];\n"
             "    long count = read(fd, bytes, sizeof bytes);\n"
             "    if (count > 0 && write(fd, bytes, count) < 0) return;\n"
             "}\n"
             "static void sample(lb_bench *bench) {\n"
             "    int listener = bench->start_client(&(lb_load){.connections = 1, .bytes = 16});\n"
             "    while ((fd = accept(listener, NULL, NULL)) < 0) usleep(100);\n"
             "    void *loop = bench->open(LB_IO, 0);\n"
             "    bench->adapter->io_start(loop, lb_handle_new(bench, bench->adapter->io_size, "
             "echo), fd, LC_READABLE);\n"
             "    bench->run(NULL);\n"
             "}\n"
             "static const lb_workload all[] = {{LB_CONTRACT, 0, \"w\", \"echo\", \"cpu\", {\"n\", "
             "NULL, 1, 1, 1}, .sample = sample}, {0}};\n"
             "const lb_workload *loopbench_workloads(void) { return all; }\n");
    assert_status(run("cc -I\"$BUILD\"/include -shared -fPIC -o w.so w.c && " BRIEF_RUN
                      "--quick --loop libev --workload w.so"),
                  0);
    cr_assert_gt(measurement_of(written(), "libev", "w", 1, "requests")->median, 0);
}

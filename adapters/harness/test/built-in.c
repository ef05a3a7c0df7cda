/* The built-in adapters: their verdicts, what they say of their library, and `loopcheck build`. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "adapters/harness/test/support.h"

#define DESCRIBE "echo 'log a' >a.loop && loopcheck test a.loop --loop "

static bool is_built(const char *name)
{
    return run("test -e \"$BUILD/lib/loopcheck/%s.so\"", name).status == 0;
}

struct adapter_name {
    char text[16];
};

/* The tests of the suites cover the loops that `loopcheck test` takes by default. */
ParameterizedTestParameters(built_in, has_no_unexpected_verdict)
{
    static struct adapter_name names[] = {
        {"glib"}, {"sd-event"}, {"tevent"}, {"liburing"}, {"asio"},
    };
    return cr_make_param_array(struct adapter_name, names, G_N_ELEMENTS(names));
}

ParameterizedTest(const struct adapter_name *name, built_in, has_no_unexpected_verdict)
{
    if (!is_built(name->text))
        cr_skip_test("the library of an optional adapter is not installed");
    const struct ran first = run(DESCRIBE "%s", name->text);
    if (g_str_equal(name->text, "liburing") && first.status == 3)
        cr_skip_test("this machine does not allow io_uring");
    const struct ran ran = run("loopcheck test --jobs 16 --loop %s", name->text);
    assert_status(ran, 0);
    cr_assert(g_regex_match_simple("\\(core\\): [1-9]\\d\\d pass", ran.out, 0, 0), "%s", ran.out);
}

TEST(built_in, the_version_is_that_of_the_loaded_file)
{
    static const struct {
        const char *adapter, *package, *soname, *file, *expected;
    } table[] = {
        {"sd-event", "libsystemd", "libsystemd.so.0", "libsystemd.so.0.45.0", " 262 on epoll"},
        {"tevent", "tevent", "libtevent.so.0", "libtevent.so.0.99.1", " 0.99.1 on epoll"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (!is_built(table[i].adapter))
            skip_test("the library of an optional adapter is not installed");
        const struct ran ran = run(
            "cp \"$(pkg-config --variable=libdir %s)/%s\" %s && ln -s %s %s && " DESCRIBE "%s@.",
            table[i].package, table[i].soname, table[i].file, table[i].file, table[i].soname,
            table[i].adapter);
        assert_contains(ran.out, table[i].expected);
    }
}

TEST(built_in, the_back_end_is_the_one_that_the_environment_picks)
{
    assert_contains(run(DESCRIBE "libev").out, " on epoll ");
    assert_contains(run("export LIBEV_FLAGS=2; " DESCRIBE "libev").out, " on poll ");
    assert_contains(run("export EVENT_NOEPOLL=1 EVENT_NOPOLL=1; " DESCRIBE "libevent").out,
                    " on select ");
}

static const char *build_and_test_a_stream(const char *source)
{
    const struct ran ran =
        run("unset CFLAGS; loopcheck build %s --out uv.so "
            "--lib \"$(pkg-config --variable=libdir libuv)/libuv.so\" && "
            "loopcheck test --loop ./uv.so --case streams/large-write-arrives-whole",
            source);
    assert_status(ran, 0);
    return ran.out;
}

TEST(built_in, build_takes_all_files_of_an_adapter_or_its_main_file_alone)
{
    assert_contains(build_and_test_a_stream("libuv"), ": 1 pass");
    assert_contains(build_and_test_a_stream("\"$BUILD/share/loopcheck/adapters/libuv/adapter.c\""),
                    "1 unsupported");
}

TEST(built_in, build_compiles_cxx)
{
    if (!is_built("asio"))
        skip_test("Asio is not installed");
    const struct ran ran = run("CXXFLAGS=-O0 loopcheck build asio --out asio.so");
    assert_status(ran, 0);
    assert_contains(ran.out, "Wrote asio.so, for asio 1.");
}

/* What `loopcheck new --lang` writes builds and passes as it is. */
#include "suites/test/runtimes.h"

static void assert_new_loop_passes(const char *language, const char *flags)
{
    struct ran ran = run("loopcheck new my.loop --lang %s && MAKEFLAGS= make -s -C my.loop %s test",
                         language, flags);
    assert_status(ran, 0);
    cr_assert(g_regex_match_simple(" 1 \\(core\\): \\d{2,} pass", ran.out, 0, 0), "%s", ran.out);
    assert_lacks(ran.out, "known");
}

TEST(languages, cxx)
{
    require_program("CXX", "c++");
    assert_new_loop_passes("c++", "CXXFLAGS='-Wall -Wextra -Wconversion -pedantic -Werror'");
}

TEST(languages, rust)
{
    require_program("CARGO", "cargo");
    g_setenv("CARGO_NET_OFFLINE", "true", TRUE);
    assert_new_loop_passes("rust", "PATH=\"${CARGO%/*}:$PATH\"");

    /* The Rust table ends with this member, and so must end where that does in C. */
    put_file("size.c", "#include <loopcheck/adapter.h>\n"
                       "int main(void) { return loopcheck_adapter()->size !=\n"
                       "    offsetof(lc_adapter, before_exit) + sizeof(lc_source); }\n");
    assert_status(run("cc -I\"$BUILD/include\" size.c \"$PWD/my.loop/my.loop.so\" && ./a.out"), 0);
}

TEST(languages, python)
{
    require_program("PYTHON", "python3");
    assert_new_loop_passes("python", "");
}

TEST(languages, an_unknown_one_writes_nothing)
{
    struct ran ran = run("loopcheck new a --lang rost; echo $?; ls");
    assert_contains(ran.err, "did you mean 'rust'?");
    cr_assert_str_eq(ran.out, "2\n");
}

/* The targets that the build refuses. */
#include "adapters/harness/test/support.h"

/* The message must come before anything is compiled, whether all is built or only the child. */
static void assert_refused(const char *variables, const char *message)
{
    g_unsetenv("MAKEFLAGS");
    g_setenv("SOURCE", SOURCE_FOLDER, TRUE);
    static const char *const goals[] = {"all", "\"$PWD/out/obj/adapters/harness/child/host.o\""};
    for (size_t i = 0; i < G_N_ELEMENTS(goals); i++) {
        const struct ran ran =
            run("make -C \"$SOURCE\" BUILD=\"$PWD/out\" %s %s", variables, goals[i]);
        assert_contains(ran.err, message);
        assert_status(ran, 2);
        assert_status(run("test -e out/obj"), 1);
    }
}

TEST(toolchain, a_32_bit_target_is_refused_with_either_size_of_time)
{
    if (run("cc -m32 -E -x c /dev/null").status != 0)
        skip_test("cc has no -m32");
    assert_refused("CC=cc CFLAGS='-m32 -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64'",
                   "needs a 64-bit target");
    assert_refused("CC='cc -m32' CFLAGS=", "needs a 64-bit target");
}

TEST(toolchain, musl_is_refused)
{
    if (run("command -v musl-gcc").status != 0)
        skip_test("there is no musl-gcc");
    assert_refused("CC=musl-gcc CFLAGS=", "needs glibc");
}

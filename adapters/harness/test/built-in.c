/* The built-in adapters: their verdicts, what they say of their library, and `loopcheck build`. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <loopcheck/adapter.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/test/support.h"

#define DESCRIBE "echo 'log a' >a.loop && loopcheck test a.loop --loop "

static bool is_built(const char *name)
{
    return run("test -e \"$BUILD/lib/loopcheck/%s.so\"", name).status == 0;
}

static void require_built(const char *name)
{
    if (!is_built(name))
        skip_test("the library of an optional adapter is not installed");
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
        require_built(table[i].adapter);
        const struct ran ran = run(
            "cp \"$(pkg-config --variable=libdir %s)/%s\" %s && ln -s %s %s && " DESCRIBE "%s@.",
            table[i].package, table[i].soname, table[i].file, table[i].file, table[i].soname,
            table[i].adapter);
        assert_contains(ran.out, table[i].expected);
    }
}

/* `setup` is shell text that goes ahead of the command. */
static void assert_verdict(const char *setup, const char *loop, const char *name,
                           const char *verdict)
{
    const struct ran ran = run("%s loopcheck test --loop %s --case %s", setup, loop, name);
    assert_contains(ran.out, keep(g_strdup_printf("%s on %s: %s", name, loop, verdict)));
}

#define LIBEVENT_ON_SELECT "EVENT_NOEPOLL=1 EVENT_NOPOLL=1"

TEST(built_in, the_back_end_is_the_one_that_the_environment_picks)
{
    static const struct {
        const char *environment, *loop, *expected;
    } table[] = {
        {"LIBEV_FLAGS=0", "libev", " on epoll "},
        {"LIBEV_FLAGS=1", "libev", " on select "},
        {"LIBEV_FLAGS=2", "libev", " on poll "},
        {"EVENT_NOPOLL=1", "libevent", " on epoll "},
        {"EVENT_NOEPOLL=1", "libevent", " on poll "},
        {LIBEVENT_ON_SELECT, "libevent", " on select "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        assert_contains(run("export %s; " DESCRIBE "%s", table[i].environment, table[i].loop).out,
                        table[i].expected);
}

/* Calls `create` without the harness, after the setup has limited or filtered the process. */
static int create_directly(const char *name, const char *variable, const char *value,
                           void (*setup)(void))
{
    void *object = dlopen(built(keep(g_strdup_printf("lib/loopcheck/%s.so", name))), RTLD_NOW);
    cr_assert_not_null(object, "%s", dlerror());
    const lc_adapter *(*entry)(void) =
        (const lc_adapter *(*)(void))dlsym(object, "loopcheck_adapter");
    const pid_t pid = fork();
    if (pid == 0) {
        void *loop;
        setenv(variable, value, 1);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        if (setup != NULL)
            setup();
        _exit(-entry()->create(&loop, 0));
    }
    int status;
    cr_assert(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void allow_no_descriptor(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}

/* As the default profile of a container does. */
static void refuse_io_uring(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){G_N_ELEMENTS(filter), filter});
}

TEST(built_in, create_gives_the_cause_of_a_missing_back_end)
{
    cr_expect_eq(create_directly("libev", "LIBEV_FLAGS", "16", NULL), ENOSYS); /* /dev/poll */
    cr_expect_eq(create_directly("libev", "LIBEV_FLAGS", "4", allow_no_descriptor), EMFILE);
    cr_expect_eq(create_directly("libev", "LIBEV_FLAGS", "128", refuse_io_uring), EPERM);
    setenv("EVENT_NOPOLL", "1", 1);
    setenv("EVENT_NOSELECT", "1", 1);
    cr_expect_eq(create_directly("libevent", "EVENT_NOEPOLL", "1", NULL), ENOSYS);
    cr_expect_eq(create_directly("libevent", "EVENT_NOPOLL", "1", allow_no_descriptor), EMFILE);
}

TEST(built_in, only_a_back_end_with_a_limit_on_descriptors_declares_one)
{
    assert_verdict(LIBEVENT_ON_SELECT, "libevent", "io/high-descriptor-number", "unsupported");
    assert_verdict("EVENT_NOEPOLL=1", "libevent", "io/high-descriptor-number", "pass");
    assert_verdict("LIBEV_FLAGS=1", "libev", "io/high-descriptor-number", "pass");
}

TEST(built_in, the_flood_fills_a_pipe_at_one_byte_for_each_signal)
{
    assert_verdict("", "libevent", "process/flood-of-one-signal-does-not-lose-another", "fail");
}

TEST(built_in, a_listener_that_the_program_must_pause_is_paused)
{
    assert_verdict("", "libevent", "streams/accept-rests-without-descriptors", "pass");
    assert_verdict("", "libevent", "streams/accept-recovers-with-descriptors", "pass");
}

TEST(built_in, a_signal_that_was_blocked_for_its_watcher_is_unblocked)
{
    require_built("sd-event");
    assert_verdict("", "sd-event", "process/stopping-restores-the-default-action", "pass");
    assert_verdict("", "sd-event", "process/stopped-watcher-misses-a-caught-signal", "pass");
}

TEST(built_in, no_pool_is_leaked_to_get_round_the_wait_at_exit)
{
    require_built("asio");
    assert_verdict("", "asio", "lifetime/exit-while-a-job-is-blocked", "timeout");
}

TEST(built_in, no_pool_is_given_the_size_that_a_case_expects)
{
    assert_verdict("", "glib", "pool/default-is-four-jobs-at-once", "differs");
    require_built("asio");
    assert_verdict("", "asio", "pool/default-is-four-jobs-at-once", "differs");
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
    require_built("asio");
    const struct ran ran = run("CXXFLAGS=-O0 loopcheck build asio --out asio.so");
    assert_status(ran, 0);
    assert_contains(ran.out, "Wrote asio.so, for asio 1.");
}

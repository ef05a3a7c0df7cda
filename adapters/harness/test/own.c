/* A user's own adapter, and a maintainer's own build of a library. */
#include "adapters/harness/test/support.h"

#define MAKE "MAKEFLAGS= make -s CFLAGS='-Wall -Werror' "

TEST(own, a_new_adapter_builds_and_passes_core)
{
    struct ran ran = run("loopcheck new my-loop && cd my-loop && " MAKE "test");
    assert_status(ran, 0);
    assert_contains(ran.out, "loopcheck test --loop ./my-loop.so");
    assert_contains(ran.out, "(core): ");
    assert_lacks(ran.out, "known");
    assert_contains(run("echo 'log a' | loopcheck run - --loop my-loop/my-loop.so").out,
                    "(my-loop 1, profile core): pass");
}

TEST(own, new_overwrites_nothing_and_refuses_a_bad_name)
{
    struct ran ran = run("mkdir mine; echo kept >mine/mine.c; loopcheck new mine");
    assert_status(ran, 2);
    assert_contains(ran.err, "cannot make the folder mine: File exists");
    assert_status(run("loopcheck new 'a\";b'"), 2);
    assert_status(run("loopcheck new $'a\\n'"), 2);
    assert_status(run("loopcheck new -- -a"), 2);
    cr_assert_str_eq(run("ls; cat mine/*").out, "mine\nkept\n");
}

TEST(own, a_faulty_adapter_is_told_what_is_wrong)
{
    static const struct {
        const char *edit, *message;
    } table[] = {
        {"s/loopcheck_adapter(/other(/", "it has no loopcheck_adapter()"},
        {"s/= LC_CONTRACT/= 7/", "follows contract 7, and this program knows contract 1"},
        {"/[.]size =/d", "set `size` to sizeof(lc_adapter)"},
        {"/[.]timer_cancel =/d; /[.]io_stop =/d",
         "lacks timer_cancel; io_stop, to go with io_start"},
        {"/[.]turn =/d", "lacks turn, or else run"},
        {"s/= LC_PROFILE_CORE/= 9/", "claims profile 9"},
        {"s/free(loop);/void mine(void); mine();/", "undefined symbol: mine"},
    };
    assert_status(run("loopcheck new a; cp a/a.c sound.c"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run("sed '%s' sound.c >a/a.c && " MAKE "-B -C a CFLAGS=-w && "
                             "loopcheck test --loop a/a.so",
                             table[i].edit);
        assert_status(ran, 2);
        assert_contains(ran.err, table[i].message);
    }
    assert_contains(run("loopcheck test --loop a/a.c").err, "build the adapter, and name its .so");
    assert_contains(run("loopcheck test --loop b.so").err, "No such file");
}

TEST(own, a_table_from_an_older_or_a_newer_header_loads)
{
    struct ran ran =
        run("set -e; loopcheck new a; cd a; cp a.c sound.c; echo 'io ready' >s.loop\n"
            "sed 's/= sizeof table/= offsetof(lc_adapter, profile)/' sound.c >a.c; " MAKE "\n"
            "loopcheck run s.loop --loop a.so\n"
            "sed 's/= sizeof table/= sizeof table + 64/' sound.c >a.c; " MAKE "-B\n"
            "loopcheck run s.loop --loop a.so");
    assert_status(ran, 0);
    assert_contains(ran.out, "does not supply the capability 'io'");
    assert_contains(ran.out, "1x  ready");
}

TEST(own, an_adapter_can_be_written_in_cxx)
{
    put_file("a.cc", "#include <loopcheck/adapter.h>\n"
                     "const lc_adapter *loopcheck_adapter() {\n"
                     "    static lc_adapter table;\n"
                     "    table.contract = LC_CONTRACT;\n"
                     "    table.size = sizeof table;\n"
                     "    table.name = \"cxx\";\n"
                     "    return &table;\n"
                     "}\n");
    struct ran ran = run("c++ -std=c++11 -Wall -Wextra -pedantic -Werror -fvisibility=hidden -fPIC "
                         "-shared -I\"$BUILD/include\" a.cc -o a.so && loopcheck test --loop a.so");
    assert_contains(ran.err, "its table lacks version; create;");
}

TEST(own, a_folder_gives_its_library_or_is_refused)
{
    put_file("s.loop", "timeout 1 a");
    assert_status(run("mkdir -p empty mine/lib; cp \"$(pkg-config --variable=libdir "
                      "libuv)\"/libuv.so.1 mine/lib"),
                  0);
    assert_status(run("loopcheck run s.loop --loop libuv@mine/lib"), 0);

    struct ran ran = run("loopcheck run s.loop --loop libuv@empty");
    assert_status(ran, 2);
    assert_contains(ran.err, "libuv.so.1, not one in empty");
    assert_contains(ran.err, "loopcheck build");
    assert_contains(run("loopcheck run s.loop --loop libuv@mine").err, "try libuv@mine/lib");
    assert_contains(run("loopcheck run s.loop --loop libuv@none").err, "'none' is not a folder");
    assert_contains(run("loopcheck run s.loop --loop tinypoll@empty").err, "names no library");
}

/* A library that knows only its version, and an adapter that asks it. */
static void make_library(void)
{
    put_file("lib.c",
             "int counted; const char *mine(void) { return counted++ < 9 ? VERSION : 0; }");
    assert_status(run("set -e; loopcheck new a; mkdir 'b, c' headers\n"
                      "echo 'const char *mine(void);' >headers/mine.h\n"
                      "sed -i '1i #include <mine.h>\n"
                      "s/return \"1\"/return mine()/\n"
                      "s/[.]create =/.library_symbol = (void (*)(void))mine, &/' a/a.c"),
                  0);
}

#define BUILD_MINE "env -u CFLAGS loopcheck build a/a.c --include headers --out mine.so "

TEST(own, build_binds_to_the_very_library_that_it_is_given)
{
    make_library();
    struct ran ran =
        run("set -e; shared() { cc -shared -fPIC -Wl,-soname,libmine.so.2 lib.c \"$@\"; }\n"
            "shared -DVERSION='\"2.2\"' -o 'b, c/libmine.so.2'\n"
            "shared -DVERSION='\"2.1\"' -o libmine.so.2\n" BUILD_MINE "--lib 'b, c/libmine.so.2'\n"
            "echo 'io a' | LD_LIBRARY_PATH=. loopcheck run - --loop mine.so");
    assert_status(ran, 0);
    assert_contains(ran.out, "Wrote mine.so, for a 2.2");
    assert_contains(ran.out, "(a 2.2, profile core): pass");

    ran = run("cp mine.so before; mv 'b, c/libmine.so.2' 'b, c/libmine.so'\n"
              "LD_LIBRARY_PATH=. " BUILD_MINE "--lib 'b, c/libmine.so'");
    assert_status(ran, 2);
    assert_contains(ran.err, "named after its soname");
    cr_assert_str_eq(run("cmp before mine.so; ls mine*").out, "mine.so\n");
}

TEST(own, build_takes_an_archive_and_names_the_flag_that_one_lacks)
{
    make_library();
    const char *archive = "cc -c -DVERSION='\"3\"' lib.c $PIC && ar rc libmine.a lib.o && ";
    struct ran ran = run("PIC=-fno-pic; %s" BUILD_MINE "--lib libmine.a", archive);
    assert_status(ran, 2);
    assert_contains(ran.err, "must be compiled with -fPIC");
    ran = run("PIC=-fPIC; %s" BUILD_MINE "--lib libmine.a", archive);
    assert_status(ran, 0);
    assert_contains(ran.out, "for a 3");
}

TEST(own, build_compiles_a_built_in_adapter_and_says_what_it_lacks)
{
    struct ran ran = run("unset CFLAGS; lib=$(pkg-config --variable=libdir libevent_core)\n"
                         "build() { loopcheck build libevent --out e.so \"$@\"; }\n"
                         "build --lib $lib/libevent_core.so; ls\n"
                         "build --lib $lib/libevent_core.so --lib $lib/libevent_pthreads.so &&\n"
                         "loopcheck test --loop e.so --suite pool");
    assert_status(ran, 0);
    assert_contains(ran.err, "evthread_use_pthreads; add the library that has it with --lib");
    cr_assert(g_str_has_prefix(ran.out, "Wrote e.so, for libevent 2."), "%s", ran.out);

    assert_contains(run("loopcheck build libvu --out a.so").err, "did you mean 'libuv'?");
    assert_contains(run("loopcheck build libuv").err, "needs --out FILE.so");
    assert_contains(run("loopcheck build libuv --lib . --out a.so").err, "--lib . is not a file");
    assert_contains(run("loopcheck build libuv --lib e.so --out e.so").err, "would overwrite");
    assert_status(run("CC=/none loopcheck build libuv --out a.so"), 3);
}

TEST(own, the_optional_adapters_keep_core_but_for_what_is_known)
{
    static const char *const names[] = {"glib", "sd-event", "tevent"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (run("test -e \"$BUILD/lib/loopcheck/%s.so\"", names[i]).status != 0)
            skip_test("an optional library is not installed");
        /* The one that is left out is known to hang on tevent. */
        struct ran ran = run(
            "loopcheck test --loop %s $(loopcheck list cases | "
            "awk '/^(io|timers|liveness)/ && !/error-wakes|thousand/ { print \"--case\", $1 }')",
            names[i]);
        assert_status(ran, 0);
        assert_contains(ran.out, keep(g_strdup_printf("on %s: pass\n", names[i])));
    }
}

/* tevent's adapter allocates an event for each send. */
TEST(own, sends_that_wait_for_their_callbacks_are_no_growth_of_memory)
{
    if (run("test -e \"$BUILD/lib/loopcheck/tevent.so\"").status != 0)
        skip_test("tevent is not installed");
    put_file("backlog.loop", "def more { thread { repeat 6000 { send w } }; join }\n"
                             "w = wake { at 1500 { call more }; at 3000 { call more }\n"
                             "           at 6000 { call more }; at 8300 { clear w } }\n"
                             "call more\n");
    assert_status(run("loopcheck run backlog.loop --loop tevent"), 0);
}

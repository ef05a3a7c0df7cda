/* The tarball, and what `make install` and `make deb` make of it. `make test-package` runs this. */
#include <unistd.h>

#include "adapters/harness/test/support.h"

#define RELEASE "loopcheck-" LOOPCHECK_VERSION
#define PREFIX "\"$TOP/a prefix\""

/* In a folder that any user can reach, and not as root. */
static struct ran as_user(const char *script)
{
    g_setenv("SCRIPT", script, TRUE);
    return run("cd \"$TOP\" && HOME=$TOP PATH=${PATH#*:} %s bash -ec \"$SCRIPT\"",
               geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "");
}

static const char *must(const char *script)
{
    struct ran ran = as_user(script);
    assert_status(ran, 0);
    return keep(g_strconcat(ran.out, ran.err, NULL));
}

static void build_from_the_tarball(void)
{
    g_unsetenv("MAKEFLAGS");
    g_unsetenv("CFLAGS");
    g_setenv("SOURCE", SOURCE_FOLDER, TRUE);
    g_setenv("TOP", keep(g_dir_make_tmp("loopcheck-XXXXXX", NULL)), TRUE);
    assert_status(run("chmod 777 \"$TOP\" && make -C \"$SOURCE\" dist BUILD=\"$TOP\""), 0);

    const char *said = must("tar xf " RELEASE ".tar.gz; cd " RELEASE "\n"
                            "make -j$(nproc) install deb PREFIX=" PREFIX "\n"
                            "dpkg-deb -x build/*.deb ../deb; dpkg-deb -f build/*.deb >../control");
    assert_lacks(said, "warning");
    assert_contains(must("cat control"), "libuv1");

    said = must("cd " RELEASE "; make install DESTDIR=$TOP/staged PREFIX=/opt libev_LIBS=\n"
                "cd ../staged/opt; ls lib/loopcheck; head -1 lib/pkgconfig/phaseloop.pc");
    assert_contains(said, "Left out the adapters whose libraries are not installed: libev");
    assert_lacks(said, "\nlibev.so");
    assert_contains(said, "\nprefix=/opt\n");
}

static void uninstall_spares_only_what_is_the_users(void)
{
    const char *left =
        must("touch staged/opt/lib/loopcheck/mine.so\n"
             "make -sC " RELEASE " uninstall DESTDIR=$TOP/staged PREFIX=/opt >/dev/null\n"
             "cd staged; find . ! -type d -o -name '*loop*' | sort");
    cr_assert_str_eq(left, "./opt/lib/loopcheck\n./opt/lib/loopcheck/mine.so\n");
}

static void do_the_main_job(const char *prefix)
{
    const char *said = must(keep(g_strdup_printf(
        "PATH=%s/bin:$PATH; cd $(mktemp -dp .)\n"
        "loopcheck test --suite starvation --json cases.json\n"
        "loopbench run --quick --workload turn --json speed.json\n"
        "loopbench report cases.json speed.json --out report; test -s report/report.html\n"
        "loopcheck new mine; make -sC mine; loopcheck test --loop mine/mine.so --suite io\n"
        "loopcheck build libuv --lib $(pkg-config --variable=libdir libuv)/libuv.so --out uv.so\n"
        "loopcheck-ci --version",
        prefix)));
    assert_contains(said, "libevent 2.");
    assert_contains(said, "Wrote uv.so, for libuv");
    assert_contains(said, "loopcheck-ci " LOOPCHECK_VERSION);
}

static void use_the_other_commands(const char *prefix)
{
    const char *said = must(keep(g_strdup_printf(
        "PATH=%s/bin:$PATH; cd $(mktemp -dp .)\n"
        "loopcheck show io/high-descriptor-number\n"
        "loopcheck run ordering/priority-levels --loop libuv --clock simulated --trace\n"
        "loopcheck repro starvation/pending-yields-to-io --loop libev --out direct\n"
        "printf 'timeout 1 a\\nexpect b' >a.loop\n"
        "loopcheck repro a.loop --loop phaseloop --out contract\n"
        "loopcheck test --loop asyncio --case equal-timers-keep-their-order\n"
        "loopcheck new py --lang python\n"
        "loopcheck test --loop 'exec:python3 py/driver.py' --case empty-script-ends\n"
        "loopcheck new cxx --lang c++; make -sC cxx\n"
        "loopcheck test --loop cxx/cxx.so --case empty-script-ends",
        prefix)));
    assert_contains(said, "PROBE(\"io\", high_descriptor_number");
    assert_contains(said, "cxx/cxx.so");
}

/* The build is the tarball's, so it is enough that a clone has the same files. */
static void compare_with_a_clone(void)
{
    const struct ran ran = run("git clone -q \"file://$SOURCE\" clone && tar xf \"$TOP\"/" RELEASE
                               ".tar.gz && diff -r -x .git clone " RELEASE);
    assert_status(ran, 0);
}

static void link_the_manuals_example(void)
{
    const char *said = must(
        "export PKG_CONFIG_PATH=" PREFIX "/lib/pkgconfig\n"
        "awk '/^```/ { blocks++; next } blocks == 1' " PREFIX "/share/doc/*/impl/README.md >a.c\n"
        "eval cc a.c -o shared $(pkg-config --cflags --libs phaseloop)\n"
        "eval cc a.c -o static -Wl,-Bstatic $(pkg-config --static --cflags --libs phaseloop) "
        "-Wl,-Bdynamic\n"
        "LD_LIBRARY_PATH=" PREFIX "/lib ./shared; ./static\n"
        "eval c++ -fsyntax-only -Wall -Werror $(pkg-config --cflags loopcheck) -x c++ "
        "-include loopcheck/adapter.h /dev/null");
    cr_assert_str_eq(said, "hello\nhello\n");
}

static void read_the_man_pages(void)
{
    const char *pages = must("for page in " PREFIX
                             "/share/man/*/*; do groff -man -ww -Tascii -P-cbou \"$page\"; done");
    assert_lacks(pages, "warning");
    static const char *const parts[] = {
        "--write-known=FILE", "loopbench run --quick", "--base=COMMIT", "pl_loop_new",
        "PL_BACKEND",         "loopcheck repro",       "--pull-request"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(pages, parts[i]);
}

static void find_the_licence_and_the_changelog(void)
{
    assert_contains(must("cat " RELEASE "/LICENSE"), "Permission is hereby granted");
    must("for docs in {" PREFIX ",deb/usr}/share/doc/loopcheck; do\n"
         "    cmp " RELEASE "/LICENSE \"$docs/LICENSE\"\n"
         "    cmp " RELEASE "/CHANGELOG.md \"$docs/CHANGELOG.md\"\n"
         "done\n"
         "cmp " RELEASE "/LICENSE deb/usr/share/doc/loopcheck/copyright");
}

/* One test, since the build is most of its time. */
TEST(package, what_is_installed_works_with_the_source_gone)
{
    build_from_the_tarball();
    compare_with_a_clone();
    find_the_licence_and_the_changelog();
    must("lintian --fail-on error " RELEASE "/build/*.deb");
    uninstall_spares_only_what_is_the_users();
    must("rm -r " RELEASE);
    do_the_main_job(PREFIX);
    do_the_main_job("$TOP/deb/usr");
    use_the_other_commands(PREFIX);
    use_the_other_commands("$TOP/deb/usr");
    link_the_manuals_example();
    read_the_man_pages();
    run("rm -r \"$TOP\"");
}

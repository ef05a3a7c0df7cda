/* The shared library, as other programs load it. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "fixture.h"

#define LOADED(library, function) ((__typeof__(&(function)))dlsym(library, #function))

static void no_work(pl_job *job)
{
}

static void note_done(pl_loop *loop, pl_job *job, int status)
{
    note("done");
}

TEST(library, stays_loaded_after_dlclose_because_the_pool_runs_its_code)
{
    const char *path = built_file("lib/libphaseloop.so.0");
    void *library = dlopen(path, RTLD_NOW);
    cr_assert(library != NULL, "%s", dlerror());
    pl_loop *loop;
    pl_job job = {0};
    assert_ok(LOADED(library, pl_loop_new)(&loop));
    assert_ok(LOADED(library, pl_job_queue)(loop, &job, PL_JOB_NORMAL, no_work, note_done));
    assert_ok(LOADED(library, pl_run)(loop));
    assert_ok(LOADED(library, pl_loop_free)(loop));
    assert_ok(dlclose(library));
    assert_trace("done");
    cr_assert(dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL, "the library was unloaded");
}

TEST(library, a_correct_program_with_coroutines_has_no_error_under_valgrind)
{
#if !__has_include(<valgrind/valgrind.h>)
    skip_test("valgrind is not installed");
#endif
    if (IS_SANITIZED)
        skip_test("valgrind cannot run a sanitized program");
    setenv("PROGRAM", built_file("impl-fixtures/coroutines"), 1);
    const int status = system("valgrind --quiet --error-exitcode=9 --leak-check=full \"$PROGRAM\"");
    if (status == W_EXITCODE(127, 0))
        skip_test("valgrind is not installed");
    assert_ok(status);
}

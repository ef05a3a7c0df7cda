/*
 * A scenario that injects failures is long so that the loop makes many kinds of system call. If one
 * of those makes it crash, the reproduction needs only the statements that lead to that call.
 */
#include <string.h>

#include "suites/fuzz/shrink.h"
#include "suites/repro/repro.h"

struct crash_search {
    const struct reproduction *original;
    const struct run_options *options;
};

/* The message of such a run begins with the call that failed, up to a semicolon. */
static bool is_same_crash(const struct case_result *a, const struct case_result *b)
{
    return a->verdict == b->verdict && a->message != NULL && b->message != NULL &&
           strncmp(a->message, b->message, strcspn(a->message, ";") + 1) == 0;
}

/* Shrinking keeps only the statements and the size of the pool. */
static struct test_case *variant_of(const struct test_case *original, const char *source)
{
    struct test_case *variant =
        case_from_text(original->suite, original->name, original->name, source, NULL);
    variant->program->title = g_strdup(original->program->title);
    variant->program->injection = original->program->injection;
    variant->program->clock = original->program->clock;
    return variant;
}

static bool crashes_alike(const char *source, void *data)
{
    const struct crash_search *search = data;
    struct test_case *variant = variant_of(search->original->test_case, source);
    struct case_result *result =
        batch_repeat(variant, search->original->target, search->options, 1, NULL);
    const bool is_alike = is_same_crash(search->original->result, result);
    schema_free(&case_schema, result);
    case_free(variant);
    return is_alike;
}

struct test_case *shorter_case(const struct reproduction *what, const struct run_options *options)
{
    const struct test_case *test_case = what->test_case;
    if (test_case->probe != NULL || test_case->program->injection == INJECTION_NONE ||
        what->result->verdict != VERDICT_CRASH)
        return NULL;
    struct crash_search search = {what, options};
    g_autofree char *source = shrink(test_case->source, crashes_alike, &search);
    return variant_of(test_case, source);
}

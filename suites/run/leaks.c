#include "suites/run/leaks.h"

#include <inttypes.h>

#include "spec/allowances.h"

enum {
    REPEATED_POOL_LIMIT = 16
};

static GMutex lock;
static GHashTable *harmless;

/* Threads and measurements would make the further rounds slow, and other cases leak as well. */
static bool is_quick_to_repeat(const struct program *program)
{
    for (enum op op = 0; op < OP_COUNT; op++)
        if (op_has(op, MEASURES) && program_count(program, op) > 0)
            return false;
    return program->pool <= REPEATED_POOL_LIMIT;
}

static bool can_run_on_more_loops(const struct run_setup *setup)
{
    const capabilities used = setup->test_case->needs;
    const capabilities needs =
        NEEDS(SECOND_LOOP) | (used & NEEDS(CHILD) ? NEEDS(CHILDREN_ANYWHERE) : 0);
    return support_for(setup->target->description.support, needs) == SUPPORT_NATIVE &&
           !(used & NEEDS(FORK)) && is_quick_to_repeat(setup->test_case->program);
}

static bool is_known_harmless(const char *residue)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return locker != NULL && harmless != NULL && g_hash_table_contains(harmless, residue);
}

static void note_harmless(char *residue)
{
    g_mutex_lock(&lock);
    if (harmless == NULL)
        harmless = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(harmless, residue);
    g_mutex_unlock(&lock);
}

void confirm_leaks(struct run *result, struct run (*run_once)(const struct run_setup *setup),
                   const struct run_setup *setup)
{
    const struct judgement *first = &result->judgement;
    if (result->verdict > VERDICT_DIFFERS ||
        (first->descriptors_left <= 0 && first->bytes_left <= 0) || !can_run_on_more_loops(setup))
        return;
    g_autofree char *residue =
        g_strdup_printf("%" PRId64 " %" PRId64 " %s", first->descriptors_left, first->bytes_left,
                        setup->target->spec.loop);
    if (is_known_harmless(residue))
        return;

    struct run_setup longer = *setup;
    longer.extra_rounds = LEAKING_LOOPS;
    struct run run = run_once(&longer);
    if (run.rule == rule_find("no-leak")) {
        run_clear(result);
        *result = run;
        return;
    }
    note_harmless(g_steal_pointer(&residue));
    run_clear(&run);
}

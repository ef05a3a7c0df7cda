/* loopcheck list loops: what each loop supports. */
#include "suites/cli/commands.h"
#include "suites/run/driver.h"
#include "suites/run/run.h"

static capabilities bit(enum capability capability)
{
    return (capabilities)1 << capability;
}

static void print_capabilities(struct support_table table, enum support support)
{
    const char *separator = support == SUPPORT_LAYERED ? "; layered: " : "; absent: ";
    for (enum capability capability = 0; capability < CAP_COUNT; capability++) {
        if (support_for(table, bit(capability)) == support) {
            printf("%s%s", separator, capability_name(capability));
            separator = ", ";
        }
    }
}

static void print_briefly(const char *const *names)
{
    for (; *names != NULL; names++) {
        g_autoptr(GError) error = NULL;
        struct target *target = loop_target_open(*names, &error);
        if (target == NULL) {
            printf("%-10s not available: %s\n", *names, error->message);
            continue;
        }
        if (target->description.create_error < 0) {
            printf("%-10s not available: it cannot create a loop here\n", *names);
            target_free(target);
            continue;
        }
        const struct support_table support = run_find_support(target);
        printf("%-10s %-14s %s", *names, target->description.version,
               profile_names[target->description.profile]);
        print_capabilities(support, SUPPORT_LAYERED);
        print_capabilities(support, SUPPORT_ABSENT);
        putchar('\n');
        target_free(target);
    }
}

/* How many cases have at least that support. */
static unsigned count_cases(const GPtrArray *cases, const struct target *target,
                            struct support_table table, enum support least)
{
    unsigned count = 0;
    for (guint i = 0; i < cases->len; i++) {
        const struct test_case *test_case = cases->pdata[i];
        count += support_for(table, test_case->needs) <= least &&
                 (test_case->probe == NULL || !is_driver(target));
    }
    return count;
}

/* With one more native capability, and with whatever the layer can then build on it. */
static struct support_table table_with(const struct target *target, struct support_table table,
                                       enum capability added)
{
    const capabilities native = table.native | bit(added);
    const capabilities newly_layered =
        support_table_for(native).layered & ~support_table_for(table.native).layered;
    const capabilities layered = table.layered | (is_driver(target) ? 0 : newly_layered);
    return (struct support_table){native, layered & ~native};
}

static void print_gain(const GPtrArray *cases, const struct target *target,
                       struct support_table table, enum capability capability)
{
    const struct support_table more = table_with(target, table, capability);
    const unsigned added = count_cases(cases, target, more, SUPPORT_LAYERED) -
                           count_cases(cases, target, table, SUPPORT_LAYERED);
    const unsigned made_native = count_cases(cases, target, more, SUPPORT_NATIVE) -
                                 count_cases(cases, target, table, SUPPORT_NATIVE);
    printf("  %10u  %11u  %s", added, made_native,
           is_driver(target) ? "" : capability_members(capability));
}

static void print_in_detail(const GPtrArray *cases, const struct target *target)
{
    const struct description *loop = &target->description;
    const struct support_table table = run_find_support(target);
    g_autofree char *heading = g_strdup_printf("%s %s%s%s, profile %s", loop->name, loop->version,
                                               loop->backend[0] != '\0' ? " on " : "",
                                               loop->backend, profile_names[loop->profile]);
    printf("%s:\n", target->spec.label);
    print_indented(stdout, heading);
    printf("    It has the capabilities for %u of the %u cases, and for %u of them natively.\n\n",
           count_cases(cases, target, table, SUPPORT_LAYERED), cases->len,
           count_cases(cases, target, table, SUPPORT_NATIVE));
    printf("    %-13s %-7s  cases added  made native  %s\n", "capability", "support",
           is_driver(target) ? "" : "by supplying");
    for (enum capability capability = 0; capability < CAP_COUNT; capability++) {
        const enum support support = support_for(table, bit(capability));
        printf("    %-13s %s", capability_name(capability), support_names[support]);
        if (support != SUPPORT_NATIVE) {
            printf("%s", support == SUPPORT_ABSENT ? "  " : " ");
            print_gain(cases, target, table, capability);
        }
        putchar('\n');
    }
    putchar('\n');
}

void list_loops(const struct loop_options *options)
{
    if (options->loops == NULL) {
        print_briefly(built_in_loops);
        print_briefly(driver_names());
        return;
    }
    g_autoptr(GPtrArray) targets = open_loops(options);
    g_autoptr(GPtrArray) cases = cases_built_in();
    for (guint i = 0; i < targets->len; i++)
        print_in_detail(cases, targets->pdata[i]);
}

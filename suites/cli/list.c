/* loopcheck list and loopcheck explain. */
#include <string.h>

#include "spec/rules.h"
#include "suites/cli/commands.h"
#include "suites/run/driver.h"

static void print_capabilities(const struct target *target, enum support support)
{
    const char *separator = support == SUPPORT_LAYERED ? "; layered: " : "; absent: ";
    for (unsigned i = 0; i < CAP_COUNT; i++) {
        if (support_for(target->description.support, 1U << i) == support) {
            printf("%s%s", separator, capability_name(i));
            separator = ", ";
        }
    }
}

static void list_loops(const char *const *names)
{
    for (; *names != NULL; names++) {
        g_autoptr(GError) error = NULL;
        struct target *target = loop_target_open(*names, &error);
        if (target == NULL) {
            printf("%-10s not available: %s\n", *names, error->message);
            continue;
        }
        printf("%-10s %-14s %s", *names, target->description.version,
               profile_names[target->description.profile]);
        print_capabilities(target, SUPPORT_LAYERED);
        print_capabilities(target, SUPPORT_ABSENT);
        putchar('\n');
        target_free(target);
    }
}

static void list_rules(void)
{
    for (guint i = 0; i < rules_all()->len; i++) {
        const struct rule *rule = rules_all()->pdata[i];
        printf("%-26s %s  %s\n", rule->id, profile_names[rule->profile], rule->text);
    }
}

/* Those that name the rule, or all if it is NULL. */
static void list_cases(const char *indent, const struct rule *rule)
{
    g_autoptr(GPtrArray) cases = cases_built_in();
    for (guint i = 0; i < cases->len; i++) {
        const struct test_case *test_case = cases->pdata[i];
        g_autofree char *name = g_strjoin("/", test_case->suite, test_case->name, NULL);
        if (rule == NULL || case_names_rule(test_case, rule->id))
            printf("%s%-56s %s\n", indent, name, test_case->program->title);
    }
}

enum status command_list(char **arguments)
{
    g_auto(GStrv) rest = cli_parse(arguments, "list loops|rules|cases",
                                   "Lists what can be named, one to a line.\n\n"
                                   "  loopcheck list loops\n"
                                   "  loopcheck list cases | grep starvation",
                                   NULL, 1, 1);
    if (strcmp(rest[0], "loops") == 0) {
        list_loops(built_in_loops);
        list_loops(driver_names());
    } else if (strcmp(rest[0], "rules") == 0) {
        list_rules();
    } else if (strcmp(rest[0], "cases") == 0) {
        list_cases("", NULL);
    } else {
        cli_unknown("list", rest[0], (const char *[]){"loops", "rules", "cases", NULL});
    }
    return STATUS_OK;
}

enum status command_explain(char **arguments)
{
    g_auto(GStrv) rest = cli_parse(arguments, "explain RULE",
                                   "States a rule, with its reason, its source and its cases.\n\n"
                                   "  loopcheck explain no-starvation",
                                   NULL, 1, 1);
    const struct rule *rule = require_rule(rest[0]);
    printf("%s (profile %s)\n\n%s\n\nReason: %s\nSource: %s\n\nCases:\n", rule->id,
           profile_names[rule->profile], rule->text, rule->reason, rule->source);
    list_cases("    ", rule);
    return STATUS_OK;
}

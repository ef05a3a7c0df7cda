/* loopcheck list and loopcheck explain. */
#include <string.h>

#include "results/report/text.h"
#include "spec/rules.h"
#include "suites/cli/commands.h"

static void list_rules(void)
{
    for (guint i = 0; i < rules_all()->len; i++) {
        const struct rule *rule = rules_all()->pdata[i];
        printf("%-26s %s  %-9s  %s\n", rule->id, profile_names[rule->profile], rule_kind(rule),
               rule->text);
    }
}

static void list_statements(void)
{
    static const char *const arguments[] = {
        [ARGUMENT_NONE] = "",     [ARGUMENT_MS] = " MS",      [ARGUMENT_COUNT] = " N",
        [ARGUMENT_STATUS] = " N", [ARGUMENT_SIZE] = " BYTES", [ARGUMENT_LABEL] = " LABEL",
        [ARGUMENT_DEF] = " NAME", [ARGUMENT_CHOICE] = " ",
    };
    for (enum op op = 0; op < OP_SCRIPT; op++) {
        const struct syntax *row = &syntax[op];
        printf("%s%s%s", row->keyword, row->acts_on != 0 ? " NAME" : "", arguments[row->argument]);
        for (const struct choice *choice = row->choices; choice != NULL && choice->word != NULL;
             choice++)
            printf("%s%s", choice != row->choices ? "|" : "", choice->word);
        puts(op_has_body(op) ? " BODY" : "");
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
    struct loop_options loops = {0};
    const GOptionEntry entries[] = {LOOP_OPTION(loops), G_OPTION_ENTRY_NULL};
    g_auto(GStrv) rest = cli_parse(
        arguments, "list loops|rules|cases|statements",
        "Lists what can be named, one to a line. With --loop, `list loops` shows which of that\n"
        "loop's capabilities are native, layered and absent, and what supplying each would add.\n\n"
        "  loopcheck list loops\n"
        "  loopcheck list loops --loop ./mine.so\n"
        "  loopcheck list cases | grep starvation",
        entries, 1, 1);
    if (loops.loops != NULL && strcmp(rest[0], "loops") != 0)
        cli_die(STATUS_USAGE, "--loop goes with `list loops`");
    if (strcmp(rest[0], "loops") == 0) {
        list_loops(&loops);
    } else if (strcmp(rest[0], "rules") == 0) {
        list_rules();
    } else if (strcmp(rest[0], "cases") == 0) {
        list_cases("", NULL);
    } else if (strcmp(rest[0], "statements") == 0) {
        list_statements();
    } else {
        cli_unknown("list", rest[0],
                    (const char *[]){"loops", "rules", "cases", "statements", NULL});
    }
    loop_options_clear(&loops);
    return STATUS_OK;
}

enum status command_explain(char **arguments)
{
    g_auto(GStrv) rest =
        cli_parse(arguments, "explain RULE",
                  "States a rule, with its kind, its reason, its source and its cases.\n\n"
                  "  loopcheck explain no-starvation",
                  NULL, 1, 1);
    const struct rule *rule = require_rule(rest[0]);
    printf("%s (profile %s, %s)\n\n%s\n\nKind: %s\nReason: %s\nSource: %s\n\nCases:\n", rule->id,
           profile_names[rule->profile], rule_kind(rule), rule->text, rule_kind_meaning(rule),
           rule->reason, rule->source);
    list_cases("    ", rule);
    return STATUS_OK;
}

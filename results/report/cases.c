/* Each rule and each case, with what every loop did. */
#include "results/report/document/markup.h"
#include "results/report/page.h"

enum {
    ORDERS_LISTED = 12,
    SOURCE_LENGTH = 8000,
};

void add_loop_columns(struct block *table, const struct matrix *matrix)
{
    for (guint i = 0; i < matrix->loops->len; i++)
        table_add_column(table, false, "%s", matrix_loop(matrix, i)->loop);
}

void add_mark_cell(struct block *table, struct worst_mark worst)
{
    static const char *const marks[MARK_COUNT][2] = {
        [MARK_NOT_RUN] = {"not run", "faint"},
        [MARK_UNSUPPORTED] = {"unsupported", "faint"},
        [MARK_OTHER_RULE] = {"broke another rule", "faint"},
        [MARK_PASS] = {"pass", "pass"},
        [MARK_DIFFERS] = {"differs", "differs"},
        [MARK_BY_DESIGN] = {"by design", "by-design"},
        [MARK_KNOWN] = {"known failure", "known"},
        [MARK_UNEXPECTED] = {"new failure", "unexpected"},
    };
    g_autofree char *name = worst.mark > MARK_PASS ? case_full_name(worst.example) : g_strdup("");
    struct block *cell = cell_add(table, "<a href='%s'>%s</a>", name, marks[worst.mark][0]);
    cell->style = marks[worst.mark][1];
    if (worst.mark >= MARK_PASS && worst.count > 0 && worst.layered == worst.count)
        block_append(cell, " <small>layered</small>");
}

/* ---- Rules ---- */

static void add_rule_entry(struct block *parent, const struct case_group *group)
{
    const struct rule *rule = group->rule;
    struct block *fold =
        block_identify(FOLD(parent, "%s", group->rule_id), "rule-", group->rule_id);
    fold->alias = g_strdup(group->rule_id);
    if (rule != NULL) {
        fact_add(fold, "Rule", "%s", rule->text);
        fact_add(fold, "Kind", "%s. %s", rule_kind(rule), rule_kind_meaning(rule));
        fact_add(fold, "Holds for", "%s",
                 rule->profile == LC_PROFILE_NODE ? "loops that claim Node's order" : "every loop");
    }
    if (rule != NULL && rule->reason != NULL)
        fact_add(fold, "Why", "%s", rule->reason);
    if (rule != NULL && rule->source != NULL)
        fact_add(fold, "Source", "%s", rule->source);
    struct block *cases = fact_add(fold, "Cases", NULL);
    for (guint i = 0; i < group->cases->len; i++) {
        const struct case_row *row = group->cases->pdata[i];
        block_append(cases, "%s<a href='%s'>%s</a>", i > 0 ? ", " : "", row->name,
                     row->first->name);
    }
}

void add_rules(struct block *parent, const struct page *page)
{
    const struct matrix *matrix = &page->matrix;
    struct block *section = SECTION(parent, "rules", "Rules");
    section->is_page_only = true;
    PARAGRAPH(
        section,
        "A cell has a loop's worst verdict in the cases about a rule, and leads to such a case.");
    struct block *tables[] = {
        TABLE(FOLD(section, "Rules that a loop fails, or on which it differs"), "Rule"),
        TABLE(FOLD(section, "The other rules"), "Rule")};
    struct block *entries = FOLD(section, "Each rule in full");
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        add_loop_columns(tables[i], matrix);
    for (guint i = 0; i < matrix->rules->len; i++) {
        const struct case_group *group = matrix->rules->pdata[i];
        if (group->rule_id == NULL)
            continue;
        bool all_pass = true;
        for (guint j = 0; j < matrix->loops->len; j++)
            all_pass &= worst_mark_of(group, j).mark <= MARK_PASS;
        cell_add(tables[all_pass], "<a href='rule-%s'>%s</a> <small>%s</small>", group->rule_id,
                 group->rule_id,
                 group->rule == NULL                       ? ""
                 : group->rule->profile == LC_PROFILE_NODE ? "Node's order"
                                                           : rule_kind(group->rule));
        for (guint j = 0; j < matrix->loops->len; j++)
            add_mark_cell(tables[all_pass], worst_mark_of(group, j));
        add_rule_entry(entries, group);
    }
}

/* ---- A case on one loop ---- */

static void add_rule_fact(struct block *parent, const struct results *results, const char *id)
{
    const struct rule *rule = results_rule(results, id);
    fact_add(parent, "Rule", "<a href='rule-%s'>%s</a>%s%s", id, id, rule != NULL ? ": " : "",
             rule != NULL ? rule->text : "");
}

static void add_expectation(struct block *parent, const struct case_result *result)
{
    const bool has_ended = result->verdict != VERDICT_CRASH && result->verdict != VERDICT_TIMEOUT;
    struct block *fact = fact_add(parent, "Expected", "%s%s.", result->title ?: "Every rule holds",
                                  has_ended ? "" : ", and the program runs to its end");
    for (guint i = 0; i < MIN(result->expected->len, ORDERS_LISTED); i++) {
        g_autofree char *order = order_phrase(result->expected->pdata[i]);
        block_append(fact, "%s<code>%s</code>", i == 0 ? "\nOn Node it logs " : " or ", order);
    }
}

static void append_outcomes(struct block *fact, const struct case_result *result)
{
    for (guint i = 0; i < MIN(result->outcomes->len, ORDERS_LISTED); i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        g_autofree char *order = order_phrase(outcome->order);
        block_append(fact, "%s<code>%s</code>", i > 0 ? ", and " : "", order);
        if (result->outcomes->len > 1 || outcome->count > 1)
            block_append(fact, " in %s of the runs", whole_number(outcome->count).text);
    }
    if (result->outcomes->len > ORDERS_LISTED)
        block_append(fact, ", and %u more orders", result->outcomes->len - ORDERS_LISTED);
}

/* A reader elsewhere has neither loopcheck nor the folder that NAME@PATH names. */
static void add_command(struct block *parent, const struct results *results,
                        const struct case_result *result)
{
    struct block *fact =
        fact_add(parent, "To repeat it",
                 "<code>%s</code>\n<small>To get loopcheck, run </small><code>make deps all "
                 "install</code><small> in its source folder.</small>",
                 result->command);
    g_autoptr(GRegex) pattern = g_regex_new("--loop '?[\\w-]+@(\\S*[^\\s'])", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, result->command, 0, &match))
        return;
    const struct loop_info *loop = results_loop(results, result->loop);
    g_autofree char *path = g_match_info_fetch(match, 1);
    block_append(fact, " <small>In place of %s, give the folder of your own %s %s.</small>", path,
                 loop->name, loop->version);
}

static void add_failure(struct block *parent, const struct results *results,
                        const struct case_result *result)
{
    g_autofree char *verdict = verdict_and_kind(results, result);
    struct block *section = block_add(parent, BLOCK_SECTION, "%s: %s", result->loop, verdict);
    if (result->broken_rule != NULL)
        add_rule_fact(section, results, result->broken_rule);
    for (guint i = 0; result->broken_rule == NULL && i < result->rules->len; i++)
        add_rule_fact(section, results, result->rules->pdata[i]);
    add_expectation(section, result);
    if (result->message != NULL)
        fact_add(section, "Happened", "%s", result->message);
    if (result->outcomes->len > 0)
        append_outcomes(fact_add(section, "It logged", NULL), result);
    if (result->backtrace != NULL)
        fact_add(section, "Stack", "<code>%s</code>", result->backtrace);
    if (result->known_reason != NULL)
        fact_add(section, result->by_design ? "By design" : "Known cause", "%s",
                 result->known_reason);
    if (result->known_link != NULL)
        fact_add(section, "See", "<a href='%s'>%s</a>", result->known_link, result->known_link);
    if (result->command != NULL)
        add_command(section, results, result);
    struct block *events = result->history->len > 0
                               ? block_add(FOLD(section, "Event by event"), BLOCK_CODE, NULL)
                               : NULL;
    for (guint i = 0; i < result->history->len; i++) {
        g_autofree char *line = step_line(result->history->pdata[i]);
        block_append(events, "%s\n", line);
    }
}

/* Loops that passed or were unsupported in the same way share an item. */
static void add_others(struct block *parent, const struct page *page, const struct case_row *row)
{
    g_autoptr(GHashTable) items = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        if (row->cells[i] == NULL || mark_of(row->cells[i], NULL) > MARK_PASS)
            continue;
        struct case_result result = *row->cells[i];
        result.command = NULL;
        g_autofree char *verdict = verdict_phrase(&result);
        g_autofree char *explanation = case_explanation(page->results, &result);
        char *key = g_strconcat(verdict, explanation, NULL);
        struct block *item = g_hash_table_lookup(items, key);
        if (item == NULL) {
            item = ITEM(parent, "%s%s%s", verdict, result.message != NULL ? ": " : "",
                        result.message ?: "");
            if (result.outcomes->len > 0 &&
                *((struct outcome *)result.outcomes->pdata[0])->order != '\0') {
                block_append(item, "; it logged ");
                append_outcomes(item, &result);
            }
            block_append(item, ". On <b>%s</b>", result.loop);
        } else {
            block_append(item, ", <b>%s</b>", result.loop);
        }
        g_hash_table_insert(items, key, item);
    }
}

/* ---- Cases ---- */

/* With line numbers, since messages cite them. */
static void add_scenario(struct block *parent, const char *source)
{
    g_autofree char *text = g_strchomp(shortened(source, SOURCE_LENGTH));
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    PARAGRAPH(parent, "Its program, in <a href='language'>the scenario language</a>:")->style =
        "faint";
    struct block *code = block_add(parent, BLOCK_CODE, NULL);
    for (unsigned i = 0; lines[i] != NULL; i++)
        block_append(code, "%2u  %s\n", i + 1, g_strchomp(lines[i]));
}

static void add_case(struct block *parent, const struct page *page, const struct case_row *row)
{
    const struct case_result *first = row->first;
    struct block *fold = block_identify(FOLD(parent, "%s", first->name), "", row->name);
    struct block *title = PARAGRAPH(fold, "%s.", first->title ?: first->name);
    for (guint i = 0; i < first->rules->len; i++)
        block_append(title, "%s<a href='rule-%s'>%s</a>", i == 0 ? " It is about " : ", ",
                     (char *)first->rules->pdata[i], (char *)first->rules->pdata[i]);
    if (first->source != NULL)
        add_scenario(fold, first->source);
    for (enum mark mark = MARK_UNEXPECTED; mark > MARK_PASS; mark--)
        for (guint i = 0; i < page->matrix.loops->len; i++)
            if (row->cells[i] != NULL && mark_of(row->cells[i], NULL) == mark)
                add_failure(fold, page->results, row->cells[i]);
    add_others(fold, page, row);
}

void add_cases(struct block *parent, const struct page *page)
{
    const struct matrix *matrix = &page->matrix;
    struct block *section = SECTION(parent, "cases", "Cases");
    section->is_page_only = true;
    for (guint i = 0; i < matrix->suites->len; i++) {
        const struct case_group *suite = matrix->suites->pdata[i];
        struct block *fold =
            block_identify(FOLD(section, "<b>%s</b> <small>%u case%s</small>", suite->name,
                                suite->cases->len, plural(suite->cases->len)),
                           "suite-", suite->name);
        fold->alias = g_strconcat("answer-", suite->name, NULL);
        struct block *table = TABLE(fold, "Case");
        add_loop_columns(table, matrix);
        for (guint j = 0; j < suite->cases->len; j++) {
            const struct case_row *row = suite->cases->pdata[j];
            cell_add(table, "<a href='%s'>%s</a>", row->name, row->first->name);
            for (guint k = 0; k < matrix->loops->len; k++) {
                const struct case_result *result = row->cells[k];
                add_mark_cell(table, (struct worst_mark){mark_of(result, NULL), result, 1,
                                                         result != NULL &&
                                                             result->support == SUPPORT_LAYERED});
            }
            add_case(fold, page, row);
        }
    }
}

#include "results/report/matrix.h"

#include <string.h>

#include "results/report/text.h"

enum {
    RULES_NAMED = 4
};

static void add_cases(struct matrix *matrix, const struct results *results)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *cell = results->cases->pdata[i];
        char *key = g_strjoin("/", cell->suite, cell->name, NULL);
        struct case_row *row = g_hash_table_lookup(by_name, key);
        if (row == NULL) {
            row = g_malloc0(sizeof *row + matrix->loops->len * sizeof(struct case_result *));
            row->first = cell;
            g_ptr_array_add(matrix->cases, row);
        }
        g_hash_table_insert(by_name, key, row);
        guint column = 0;
        g_ptr_array_find(matrix->loops, results_loop(results, cell->loop), &column);
        row->cells[column] = cell;
    }
}

static void free_rule_row(void *data)
{
    struct rule_row *row = data;
    g_ptr_array_unref(row->cases);
    g_free(row);
}

static struct rule_row *row_for(struct matrix *matrix, const char *id)
{
    for (guint i = 0; i < matrix->rules->len; i++) {
        struct rule_row *row = matrix->rules->pdata[i];
        if (g_strcmp0(row->id, id) == 0)
            return row;
    }
    struct rule_row *row = g_new(struct rule_row, 1);
    *row = (struct rule_row){.id = id, .cases = g_ptr_array_new()};
    g_ptr_array_add(matrix->rules, row);
    return row;
}

static void list_under(struct matrix *matrix, const char *id, struct case_row *row)
{
    GPtrArray *cases = row_for(matrix, id)->cases;
    if (cases->len == 0 || cases->pdata[cases->len - 1] != row)
        g_ptr_array_add(cases, row);
}

static void add_rules(struct matrix *matrix, const struct results *results)
{
    for (lc_profile profile = LC_PROFILE_CORE; profile <= LC_PROFILE_NODE; profile++)
        for (guint i = 0; i < results->rules->len; i++) {
            const struct rule *rule = results->rules->pdata[i];
            if (rule->profile == profile)
                row_for(matrix, rule->id)->rule = rule;
        }
    for (guint i = 0; i < matrix->cases->len; i++) {
        struct case_row *row = matrix->cases->pdata[i];
        if (row->first->rules->len == 0)
            list_under(matrix, NULL, row);
        for (guint j = 0; j < row->first->rules->len; j++)
            list_under(matrix, row->first->rules->pdata[j], row);
        for (guint j = 0; j < matrix->loops->len; j++)
            if (row->cells[j] != NULL && row->cells[j]->broken_rule != NULL)
                list_under(matrix, row->cells[j]->broken_rule, row);
    }
    for (guint i = matrix->rules->len; i-- > 0;)
        if (((struct rule_row *)matrix->rules->pdata[i])->cases->len == 0)
            g_ptr_array_remove_index(matrix->rules, i);
}

struct matrix matrix_of(const struct results *results)
{
    struct matrix matrix = {g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(free_rule_row)};
    for (guint i = 0; i < results->loops->len; i++) {
        struct loop_info *loop = results->loops->pdata[i];
        if (results_loop(results, loop->loop) == loop && tally_of(results, loop->loop).cases > 0)
            g_ptr_array_add(matrix.loops, loop);
    }
    add_cases(&matrix, results);
    add_rules(&matrix, results);
    return matrix;
}

void matrix_clear(struct matrix *matrix)
{
    g_ptr_array_unref(matrix->loops);
    g_ptr_array_unref(matrix->cases);
    g_ptr_array_unref(matrix->rules);
}

enum mark mark_of(const struct case_result *cell, const char *rule)
{
    if (cell == NULL)
        return MARK_NOT_RUN;
    if (cell->verdict == VERDICT_PASS)
        return MARK_PASS;
    if (cell->verdict == VERDICT_UNSUPPORTED)
        return MARK_UNSUPPORTED;
    if (rule != NULL && cell->broken_rule != NULL && strcmp(rule, cell->broken_rule) != 0)
        return MARK_OTHER_RULE;
    if (cell->verdict == VERDICT_DIFFERS)
        return MARK_DIFFERS;
    return case_is_unexpected(cell) ? MARK_UNEXPECTED : MARK_KNOWN;
}

struct score score_of(const struct rule_row *row, guint column)
{
    struct score score = {MARK_NOT_RUN, 0, 0};
    for (guint i = 0; i < row->cases->len; i++) {
        const struct case_result *cell = ((struct case_row *)row->cases->pdata[i])->cells[column];
        const enum mark mark = mark_of(cell, row->id);
        if (mark > score.mark)
            score = (struct score){mark, 0, 0};
        if (cell != NULL && mark == score.mark)
            *(cell->support == SUPPORT_LAYERED ? &score.layered : &score.native) += 1;
    }
    return score;
}

bool case_disagrees(const struct matrix *matrix, const struct case_row *row, const char *rule)
{
    for (guint i = 0; i < matrix->loops->len; i++)
        if (mark_of(row->cells[i], rule) > MARK_PASS)
            return true;
    return false;
}

bool rule_disagrees(const struct matrix *matrix, const struct rule_row *row)
{
    for (guint i = 0; i < row->cases->len; i++)
        if (case_disagrees(matrix, row->cases->pdata[i], row->id))
            return true;
    return false;
}

char *conduct_sentence(const struct matrix *matrix, guint column)
{
    unsigned marks[MARK_COUNT] = {0}, rules = 0, only_layered = 0, failed = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < matrix->rules->len; i++) {
        const struct rule_row *row = matrix->rules->pdata[i];
        if (row->id == NULL)
            continue;
        const struct score score = score_of(row, column);
        rules++;
        marks[score.mark]++;
        only_layered += score.mark == MARK_PASS && score.native == 0;
        if (score.mark >= MARK_KNOWN && failed++ < RULES_NAMED)
            g_string_append_printf(names, "%s%s%s", failed > 1 ? ", " : "", row->id,
                                   score.mark == MARK_KNOWN ? " (known)" : "");
    }
    if (rules == 0)
        return g_strdup("Its cases name no rule.");

    GString *text = g_string_new(NULL);
    g_string_printf(text, "Keeps %u of %u %s", marks[MARK_PASS], rules,
                    rules == 1 ? "rule" : "rules");
    if (only_layered > 0)
        g_string_append_printf(text, " (%u only when layered)", only_layered);
    if (marks[MARK_DIFFERS] > 0)
        g_string_append_printf(text, ", differs on %u", marks[MARK_DIFFERS]);
    const unsigned untested =
        marks[MARK_NOT_RUN] + marks[MARK_UNSUPPORTED] + marks[MARK_OTHER_RULE];
    if (untested > 0)
        g_string_append_printf(text, ", is untested on %u", untested);
    if (failed > 0)
        g_string_append_printf(text, ", fails on %s", names->str);
    if (failed > RULES_NAMED)
        g_string_append_printf(text, " and %u more", failed - RULES_NAMED);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

#include "results/report/matrix.h"

#include <string.h>

#include "results/report/text.h"

static void free_case_row(void *data)
{
    struct case_row *row = data;
    g_free(row->name);
    g_free(row);
}

static struct case_row *find_or_add_case(struct matrix *matrix, const struct case_result *result)
{
    g_autofree char *name = case_full_name(result);
    struct case_row *row = g_hash_table_lookup(matrix->cases_by_name, name);
    if (row != NULL)
        return row;
    row = g_malloc0(sizeof *row + matrix->loops->len * sizeof(struct case_result *));
    row->name = g_steal_pointer(&name);
    row->first = result;
    g_ptr_array_add(matrix->cases, row);
    g_hash_table_insert(matrix->cases_by_name, row->name, row);
    return row;
}

static void add_cases(struct matrix *matrix, const struct results *results)
{
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        guint column = 0;
        g_ptr_array_find(matrix->loops, results_loop(results, result->loop), &column);
        find_or_add_case(matrix, result)->cells[column] = result;
    }
}

static void free_group(void *data)
{
    struct case_group *group = data;
    g_ptr_array_unref(group->cases);
    g_free(group);
}

static struct case_group *find_group(const GPtrArray *groups, const char *name)
{
    for (guint i = 0; i < groups->len; i++) {
        struct case_group *group = groups->pdata[i];
        if (g_strcmp0(group->name, name) == 0)
            return group;
    }
    return NULL;
}

static struct case_group *find_or_add_group(GPtrArray *groups, const char *name)
{
    struct case_group *group = find_group(groups, name);
    if (group == NULL) {
        group = g_new(struct case_group, 1);
        *group = (struct case_group){.name = name, .cases = g_ptr_array_new()};
        g_ptr_array_add(groups, group);
    }
    return group;
}

static void add_to_rule(struct matrix *matrix, const char *id, struct case_row *row)
{
    struct case_group *group = find_or_add_group(matrix->rules, id);
    group->rule_id = id;
    if (group->cases->len == 0 || group->cases->pdata[group->cases->len - 1] != row)
        g_ptr_array_add(group->cases, row);
}

static void add_to_its_rules(struct matrix *matrix, struct case_row *row)
{
    if (row->first->rules->len == 0)
        add_to_rule(matrix, NULL, row);
    for (guint i = 0; i < row->first->rules->len; i++)
        add_to_rule(matrix, row->first->rules->pdata[i], row);
    for (guint i = 0; i < matrix->loops->len; i++)
        if (row->cells[i] != NULL && row->cells[i]->broken_rule != NULL)
            add_to_rule(matrix, row->cells[i]->broken_rule, row);
}

static void add_rules(struct matrix *matrix, const struct results *results, lc_profile profile,
                      bool hardening)
{
    for (guint i = 0; i < results->rules->len; i++) {
        const struct rule *rule = results->rules->pdata[i];
        if (rule->profile == profile && rule->hardening == hardening)
            find_or_add_group(matrix->rules, rule->id)->rule = rule;
    }
}

static void add_groups(struct matrix *matrix, const struct results *results)
{
    for (lc_profile profile = LC_PROFILE_CORE; profile <= LC_PROFILE_NODE; profile++) {
        add_rules(matrix, results, profile, false);
        add_rules(matrix, results, profile, true);
    }
    for (guint i = 0; i < matrix->cases->len; i++) {
        struct case_row *row = matrix->cases->pdata[i];
        add_to_its_rules(matrix, row);
        g_ptr_array_add(find_or_add_group(matrix->suites, row->first->suite)->cases, row);
    }
    for (guint i = matrix->rules->len; i-- > 0;)
        if (((const struct case_group *)matrix->rules->pdata[i])->cases->len == 0)
            g_ptr_array_remove_index(matrix->rules, i);
}

struct matrix matrix_of(const struct results *results)
{
    struct matrix matrix = {
        .loops = g_ptr_array_new(),
        .cases = g_ptr_array_new_with_free_func(free_case_row),
        .rules = g_ptr_array_new_with_free_func(free_group),
        .suites = g_ptr_array_new_with_free_func(free_group),
        .cases_by_name = g_hash_table_new(g_str_hash, g_str_equal),
    };
    for (guint i = 0; i < results->loops->len; i++) {
        struct loop_info *loop = results->loops->pdata[i];
        if (tally_of(results, loop->loop).cases > 0)
            g_ptr_array_add(matrix.loops, loop);
    }
    add_cases(&matrix, results);
    add_groups(&matrix, results);
    return matrix;
}

void matrix_clear(struct matrix *matrix)
{
    g_hash_table_unref(matrix->cases_by_name);
    g_ptr_array_unref(matrix->loops);
    g_ptr_array_unref(matrix->cases);
    g_ptr_array_unref(matrix->rules);
    g_ptr_array_unref(matrix->suites);
}

const struct case_row *matrix_case(const struct matrix *matrix, const char *name)
{
    return g_hash_table_lookup(matrix->cases_by_name, name);
}

enum mark mark_of(const struct case_result *result, const char *rule)
{
    if (result == NULL)
        return MARK_NOT_RUN;
    if (result->verdict == VERDICT_PASS)
        return MARK_PASS;
    if (result->verdict == VERDICT_UNSUPPORTED)
        return MARK_UNSUPPORTED;
    if (rule != NULL && result->broken_rule != NULL && strcmp(rule, result->broken_rule) != 0)
        return MARK_OTHER_RULE;
    if (result->verdict == VERDICT_DIFFERS)
        return MARK_DIFFERS;
    if (case_is_unexpected(result))
        return MARK_UNEXPECTED;
    return result->by_design ? MARK_BY_DESIGN : MARK_KNOWN;
}

struct worst_mark worst_mark_of(const struct case_group *group, guint column)
{
    struct worst_mark worst = {.mark = MARK_NOT_RUN};
    for (guint i = 0; i < group->cases->len; i++) {
        const struct case_row *row = group->cases->pdata[i];
        const struct case_result *result = row->cells[column];
        const enum mark mark = mark_of(result, group->rule_id);
        if (mark > worst.mark)
            worst = (struct worst_mark){mark, .example = result};
        if (result == NULL || mark != worst.mark)
            continue;
        worst.count++;
        worst.layered += result->support == SUPPORT_LAYERED;
    }
    return worst;
}

#include "results/format/results.h"

#include <math.h>
#include <string.h>

const char *const change_names[] = {"inconclusive", "same", "faster", "slower", "missing", NULL};

#define SCHEMA(owner, ...)                                                                         \
    {                                                                                              \
        .size = sizeof(struct owner), .fields = (const struct field[])                             \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

static void take_built_in_kind(void *object)
{
    struct rule *rule = object;
    const struct rule *built_in = rule_find(rule->id);
    rule->hardening = built_in != NULL && built_in->hardening;
}

/* clang-format off */
static const struct schema machine_schema = SCHEMA(machine,
    FIELD(machine, cpu, FIELD_TEXT),
    FIELD(machine, cores, FIELD_INTEGER),
    FIELD(machine, kernel, FIELD_TEXT),
    FIELD(machine, compiler, FIELD_TEXT),
    FIELD(machine, date, FIELD_TEXT),
    FIELD(machine, commit, FIELD_TEXT),
    FIELD(machine, project_commit, FIELD_TEXT),
    FIELD(machine, load, FIELD_REAL),
    FIELD(machine, foreign_load, FIELD_REAL),
    FIELD(machine, noise, FIELD_REAL));

static const struct schema loop_schema = SCHEMA(loop_info,
    FIELD(loop_info, loop, FIELD_TEXT, .required = true),
    FIELD(loop_info, name, FIELD_TEXT, .required = true),
    FIELD(loop_info, version, FIELD_TEXT, .required = true),
    FIELD(loop_info, profile, FIELD_CHOICE, .choices = profile_names),
    FIELD(loop_info, options, FIELD_TEXT),
    FIELD(loop_info, backend, FIELD_TEXT),
    FIELD(loop_info, capabilities, FIELD_PAIRS),
    FIELD(loop_info, environment, FIELD_TEXTS, .omit_empty = true),
    FIELD(loop_info, unmapped, FIELD_TEXT),
    FIELD(loop_info, default_only, FIELD_FLAG, .omit_empty = true),
    FIELD(loop_info, plain_of, FIELD_TEXT));

const struct schema rule_schema = SCHEMA(rule,
    FIELD(rule, id, FIELD_TEXT, .required = true),
    FIELD(rule, profile, FIELD_CHOICE, .choices = profile_names),
    FIELD(rule, hardening, FIELD_FLAG, .if_absent = take_built_in_kind),
    FIELD(rule, text, FIELD_TEXT, .required = true),
    FIELD(rule, reason, FIELD_TEXT),
    FIELD(rule, source, FIELD_TEXT));

const struct schema outcome_schema = SCHEMA(outcome,
    FIELD(outcome, order, FIELD_WORDS, .required = true),
    FIELD(outcome, count, FIELD_INTEGER, .required = true));

const struct schema step_schema = SCHEMA(step,
    FIELD(step, time, FIELD_INTEGER, .required = true),
    FIELD(step, event, FIELD_TEXT, .required = true),
    FIELD(step, phase, FIELD_TEXT),
    FIELD(step, what, FIELD_TEXT),
    FIELD(step, line, FIELD_INTEGER));

const struct schema failure_schema = SCHEMA(failure,
    FIELD(failure, verdict, FIELD_CHOICE, .required = true, .choices = verdict_names),
    FIELD(failure, rule, FIELD_TEXT),
    FIELD(failure, ending, FIELD_TEXT),
    FIELD(failure, call, FIELD_TEXT),
    FIELD(failure, message, FIELD_TEXT),
    FIELD(failure, known, FIELD_FLAG),
    FIELD(failure, by_design, FIELD_FLAG, .omit_empty = true),
    FIELD(failure, known_reason, FIELD_TEXT),
    FIELD(failure, known_link, FIELD_TEXT));

const struct schema case_schema = SCHEMA(case_result,
    FIELD(case_result, loop, FIELD_TEXT, .required = true),
    FIELD(case_result, suite, FIELD_TEXT, .required = true),
    {"case", offsetof(struct case_result, name), FIELD_TEXT, .required = true},
    FIELD(case_result, title, FIELD_TEXT),
    FIELD(case_result, rules, FIELD_TEXTS),
    FIELD(case_result, verdict, FIELD_CHOICE, .required = true, .choices = verdict_names),
    FIELD(case_result, known, FIELD_FLAG),
    FIELD(case_result, support, FIELD_CHOICE, .choices = support_names),
    FIELD(case_result, outcomes, FIELD_OBJECTS, .schema = &outcome_schema),
    FIELD(case_result, expected, FIELD_PHRASES),
    FIELD(case_result, failures, FIELD_OBJECTS, .omit_empty = true, .schema = &failure_schema),
    FIELD(case_result, broken_rule, FIELD_TEXT),
    FIELD(case_result, message, FIELD_TEXT),
    FIELD(case_result, by_design, FIELD_FLAG, .omit_empty = true),
    FIELD(case_result, known_reason, FIELD_TEXT),
    FIELD(case_result, known_link, FIELD_TEXT),
    FIELD(case_result, source, FIELD_TEXT),
    FIELD(case_result, command, FIELD_TEXT),
    FIELD(case_result, backtrace, FIELD_TEXT),
    FIELD(case_result, seconds, FIELD_REAL),
    FIELD(case_result, schedules, FIELD_INTEGER, .omit_empty = true),
    FIELD(case_result, programs, FIELD_INTEGER, .omit_empty = true),
    FIELD(case_result, blocks, FIELD_INTEGER, .omit_empty = true),
    FIELD(case_result, history, FIELD_OBJECTS, .schema = &step_schema));

const struct schema case_change_schema = SCHEMA(case_change,
    FIELD(case_change, loop, FIELD_TEXT, .required = true),
    FIELD(case_change, base, FIELD_TEXT, .required = true),
    FIELD(case_change, suite, FIELD_TEXT, .required = true),
    {"case", offsetof(struct case_change, name), FIELD_TEXT, .required = true},
    FIELD(case_change, before, FIELD_CHOICE, .required = true, .choices = verdict_names),
    FIELD(case_change, after, FIELD_CHOICE, .required = true, .choices = verdict_names),
    FIELD(case_change, message, FIELD_TEXT),
    FIELD(case_change, accepted, FIELD_FLAG),
    FIELD(case_change, reason, FIELD_TEXT));

const struct schema workload_schema = SCHEMA(workload_info,
    FIELD(workload_info, workload, FIELD_TEXT, .required = true),
    FIELD(workload_info, operation, FIELD_TEXT),
    FIELD(workload_info, metric, FIELD_TEXT),
    FIELD(workload_info, size_counts, FIELD_TEXT),
    FIELD(workload_info, size, FIELD_INTEGER),
    FIELD(workload_info, parameters, FIELD_PAIRS),
    FIELD(workload_info, meanings, FIELD_PAIRS),
    FIELD(workload_info, main, FIELD_FLAG));

const struct schema part_schema = SCHEMA(part,
    FIELD(part, name, FIELD_TEXT, .required = true),
    FIELD(part, value, FIELD_REAL, .required = true));

const struct schema count_change_schema = SCHEMA(count_change,
    FIELD(count_change, metric, FIELD_TEXT, .required = true),
    FIELD(count_change, name, FIELD_TEXT),
    FIELD(count_change, before, FIELD_REAL, .required = true),
    FIELD(count_change, after, FIELD_REAL, .required = true));

const struct schema measurement_schema = SCHEMA(measurement,
    FIELD(measurement, loop, FIELD_TEXT, .required = true),
    FIELD(measurement, workload, FIELD_TEXT, .required = true),
    FIELD(measurement, size, FIELD_INTEGER, .required = true),
    FIELD(measurement, parameters, FIELD_PAIRS),
    FIELD(measurement, metric, FIELD_TEXT, .required = true),
    FIELD(measurement, unit, FIELD_TEXT, .required = true),
    FIELD(measurement, support, FIELD_CHOICE, .choices = support_names),
    FIELD(measurement, idiom, FIELD_TEXT),
    FIELD(measurement, plain, FIELD_FLAG, .omit_empty = true),
    FIELD(measurement, samples, FIELD_REALS),
    FIELD(measurement, median, FIELD_REAL, .required = true),
    FIELD(measurement, low, FIELD_REAL),
    FIELD(measurement, high, FIELD_REAL),
    FIELD(measurement, curve, FIELD_REALS, .omit_empty = true),
    FIELD(measurement, parts, FIELD_OBJECTS, .omit_empty = true, .schema = &part_schema));

const struct schema unmeasured_schema = SCHEMA(unmeasured,
    FIELD(unmeasured, loop, FIELD_TEXT, .required = true),
    FIELD(unmeasured, workload, FIELD_TEXT, .required = true),
    FIELD(unmeasured, size, FIELD_INTEGER),
    FIELD(unmeasured, parameters, FIELD_PAIRS),
    FIELD(unmeasured, metric, FIELD_TEXT),
    FIELD(unmeasured, verdict, FIELD_CHOICE, .required = true, .choices = verdict_names),
    FIELD(unmeasured, message, FIELD_TEXT, .required = true));

const struct schema comparison_schema = SCHEMA(comparison,
    FIELD(comparison, loop, FIELD_TEXT, .required = true),
    FIELD(comparison, base, FIELD_TEXT, .required = true),
    FIELD(comparison, workload, FIELD_TEXT, .required = true),
    FIELD(comparison, size, FIELD_INTEGER),
    FIELD(comparison, parameters, FIELD_PAIRS),
    FIELD(comparison, metric, FIELD_TEXT),
    FIELD(comparison, support, FIELD_CHOICE, .choices = support_names),
    FIELD(comparison, verdict, FIELD_CHOICE, .required = true, .choices = change_names),
    FIELD(comparison, ratio, FIELD_REAL),
    FIELD(comparison, low, FIELD_REAL),
    FIELD(comparison, high, FIELD_REAL),
    FIELD(comparison, threshold, FIELD_REAL),
    FIELD(comparison, warn_only, FIELD_FLAG, .omit_empty = true),
    FIELD(comparison, message, FIELD_TEXT),
    FIELD(comparison, counts, FIELD_OBJECTS, .omit_empty = true, .schema = &count_change_schema));

#define NAMES .most = RESULTS_MAX_NAMES
#define ROWS .most = RESULTS_MAX_ROWS

const struct schema results_schema = SCHEMA(results,
    FIELD(results, format, FIELD_INTEGER, .required = true),
    FIELD(results, machine, FIELD_OBJECT, .schema = &machine_schema),
    FIELD(results, shard, FIELD_TEXT),
    FIELD(results, base, FIELD_TEXT),
    FIELD(results, loops, FIELD_OBJECTS, .required = true, .schema = &loop_schema, NAMES),
    FIELD(results, rules, FIELD_OBJECTS, .schema = &rule_schema, NAMES),
    FIELD(results, cases, FIELD_OBJECTS, .schema = &case_schema, ROWS),
    FIELD(results, changes, FIELD_OBJECTS, .schema = &case_change_schema, ROWS, .omit_empty = true),
    FIELD(results, workloads, FIELD_OBJECTS, .schema = &workload_schema, NAMES),
    FIELD(results, measurements, FIELD_OBJECTS, .schema = &measurement_schema, ROWS),
    FIELD(results, unmeasured, FIELD_OBJECTS, .schema = &unmeasured_schema, ROWS),
    FIELD(results, comparisons, FIELD_OBJECTS, .schema = &comparison_schema, ROWS,
          .omit_empty = true));
/* clang-format on */

struct results *results_new(void)
{
    struct results *results = schema_new(&results_schema);
    results->format = RESULTS_FORMAT;
    results->machine = schema_new(&machine_schema);
    machine_describe(results->machine);
    results->machine->foreign_load = NAN;
    return results;
}

void results_free(struct results *results)
{
    schema_free(&results_schema, results);
}

void results_add_loop(struct results *results, const char *label,
                      const struct description *description, bool has_capabilities)
{
    struct loop_info *loop = schema_new(&loop_schema);
    loop->loop = g_strdup(label);
    loop->name = g_strdup(description->name);
    loop->version = g_strdup(description->version);
    loop->profile = description->profile;
    loop->options = g_strdup(description_note(description, "options"));
    loop->unmapped = g_strdup(description_note(description, "unmapped"));
    loop->backend = description->backend[0] != '\0' ? g_strdup(description->backend) : NULL;
    for (unsigned i = 0; i < CAP_COUNT && has_capabilities; i++)
        pairs_add(loop->capabilities, capability_name(i),
                  support_names[support_for(description->support, (capabilities)1 << i)]);
    g_ptr_array_add(results->loops, loop);
}

void results_add_rules(struct results *results)
{
    for (guint i = 0; i < rules_all()->len; i++) {
        const struct rule *rule = rules_all()->pdata[i];
        struct rule *copy = schema_new(&rule_schema);
        *copy = (struct rule){.id = g_strdup(rule->id),
                              .profile = rule->profile,
                              .hardening = rule->hardening,
                              .text = g_strdup(rule->text),
                              .reason = g_strdup(rule->reason),
                              .source = g_strdup(rule->source)};
        g_ptr_array_add(results->rules, copy);
    }
}

/* For structs whose first member is their name. */
static void *find_named(const GPtrArray *objects, const char *name)
{
    for (guint i = 0; i < objects->len; i++)
        if (g_strcmp0(*(char **)objects->pdata[i], name) == 0)
            return objects->pdata[i];
    return NULL;
}

const struct loop_info *results_loop(const struct results *results, const char *loop)
{
    return find_named(results->loops, loop);
}

const struct rule *results_rule(const struct results *results, const char *id)
{
    return find_named(results->rules, id);
}

const struct workload_info *results_workload(const struct results *results, const char *workload)
{
    return find_named(results->workloads, workload);
}

char *results_to_json(const struct results *results)
{
    return schema_write(&results_schema, results);
}

static void move_new(GPtrArray *into, GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        if (find_named(into, *(char **)from->pdata[i]) == NULL)
            g_ptr_array_add(into, g_steal_pointer(&from->pdata[i]));
}

static void move_all(GPtrArray *into, GPtrArray *from)
{
    g_ptr_array_extend(into, from, NULL, NULL);
    g_ptr_array_set_size(from, 0);
}

/* A file of cases knows the profile that they were judged by, which may not be the claimed one. */
static void take_profiles(struct results *into, const struct results *from)
{
    for (guint i = 0; from->cases->len > 0 && i < from->loops->len; i++) {
        const struct loop_info *new = from->loops->pdata[i];
        struct loop_info *old = find_named(into->loops, new->loop);
        if (old != NULL)
            old->profile = new->profile;
    }
}

void results_absorb(struct results *into, struct results *from)
{
    /* Figures depend on the machine, and verdicts do not. */
    if (into->machine == NULL || (into->measurements->len == 0 && from->measurements->len > 0)) {
        schema_free(&machine_schema, into->machine);
        into->machine = g_steal_pointer(&from->machine);
    } else if (from->machine != NULL && from->measurements->len > 0) {
        /* One disturbed shard spoils the whole. */
        into->machine->foreign_load =
            fmax(into->machine->foreign_load, from->machine->foreign_load);
        into->machine->noise = fmax(into->machine->noise, from->machine->noise);
    }
    if (into->base == NULL)
        into->base = g_steal_pointer(&from->base);
    take_profiles(into, from);
    move_new(into->loops, from->loops);
    move_new(into->rules, from->rules);
    move_new(into->workloads, from->workloads);
    move_all(into->cases, from->cases);
    move_all(into->changes, from->changes);
    move_all(into->measurements, from->measurements);
    move_all(into->unmeasured, from->unmeasured);
    move_all(into->comparisons, from->comparisons);
    results_free(from);
}

bool case_is_unexpected(const struct case_result *result)
{
    return result->verdict == VERDICT_ERROR ||
           (verdict_is_failure(result->verdict) && !result->known);
}

static int by_key(const void *a, const void *b)
{
    const struct pair *const *left = a, *const *right = b;
    return strcmp((*left)->key, (*right)->key);
}

char *setting_name(const char *workload, int64_t size, const GPtrArray *parameters)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy((GPtrArray *)parameters, NULL, NULL);
    g_ptr_array_sort(sorted, by_key);
    g_autofree char *list = pairs_join(sorted, ", ");
    return g_strdup_printf("%s, size %" G_GINT64_FORMAT "%s%s", workload, size,
                           *list != '\0' ? ", " : "", list);
}

char *measurement_setting(const struct measurement *measurement)
{
    return SETTING_OF(measurement);
}

#include "results/format/known.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"

#define BOUND "(<=|>=|<|>|=)?\\s*([0-9]++(?:\\.[0-9]+)*+)"

enum {
    KNOWN_FORMAT = 1
};

/* Closed, because a mistyped key would silently widen an entry. */
static const struct schema deviation_schema = {
    .size = sizeof(struct deviation),
    .closed = true,
    .fields =
        (const struct field[]){
            FIELD(deviation, loop, FIELD_TEXT, .required = true),
            FIELD(deviation, versions, FIELD_TEXT),
            FIELD(deviation, backend, FIELD_TEXT),
            {"case", offsetof(struct deviation, name), FIELD_TEXT, .required = true},
            FIELD(deviation, rule, FIELD_TEXT),
            FIELD(deviation, ending, FIELD_TEXT),
            FIELD(deviation, call, FIELD_TEXT),
            FIELD(deviation, reason, FIELD_TEXT, .required = true),
            FIELD(deviation, link, FIELD_TEXT),
            FIELD(deviation, by_design, FIELD_FLAG, .omit_empty = true),
            {0},
        },
};

static const struct schema known_schema = {
    .size = sizeof(struct known),
    .fields =
        (const struct field[]){
            FIELD(known, format, FIELD_INTEGER, .required = true),
            FIELD(known, deviations, FIELD_OBJECTS, .required = true, .schema = &deviation_schema),
            {0},
        },
};

static unsigned long take_part(const char **version)
{
    size_t digits = strspn(*version, G_CSET_DIGITS);
    unsigned long part = digits > 0 ? strtoul(*version, NULL, 10) : 0;
    *version = digits > 0 && (*version)[digits] == '.' ? *version + digits + 1 : "";
    return part;
}

/* Only as many parts as the bound has count, so 1.47.3 equals 1.47. A missing part is 0. */
static int compare_to_bound(const char *version, const char *bound)
{
    version += strcspn(version, G_CSET_DIGITS);
    while (*bound != '\0') {
        unsigned long have = take_part(&version), want = take_part(&bound);
        if (have != want)
            return have < want ? -1 : 1;
    }
    return 0;
}

/* An empty relation means equality. */
static bool relation_holds(const char *relation, int order)
{
    if (order < 0)
        return relation[0] == '<';
    if (order > 0)
        return relation[0] == '>';
    return relation[0] == '\0' || strchr(relation, '=') != NULL;
}

bool version_in_range(const char *version, const char *range)
{
    g_autoptr(GRegex) pattern = g_regex_new(BOUND, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, range, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *relation = g_match_info_fetch(match, 1);
        g_autofree char *bound = g_match_info_fetch(match, 2);
        if (!relation_holds(relation, compare_to_bound(version, bound)) ||
            strpbrk(version, G_CSET_DIGITS) == NULL)
            return false;
    }
    return true;
}

static bool is_ending(const char *text)
{
    g_autofree char *upper = g_ascii_strup(text, -1);
    for (int number = 1; number < NSIG && g_str_has_prefix(upper, "SIG"); number++)
        if (g_strcmp0(upper + strlen("SIG"), sigabbrev_np(number)) == 0)
            return true;
    return g_strv_contains((const char *const[]){"TIMEOUT", "CRASH", "EXIT", NULL}, upper);
}

static bool check_entry(const struct deviation *entry, const char *name, guint index,
                        GError **error)
{
    if (entry->versions != NULL &&
        !g_regex_match_simple("^\\s*+(\\*\\s*|(" BOUND "[\\s,]*+)++)$", entry->versions, 0, 0))
        return error_set(error, ERROR_INPUT,
                         "%s: $.deviations[%u].versions must be like \"*\", \"1.44\" or "
                         "\">=1.45 <1.48\", not \"%s\"",
                         name, index, entry->versions);
    if (entry->ending != NULL && !is_ending(entry->ending))
        return error_set(error, ERROR_INPUT,
                         "%s: $.deviations[%u].ending must be \"timeout\", \"crash\", \"exit\" or "
                         "a signal such as \"SIGABRT\", not \"%s\"",
                         name, index, entry->ending);
    return true;
}

static void strip_names(const struct deviation *entry)
{
    char *const names[] = {entry->loop, entry->backend, entry->name,
                           entry->rule, entry->ending,  entry->call};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i] != NULL)
            g_strstrip(names[i]);
}

bool known_add(struct known *known, const char *name, const char *text, GError **error)
{
    struct known *more = schema_read(&known_schema, KNOWN_FORMAT, name, text, strlen(text), error);
    bool ok = more != NULL;
    for (guint i = 0; ok && i < more->deviations->len; i++) {
        strip_names(more->deviations->pdata[i]);
        ok = check_entry(more->deviations->pdata[i], name, i, error);
        if (ok)
            g_ptr_array_add(known->deviations, g_steal_pointer(&more->deviations->pdata[i]));
    }
    known_free(more);
    return ok;
}

struct known *known_empty(void)
{
    struct known *known = schema_new(&known_schema);
    known->format = KNOWN_FORMAT;
    return known;
}

char *known_to_json(const struct known *known)
{
    return schema_write(&known_schema, known);
}

struct known *known_new(void)
{
    struct known *known = known_empty();
    GError *error = NULL;
    known_add(known, "results/known.json", files_built_in("results/known.json"), &error);
    g_assert_no_error(error);
    return known;
}

void known_free(struct known *known)
{
    schema_free(&known_schema, known);
}

static char *normalized(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return text_normalize(valid, strlen(valid));
}

/* A file may have 100,000 entries for each case to be compared with, so most are ruled out by the
 * letters before their first wildcard, which normalizing would not change. */
static bool can_match(const char *glob, const char *suite, const char *name)
{
    const char *text = strchr(glob, '/') != NULL ? suite : name;
    for (;; glob++, text++) {
        if (*text == '\0' && *glob == '/' && suite != NULL) {
            text = name;
            suite = NULL;
            glob++;
        }
        if (!g_ascii_isalnum(*glob) && *glob != '-')
            return true;
        if (*glob != *text)
            return (unsigned char)*text > SCHAR_MAX;
    }
}

bool case_matches(const char *glob, const char *suite, const char *name)
{
    if (!can_match(glob, suite, name))
        return false;
    g_autofree char *full = g_strjoin("/", suite, name, NULL);
    g_autofree char *pattern = normalized(glob),
                    *text = normalized(strchr(glob, '/') ? full : name);
    return fnmatch(pattern, text, 0) == 0;
}

/* Whether an optional key of an entry allows a value, which may be NULL. */
static bool allows(const char *key, const char *value)
{
    return key == NULL || (value != NULL && g_ascii_strcasecmp(key, value) == 0);
}

static bool lists(const struct deviation *entry, const struct description *loop,
                  const struct case_result *result)
{
    return g_ascii_strcasecmp(entry->loop, loop->name) == 0 &&
           (entry->backend == NULL || g_ascii_strcasecmp(entry->backend, loop->backend) == 0) &&
           case_matches(entry->name, result->suite, result->name) &&
           (entry->versions == NULL || version_in_range(loop->version, entry->versions));
}

static bool allows_rule(const char *key, const char *id)
{
    const struct rule *rule = id != NULL ? rule_find(id) : NULL;
    return allows(key, id) || (rule != NULL && allows(key, rule->split_from));
}

static bool covers(const struct deviation *entry, const struct failure *failure)
{
    const bool is_crash = failure->verdict == VERDICT_CRASH;
    if (is_crash && entry->rule != NULL && entry->ending == NULL)
        return false;
    return allows_rule(entry->rule, failure->rule) && allows(entry->call, failure->call) &&
           (allows(entry->ending, failure->ending) || (is_crash && allows(entry->ending, "crash")));
}

const struct deviation *known_find(const struct known *known, const struct description *loop,
                                   const struct case_result *result, const struct failure *failure)
{
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        if (lists(entry, loop, result) && covers(entry, failure))
            return entry;
    }
    return NULL;
}

static void replace_text(char **text, const char *new_text)
{
    g_free(*text);
    *text = g_strdup(new_text);
}

/* An entry with a glob is about only some of the cases that it matches. */
static void mark_listed_pass(const struct known *known, const struct description *loop,
                             struct case_result *result)
{
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        if (lists(entry, loop, result) && strpbrk(entry->name, "*?[") == NULL) {
            replace_text(&result->known_reason, entry->reason);
            replace_text(&result->known_link, entry->link);
            return;
        }
    }
}

/* A failure that is new matters more than a known one, and that more than one by design. */
static const struct failure *leading_failure(const GPtrArray *failures)
{
    const struct failure *leading = failures->pdata[0];
    for (guint i = 1; i < failures->len; i++) {
        const struct failure *failure = failures->pdata[i];
        if (failure->known + failure->by_design < leading->known + leading->by_design)
            leading = failure;
    }
    return leading;
}

static void show_leading_failure(struct case_result *result)
{
    const struct failure *first = result->failures->pdata[0];
    const struct failure *leading = leading_failure(result->failures);
    result->known = leading->known;
    result->by_design = leading->by_design;
    replace_text(&result->known_reason, leading->known_reason);
    replace_text(&result->known_link, leading->known_link);
    replace_text(&result->broken_rule, leading->rule);
    g_free(result->message);
    result->message =
        leading == first
            ? g_strdup(leading->message)
            : g_strdup_printf("%s; besides, a known %s: %s", leading->message,
                              first->verdict == VERDICT_FAIL ? "failure"
                                                             : verdict_names[first->verdict],
                              first->message);
}

void known_apply(const struct known *known, const struct description *loop,
                 struct case_result *result)
{
    if (result->verdict == VERDICT_PASS)
        mark_listed_pass(known, loop, result);
    if (!verdict_is_failure(result->verdict))
        return;
    for (guint i = 0; i < result->failures->len; i++) {
        struct failure *failure = result->failures->pdata[i];
        const struct deviation *entry =
            failure->known ? NULL : known_find(known, loop, result, failure);
        if (entry == NULL)
            continue;
        failure->known = true;
        failure->by_design = entry->by_design;
        failure->known_reason = g_strdup(entry->reason);
        failure->known_link = g_strdup(entry->link);
    }
    show_leading_failure(result);
}

static struct deviation *entry_for(const struct description *loop, const struct case_result *result,
                                   const struct failure *failure)
{
    g_autofree char *name = g_strjoin("/", result->suite, result->name, NULL);
    g_autoptr(GRegex) wildcards = g_regex_new("[\\\\*?[]", 0, 0, NULL);
    const char *message = failure->message != NULL ? failure->message : "";
    struct deviation *entry = schema_new(&deviation_schema);
    entry->loop = g_strdup(loop->name);
    entry->name = g_regex_replace(wildcards, name, -1, 0, "\\\\\\0", 0, NULL);
    entry->rule = g_strdup(failure->rule);
    /* Where a rule was broken, chance can decide between a failure and a timeout. */
    if (failure->rule == NULL || failure->verdict == VERDICT_CRASH)
        entry->ending = g_strdup(failure->ending);
    entry->call = g_strdup(failure->call);
    entry->reason =
        g_strdup_printf("Recorded at version %s as %s: %.*s", loop->version,
                        verdict_names[failure->verdict], (int)strcspn(message, ";\n"), message);
    return entry;
}

void known_record(struct known *known, const struct description *loop,
                  const struct case_result *result)
{
    for (guint i = 0; i < result->failures->len; i++) {
        const struct failure *failure = result->failures->pdata[i];
        if (!failure->known)
            g_ptr_array_add(known->deviations, entry_for(loop, result, failure));
    }
}

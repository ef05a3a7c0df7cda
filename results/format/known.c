#include "results/format/known.h"

#include <fnmatch.h>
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
            {"case", offsetof(struct deviation, name), FIELD_TEXT, .required = true},
            FIELD(deviation, rule, FIELD_TEXT),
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

bool known_add(struct known *known, const char *name, const char *text, GError **error)
{
    struct known *more = schema_read(&known_schema, KNOWN_FORMAT, name, text, strlen(text), error);
    bool ok = more != NULL;
    for (guint i = 0; ok && i < more->deviations->len; i++) {
        const struct deviation *entry = more->deviations->pdata[i];
        g_strstrip(entry->loop);
        g_strstrip(entry->name);
        if (entry->rule != NULL)
            g_strstrip(entry->rule);
        if (entry->versions != NULL &&
            !g_regex_match_simple("^\\s*+(\\*\\s*|(" BOUND "[\\s,]*+)++)$", entry->versions, 0, 0))
            ok = error_set(error, ERROR_INPUT,
                           "%s: $.deviations[%u].versions must be like \"*\", \"1.44\" or "
                           "\">=1.45 <1.48\", not \"%s\"",
                           name, i, entry->versions);
        else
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

bool case_matches(const char *glob, const char *suite, const char *name)
{
    g_autofree char *full = g_strjoin("/", suite, name, NULL);
    g_autofree char *pattern = normalized(glob),
                    *text = normalized(strchr(glob, '/') ? full : name);
    return fnmatch(pattern, text, 0) == 0;
}

static bool lists(const struct deviation *entry, const struct description *loop,
                  const struct case_result *result)
{
    return g_ascii_strcasecmp(entry->loop, loop->name) == 0 &&
           case_matches(entry->name, result->suite, result->name) &&
           (entry->versions == NULL || version_in_range(loop->version, entry->versions));
}

static bool covers_rule(const struct deviation *entry, const struct case_result *result)
{
    return entry->rule == NULL || (result->broken_rule != NULL &&
                                   g_ascii_strcasecmp(entry->rule, result->broken_rule) == 0);
}

const struct deviation *known_find(const struct known *known, const struct description *loop,
                                   const struct case_result *result)
{
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        if (lists(entry, loop, result) && covers_rule(entry, result))
            return entry;
    }
    return NULL;
}

static bool explains(const struct deviation *entry, const struct case_result *result)
{
    if (!verdict_is_failure(result->verdict))
        return result->verdict == VERDICT_PASS && strpbrk(entry->name, "*?[") == NULL;
    return covers_rule(entry, result);
}

void known_apply(const struct known *known, const struct description *loop,
                 struct case_result *result)
{
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        if (lists(entry, loop, result) && explains(entry, result)) {
            result->known = verdict_is_failure(result->verdict);
            result->by_design = result->known && entry->by_design;
            g_free(result->known_reason);
            g_free(result->known_link);
            result->known_reason = g_strdup(entry->reason);
            result->known_link = g_strdup(entry->link);
            return;
        }
    }
}

void known_record(struct known *known, const struct description *loop,
                  const struct case_result *result)
{
    g_autofree char *name = g_strjoin("/", result->suite, result->name, NULL);
    g_autoptr(GRegex) wildcards = g_regex_new("[\\\\*?[]", 0, 0, NULL);
    const char *message = result->message != NULL ? result->message : "";
    struct deviation *entry = schema_new(&deviation_schema);
    entry->loop = g_strdup(loop->name);
    entry->name = g_regex_replace(wildcards, name, -1, 0, "\\\\\\0", 0, NULL);
    entry->rule = g_strdup(result->broken_rule);
    entry->reason =
        g_strdup_printf("Recorded at version %s as %s: %.*s", loop->version,
                        verdict_names[result->verdict], (int)strcspn(message, ";\n"), message);
    g_ptr_array_add(known->deviations, entry);
}

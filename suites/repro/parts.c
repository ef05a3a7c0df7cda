#include "suites/repro/parts.h"

#include <string.h>

#include "adapters/harness/common/files.h"

#define CONDITION "//@"

struct part {
    char **lines;
    bool is_of_scenario;
    enum {
        PART_UNSEEN,
        PART_OPEN,     /* what it uses is being written */
        PART_DECLARED, /* and one of those needed its prototype */
        PART_WRITTEN,
    } state;
};

struct parts {
    GHashTable *by_name;      /* struct part */
    GPtrArray *includes;      /* lines */
    GPtrArray *required;      /* names */
    GHashTable *used;         /* every name in the program so far; a member is after a dot */
    GPtrArray *substitutions; /* each word, and then its text */
    GRegex *names;
    GString *text[2]; /* by `is_of_scenario` */
};

static void free_part(void *data)
{
    struct part *part = data;
    g_strfreev(part->lines);
    g_free(part);
}

struct parts *parts_new(void)
{
    struct parts *parts = g_new(struct parts, 1);
    *parts = (struct parts){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_part),
        g_ptr_array_new_with_free_func(g_free),
        g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_ptr_array_new_with_free_func(g_free),
        /* Comments and strings are skipped. The first group marks a member. */
        g_regex_new("(?://.*|\"(?:\\\\.|[^\"\\\\])*\")(*SKIP)(*FAIL)|(\\.|->)?\\b([A-Za-z_]\\w*)",
                    G_REGEX_RAW, 0, NULL),
        {g_string_new(NULL), g_string_new(NULL)},
    };
    return parts;
}

void parts_free(struct parts *parts)
{
    g_hash_table_unref(parts->by_name);
    g_ptr_array_unref(parts->includes);
    g_ptr_array_unref(parts->required);
    g_hash_table_unref(parts->used);
    g_ptr_array_unref(parts->substitutions);
    g_regex_unref(parts->names);
    g_string_free(parts->text[0], TRUE);
    g_string_free(parts->text[1], TRUE);
    g_free(parts);
}

/* ---- Adding ---- */

/* The first group of the first match, in a new string; or NULL. */
static char *first_group(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void add_definition(struct parts *parts, bool is_of_scenario, const char *text)
{
    char *name = first_group(
        "^(?|#define (\\w+)|(?:struct|union) (\\w+) \\{|\\w[\\w *]*?(\\w+)(?:[(\\[,;]| =))", text);
    if (name == NULL || parts_have(parts, name))
        return g_free(name);
    struct part *part = g_new0(struct part, 1);
    part->lines = g_strsplit(text, "\n", 0);
    part->is_of_scenario = is_of_scenario;
    g_hash_table_insert(parts->by_name, name, part);
}

void parts_add_file(struct parts *parts, const char *name)
{
    g_autofree char *path = g_strdup_printf("suites/repro/parts/%s.inc", name);
    g_auto(GStrv) paragraphs = g_strsplit(files_built_in(path), "\n\n", 0);
    g_auto(GStrv) heading = g_strsplit(paragraphs[0], "\n", 0);
    for (char **line = heading; *line != NULL; line++)
        if (g_str_has_prefix(*line, "#include"))
            g_ptr_array_add(parts->includes, g_strdup(*line));
    for (char **paragraph = paragraphs + 1; *paragraph != NULL; paragraph++)
        add_definition(parts, false, g_strchomp(*paragraph));
}

void parts_add(struct parts *parts, bool is_of_scenario, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_definition(parts, is_of_scenario, text);
}

void parts_substitute(struct parts *parts, const char *word, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(parts->substitutions, g_strdup(word));
    g_ptr_array_add(parts->substitutions, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

bool parts_have(const struct parts *parts, const char *name)
{
    return g_hash_table_contains(parts->by_name, name);
}

void parts_enable(struct parts *parts, const char *name)
{
    g_hash_table_add(parts->used, g_strdup(name));
}

void parts_require(struct parts *parts, const char *name)
{
    g_ptr_array_add(parts->required, g_strdup(name));
}

/* ---- Assembling ---- */

/* A string of the scenario may hold anything, so its lines have no conditions. */
static const char *condition_of(const char *line, bool is_of_scenario)
{
    return is_of_scenario ? NULL : strstr(line, CONDITION);
}

static bool is_kept(const struct parts *parts, const char *line, const char *condition)
{
    if (condition == NULL)
        return true;
    const char *names = condition + strlen(CONDITION);
    g_autofree char *member = *names == '\0' ? first_group("(\\w+);", line) : NULL;
    g_autofree char *access = g_strconcat(".", member, NULL);
    g_auto(GStrv) list = g_strsplit(member != NULL ? access : names, " ", 0);
    for (char **name = list; *name != NULL; name++)
        if (g_hash_table_contains(parts->used, *name))
            return true;
    return false;
}

/* The lines that are kept, without their conditions, in a new string. */
static char *text_of(const struct parts *parts, char **lines, bool is_of_scenario)
{
    GString *text = g_string_new(NULL);
    for (; *lines != NULL; lines++) {
        const char *condition = condition_of(*lines, is_of_scenario);
        g_autofree char *code =
            g_strndup(*lines, condition != NULL ? (size_t)(condition - *lines) : strlen(*lines));
        if (strcmp(code, "{") == 0)
            g_string_insert(text, (gssize)text->len - 1, " {");
        else if (is_kept(parts, *lines, condition) &&
                 !g_str_has_prefix(code, "    /* clang-format"))
            g_string_append_printf(text, "%s\n", g_strchomp(code));
    }
    return g_string_free(text, FALSE);
}

static void write_prototype(struct parts *parts, const struct part *part)
{
    g_autofree char *text = text_of(parts, part->lines, part->is_of_scenario);
    g_autofree char *head = first_group("^(static [^{]*\\)) \\{", text);
    if (head != NULL)
        g_string_append_printf(parts->text[part->is_of_scenario], "%s;\n", head);
}

/* Writes a definition below those that it uses. */
static void write_part(struct parts *parts, const char *name, const struct part *user)
{
    struct part *part = g_hash_table_lookup(parts->by_name, name);
    if (part != NULL && part != user && part->state == PART_OPEN) {
        part->state = PART_DECLARED;
        write_prototype(parts, part);
    }
    if (part == NULL || part->state != PART_UNSEEN)
        return;
    part->state = PART_OPEN;
    g_autofree char *text = text_of(parts, part->lines, part->is_of_scenario);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(parts->names, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *access = g_match_info_fetch(match, 1);
        g_autofree char *used = g_match_info_fetch(match, 2);
        g_hash_table_add(parts->used, g_strconcat(*access != '\0' ? "." : "", used, NULL));
        if (*access == '\0')
            write_part(parts, used, part);
    }
    part->state = PART_WRITTEN;
    const bool is_one_line = strchr(text, '\n')[1] == '\0';
    GString *out = parts->text[part->is_of_scenario];
    /* Definitions of one line follow each other with no gap. */
    if (out->len > 0 && !(is_one_line && !g_str_has_suffix(out->str, "}\n") &&
                          !g_str_has_suffix(out->str, "\n};\n")))
        g_string_append_c(out, '\n');
    g_string_append(out, text);
}

static void write_all(struct parts *parts)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, parts->by_name);
    for (void *part; g_hash_table_iter_next(&each, NULL, &part);)
        ((struct part *)part)->state = PART_UNSEEN;
    g_string_truncate(parts->text[0], 0);
    g_string_truncate(parts->text[1], 0);
    write_part(parts, "handle", NULL);
    for (guint i = 0; i < parts->required->len; i++)
        write_part(parts, parts->required->pdata[i], NULL);
    write_part(parts, "main", NULL);
}

/* ---- Inlining ---- */

/* The line of a function's only call, if that has the parameters' names as its arguments and is not
 * under a condition; or NULL. */
static const char *only_call(const GString *text, const char *name, const char *parameters)
{
    g_autofree char *word = g_strdup_printf("\\b%s\\b", name);
    g_auto(GStrv) pieces = g_regex_split_simple(word, text->str, G_REGEX_RAW, 0);
    g_autoptr(GRegex) types = g_regex_new("^void$|[^,]*?(\\w+(?:, |$))", 0, 0, NULL);
    g_autofree char *arguments = g_regex_replace(types, parameters, -1, 0, "\\1", 0, NULL);
    g_autofree char *call = g_strdup_printf("\n    %s(%s);\n", name, arguments);
    return g_strv_length(pieces) == 3 ? strstr(text->str, call) : NULL;
}

/* Returns false if there is no such function left. */
static bool inline_one(GString *text)
{
    g_autoptr(GRegex) function =
        g_regex_new("\\n\\nstatic void (\\w+)\\((.*)\\) \\{((?:\\n    (?!.*return).*)+)\\n\\}",
                    G_REGEX_RAW, 0, NULL);
    g_autofree char *before = g_strdup(text->str);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(function, before, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        const char *call = only_call(text, groups[1], groups[2]);
        if (call == NULL)
            continue;
        const gssize place = call - text->str;
        g_string_erase(text, place, strchr(call + 1, '\n') - call);
        g_string_insert(text, place, groups[3]);
        g_string_replace(text, groups[0], "", 1);
        return true;
    }
    return false;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *parts_assemble(struct parts *parts)
{
    /* Each name that is added may keep further lines. */
    for (guint before = G_MAXUINT; before != g_hash_table_size(parts->used);) {
        before = g_hash_table_size(parts->used);
        write_all(parts);
    }
    g_ptr_array_sort(parts->includes, by_text);
    g_ptr_array_add(parts->includes, NULL);
    g_autofree char *includes = text_of(parts, (char **)parts->includes->pdata, false);
    for (guint i = 0; i < parts->substitutions->len; i += 2)
        g_string_replace(parts->text[0], parts->substitutions->pdata[i],
                         parts->substitutions->pdata[i + 1], 0);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s\n%s\n%s", includes, parts->text[0]->str, parts->text[1]->str);
    while (inline_one(text))
        continue;
    return g_string_free(text, FALSE);
}

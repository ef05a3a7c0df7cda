#include "bench/program/profile.h"

#include <string.h>

static void add(GHashTable *table, const char *name, double amount)
{
    double *sum = g_hash_table_lookup(table, name);
    if (sum == NULL) {
        sum = g_new0(double, 1);
        g_hash_table_insert(table, g_strdup(name), sum);
    }
    *sum += amount;
}

/* Without a symbol's version, or what the compiler adds to the name of a copy. */
static char *function_name(const char *symbol, const char *object)
{
    if (!g_str_has_prefix(symbol, "0x"))
        return g_strndup(symbol, strcspn(symbol, "@."));
    g_autofree char *file = g_path_get_basename(object);
    return g_strdup_printf("unnamed functions of %.*s", (int)strcspn(file, "."), file);
}

struct profile profile_read(const char *text)
{
    const struct profile profile = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    const char *object = "", *called_object = NULL, *called = "";
    g_autofree char *function = g_strdup("");
    for (char **at = lines; *at != NULL; at++) {
        const char *line = *at, *value = line + strcspn(line, "= ");
        value += *value != '\0';
        if (g_str_has_prefix(line, "ob=")) {
            object = value;
        } else if (g_str_has_prefix(line, "fn=")) {
            g_free(function);
            function = function_name(value, object);
        } else if (g_str_has_prefix(line, "cob=")) {
            called_object = value;
        } else if (g_str_has_prefix(line, "cfn=")) {
            called = value;
        } else if (g_str_has_prefix(line, "calls=") && at[1] != NULL) {
            g_autofree char *name = function_name(called, called_object ?: object);
            g_autofree char *call = g_strconcat(function, " → ", name, NULL);
            add(profile.calls, call, g_ascii_strtod(value, NULL));
            called_object = NULL;
            at++; /* The next line has the cost of those calls, which their function has too. */
        } else if (g_ascii_isdigit(*line)) {
            add(profile.instructions, function, g_ascii_strtod(value, NULL));
        }
    }
    return profile;
}

void profile_clear(struct profile *profile)
{
    g_hash_table_unref(profile->instructions);
    g_hash_table_unref(profile->calls);
}

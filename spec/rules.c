#include "spec/rules.h"

#include <string.h>

#include "adapters/harness/common/files.h"

/* Puts the value of each allowance in the place of its name. */
static char *with_allowances(GKeyFile *file, const char *rule)
{
    g_autofree char *written = g_key_file_get_value(file, rule, "text", NULL);
    GString *text = g_string_new(written);
    g_auto(GStrv) ids = g_key_file_get_groups(file, NULL);
    for (char **id = ids; *id != NULL && strchr(text->str, '{') != NULL; id++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, *id, NULL, NULL);
        for (char **key = keys; *key != NULL; key++) {
            if (!g_ascii_isupper(**key))
                continue;
            g_autofree char *name = g_strdup_printf("{%s}", *key);
            g_autofree char *value = g_key_file_get_value(file, *id, *key, NULL);
            g_string_replace(text, name, value, 0);
        }
    }
    return g_string_free(text, FALSE);
}

static void load_into(GPtrArray *rules)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_data(file, files_built_in("spec/rules.ini"), (gsize)-1, 0, NULL))
        g_error("spec/rules.ini is not a valid key file");
    g_auto(GStrv) ids = g_key_file_get_groups(file, NULL);
    for (char **id = ids; *id != NULL; id++) {
        g_autofree char *profile = g_key_file_get_value(file, *id, "profile", NULL);
        g_autofree char *kind = g_key_file_get_value(file, *id, "kind", NULL);
        struct rule *rule = g_new(struct rule, 1);
        rule->id = g_strdup(*id);
        rule->profile = g_strcmp0(profile, "core") == 0 ? LC_PROFILE_CORE : LC_PROFILE_NODE;
        rule->hardening = g_strcmp0(kind, "hardening") == 0;
        rule->text = with_allowances(file, *id);
        rule->reason = g_key_file_get_value(file, *id, "reason", NULL);
        rule->source = g_key_file_get_value(file, *id, "source", NULL);
        rule->split_from = g_key_file_get_value(file, *id, "split-from", NULL);
        g_ptr_array_add(rules, rule);
    }
}

const GPtrArray *rules_all(void)
{
    static GPtrArray *rules;
    static gsize loaded;
    if (g_once_init_enter(&loaded)) {
        rules = g_ptr_array_new();
        load_into(rules);
        g_once_init_leave(&loaded, 1);
    }
    return rules;
}

const struct rule *rule_find(const char *id)
{
    const GPtrArray *rules = rules_all();
    for (guint i = 0; i < rules->len; i++) {
        const struct rule *rule = rules->pdata[i];
        if (g_ascii_strcasecmp(rule->id, id) == 0)
            return rule;
    }
    return NULL;
}

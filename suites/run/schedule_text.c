#include "suites/run/schedule_text.h"

#include "adapters/harness/common/errors.h"

static const char *const side_names[] = {[SIDE_LOOP] = "loop", [SIDE_OTHER] = "other"};

char *schedule_print(const struct schedule *schedule)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < schedule->count; i++) {
        const struct preemption *preemption = &schedule->preemptions[i];
        g_string_append_printf(text, "%s%s:", i > 0 ? "," : "",
                               side_names[side_held_in(schedule, i)]);
        g_string_append_uri_escaped(text, preemption->object, NULL, FALSE);
        g_string_append_printf(text, "+0x%x:%u", preemption->offset, preemption->occurrence);
    }
    return g_string_free(text, FALSE);
}

static bool add_preemption(struct schedule *schedule, const char *text)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "\\A\\s*(loop|other):([^+:]+)\\+0x([0-9a-fA-F]{1,8}):([1-9][0-9]{0,8})\\s*\\z", text, 0, 0);
    if (g_strv_length(parts) < 5 || schedule->count == PREEMPTION_LIMIT)
        return false;
    const enum side side = g_str_equal(parts[1], side_names[SIDE_LOOP]) ? SIDE_LOOP : SIDE_OTHER;
    if (schedule->count == 0)
        schedule->first = side;
    g_autofree char *object = g_uri_unescape_string(parts[2], NULL);
    struct preemption *preemption = &schedule->preemptions[schedule->count];
    g_strlcpy(preemption->object, object ?: "", sizeof preemption->object);
    preemption->offset = (uint32_t)g_ascii_strtoull(parts[3], NULL, 16);
    preemption->occurrence = (uint32_t)g_ascii_strtoull(parts[4], NULL, 10);
    return object != NULL && side == side_held_in(schedule, schedule->count++);
}

bool schedule_parse(const char *text, struct schedule *schedule, GError **error)
{
    *schedule = (struct schedule){0};
    g_auto(GStrv) preemptions = g_strsplit(text, ",", 0);
    bool is_valid = *preemptions != NULL;
    for (char **preemption = preemptions; is_valid && *preemption != NULL; preemption++)
        is_valid = add_preemption(schedule, *preemption);
    return is_valid || error_set(error, ERROR_INPUT,
                                 "--schedule takes the text that a failed race prints, such as "
                                 "other:libuv.so.1+0x9d4c:1, and not '%s'",
                                 text);
}

#include "adapters/harness/parent/backtrace.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "adapters/harness/parent/process.h"

#define LOOKUP_TIME_LIMIT (UINT64_C(10) * 1000000000)

/* Such as "on_timer at adapter.c:41", or NULL without debugging information. */
static char *look_up_source(const char *object, const char *offset)
{
    g_auto(GStrv) environment = g_get_environ();
    const struct process_request request = {
        .argv = (const char *[]){"addr2line", "--functions", "--demangle", "--basenames", "--exe",
                                 object, offset, NULL},
        .environment = (const char *const *)environment,
        .time_limit = LOOKUP_TIME_LIMIT,
    };
    struct process_result result;
    process_run(&request, &result);
    g_auto(GStrv) lines = g_strsplit(result.output, "\n", 0);
    if (result.end != PROCESS_EXITED || result.code != 0 || g_strv_length(lines) != 3 ||
        lines[1][0] == '?' || strstr(lines[1], ":?") != NULL)
        return NULL;
    return g_strdup_printf("%s at %.*s", lines[0], (int)strcspn(lines[1], " "), lines[1]);
}

static char *describe_frame(const char *object, const char *offset, const char *symbol)
{
    g_autofree char *name = g_path_get_basename(object);
    g_autofree char *source = look_up_source(object, offset);
    if (source != NULL)
        return g_strdup_printf("%s (%s)", source, name);
    if (*symbol != '\0')
        return g_strdup_printf("%s (%s+%s)", symbol, name, offset);
    return g_strdup_printf("%s+%s", name, offset);
}

/* One bug crashes many cases in the same place, so each frame is looked up once. */
static void append_frame(GString *text, const struct stack_frame *frame)
{
    static GMutex lock;
    static GHashTable *described;
    g_autofree char *object = g_strndup(frame->object, sizeof frame->object);
    g_autofree char *symbol = g_strndup(frame->symbol, sizeof frame->symbol);
    g_autofree char *offset = g_strdup_printf("0x%" PRIx64, frame->offset);
    g_autofree char *key = g_strconcat(object, "+", offset, NULL);

    g_mutex_lock(&lock);
    if (described == NULL)
        described = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(described, key))
        g_hash_table_insert(described, g_strdup(key), describe_frame(object, offset, symbol));
    g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "",
                           (const char *)g_hash_table_lookup(described, key));
    g_mutex_unlock(&lock);
}

char *backtrace_describe_frame(const struct stack_frame *frame)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_frame(text, frame);
    return g_utf8_make_valid(text->str, -1);
}

char *backtrace_describe(const struct stack_frame frames[RECORD_FRAMES])
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < RECORD_FRAMES && frames[i].object[0] != '\0'; i++)
        append_frame(text, &frames[i]);
    return text->len > 0 ? g_utf8_make_valid(text->str, -1) : NULL;
}

uint64_t backtrace_site(const struct stack_frame frames[RECORD_FRAMES])
{
    for (size_t i = 0; i < RECORD_FRAMES && frames[i].object[0] != '\0'; i++)
        if (g_strstr_len(frames[i].object, sizeof frames[i].object, "/libc.so") == NULL)
            return frames[i].offset;
    return 0;
}

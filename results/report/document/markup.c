#include "results/report/document/markup.h"

#include <string.h>

/* XML 1.0 cannot hold a control character, not even as a reference. A bidirectional override would
 * reverse the report's own text after it. */
static void append_without_controls(GString *out, const char *text)
{
    static GRegex *control;
    if (g_once_init_enter(&control))
        g_once_init_leave(&control,
                          g_regex_new("&#x[189]?[0-9a-f];|[\\x{80}-\\x{9F}\\x{202A}-\\x{202E}"
                                      "\\x{2066}-\\x{2069}\\x{FFFE}\\x{FFFF}]",
                                      0, 0, NULL));
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *clean = g_regex_replace_literal(control, valid, -1, 0, "\uFFFD", 0, NULL);
    g_string_append(out, clean);
}

void markup_vprintf(GString *out, const char *format, va_list arguments)
{
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    append_without_controls(out, markup);
}

void markup_printf(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    markup_vprintf(out, format, arguments);
    va_end(arguments);
}

bool is_web_address(const char *text)
{
    return g_regex_match_simple("\\Ahttps?://[\\w.~:/?#@!$&'()*+,;=%-]+\\z", text, 0, 0);
}

char *shortened(const char *text, long length)
{
    if (g_utf8_strlen(text, -1) <= length)
        return g_strdup(text);
    g_autofree char *head = g_utf8_substring(text, 0, length - 1);
    return g_strconcat(head, "…", NULL);
}

/* Forges find mentions, references, emoji and addresses in the text of the rendered page, where a
 * backslash is gone. An empty comment splits that text, and leaves nothing for a reader to copy. */
static char *break_autolinks(const char *text)
{
    g_autoptr(GRegex) start =
        g_regex_new("(?<!\\w)@(?=\\w)|[#!](?=\\d)|:(?=//|[\\w+\\\\-]+:)|\\bwww(?=\\.)",
                    G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace(start, text, -1, 0, "\\0<!-- -->", 0, NULL);
}

void markdown_append(GString *out, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '<')
            g_string_append(escaped, "&lt;");
        else if (*at == '>')
            g_string_append(escaped, "&gt;");
        else if (*at == '&')
            g_string_append(escaped, "&amp;");
        else if (strchr("\\`*_[]|~#$", *at) != NULL)
            g_string_append_printf(escaped, "\\%c", *at);
        else
            g_string_append_c(escaped, g_ascii_iscntrl(*at) ? ' ' : *at);
    }
    g_autofree char *inert = break_autolinks(escaped->str);
    append_without_controls(out, inert);
}

#include "results/report/markup.h"

#include <string.h>

enum {
    MARKDOWN_LENGTH = 300
};

void markup_printf(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);

    /* XML 1.0 has no way to write a control character, not even as a reference. */
    static GRegex *control;
    if (g_once_init_enter(&control))
        g_once_init_leave(&control, g_regex_new("&#x1?[0-9a-f];|[\\x{FFFE}\\x{FFFF}]", 0, 0, NULL));
    g_autofree char *valid = g_utf8_make_valid(markup, -1);
    g_autofree char *clean = g_regex_replace_literal(control, valid, -1, 0, "\uFFFD", 0, NULL);
    g_string_append(out, clean);
}

void markup_link(GString *out, const char *text)
{
    if (g_str_has_prefix(text, "https://") || g_str_has_prefix(text, "http://"))
        markup_printf(out, "<a href=\"%s\">%s</a>", text, text);
    else
        markup_printf(out, "%s", text);
}

char *shortened(const char *text, long length)
{
    if (g_utf8_strlen(text, -1) <= length)
        return g_strdup(text);
    g_autofree char *head = g_utf8_substring(text, 0, length - 1);
    return g_strconcat(head, "…", NULL);
}

void markdown_append(GString *out, const char *text)
{
    g_autofree char *cut = shortened(text, MARKDOWN_LENGTH);
    for (const char *at = cut; *at != '\0'; at++) {
        if (strchr("<>&", *at) != NULL)
            g_string_append(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (strchr("\\`*_[]|~#$", *at) != NULL)
            g_string_append_c(g_string_append_c(out, '\\'), *at);
        else
            g_string_append_c(out, g_ascii_iscntrl(*at) ? ' ' : *at);
    }
}

void markdown_paragraph(GString *out, const char *start, const char *text)
{
    g_string_append(out, start);
    markdown_append(out, text);
    g_string_append(out, "\n\n");
}

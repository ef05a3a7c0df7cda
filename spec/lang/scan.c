#include "spec/lang/scan.h"

#include <loopcheck/adapter.h>
#include <string.h>

enum {
    SHOWN_LENGTH = 40, /* characters of a word in a message */
    BYTE_ORDER_MARK = 0xFEFF,
    ZERO_WIDTH_SPACE = 0x200B,
};

static bool at_line_end(const struct scanner *scanner)
{
    return *scanner->at == '\n' || *scanner->at == '\r' || *scanner->at == '\0';
}

static bool at_space(const struct scanner *scanner)
{
    gunichar character = g_utf8_get_char(scanner->at);
    return !at_line_end(scanner) && (g_unichar_isspace(character) || character == '\v' ||
                                     character == BYTE_ORDER_MARK || character == ZERO_WIDTH_SPACE);
}

static void advance(struct scanner *scanner)
{
    scanner->at = g_utf8_next_char(scanner->at);
    scanner->column++;
}

static void skip_space(struct scanner *scanner)
{
    while (at_space(scanner))
        advance(scanner);
    if (*scanner->at == '#')
        while (!at_line_end(scanner))
            advance(scanner);
}

static bool in_word(const struct scanner *scanner)
{
    return !at_line_end(scanner) && !at_space(scanner) && strchr("{};=#", *scanner->at) == NULL;
}

struct token scan_token(struct scanner *scanner)
{
    skip_space(scanner);
    struct token token = {*scanner->at, scanner->at, 0, scanner->line, scanner->column};
    if (in_word(scanner)) {
        token.kind = TOKEN_WORD;
        while (in_word(scanner))
            advance(scanner);
    } else if (!at_line_end(scanner)) {
        advance(scanner);
    } else if (token.kind != TOKEN_END) {
        token.kind = '\n';
        scanner->at += scanner->at[0] == '\r' && scanner->at[1] == '\n' ? 2 : 1;
        scanner->line++;
        scanner->column = 1;
    }
    token.length = (int)(scanner->at - token.text);
    return token;
}

char *scan_rest_of_line(struct scanner *scanner)
{
    skip_space(scanner);
    const char *start = scanner->at, *end = start;
    while (!at_line_end(scanner) && *scanner->at != '#') {
        bool space = at_space(scanner);
        advance(scanner);
        if (!space)
            end = scanner->at;
    }
    return g_strndup(start, (size_t)(end - start));
}

bool token_is(struct token token, const char *keyword)
{
    return token.kind == TOKEN_WORD && strlen(keyword) == (size_t)token.length &&
           g_ascii_strncasecmp(token.text, keyword, (size_t)token.length) == 0;
}

char *token_phrase(struct token token)
{
    if (token.kind == TOKEN_END || token.kind == '\n')
        return g_strdup(token.kind == TOKEN_END ? "the end of the file" : "the end of the line");
    bool cut = g_utf8_strlen(token.text, token.length) > SHOWN_LENGTH;
    int length =
        cut ? (int)(g_utf8_offset_to_pointer(token.text, SHOWN_LENGTH) - token.text) : token.length;
    GString *phrase = g_string_new("'");
    for (int i = 0; i < length; i++)
        g_string_append_printf(phrase, g_ascii_iscntrl(token.text[i]) ? "\\x%02X" : "%c",
                               token.text[i]);
    return g_string_free(g_string_append(phrase, cut ? "...'" : "'"), FALSE);
}

static bool digits_to_number(const char *digits, size_t length, uint64_t max, uint64_t *number)
{
    g_autofree char *text = g_strndup(digits, length);
    return g_ascii_string_to_unsigned(text, 10, 0, max, number, NULL);
}

bool token_to_count(struct token token, uint64_t max, uint64_t *count)
{
    return digits_to_number(token.text, (size_t)token.length, max, count);
}

bool token_to_ns(struct token token, uint64_t max_ms, uint64_t *ns)
{
    size_t whole = strspn(token.text, G_CSET_DIGITS), point = token.text[whole] == '.';
    const char *fraction = token.text + whole + point;
    size_t places = strspn(fraction, G_CSET_DIGITS);
    struct token unit = {TOKEN_WORD, fraction + places,
                         .length = token.length - (int)(whole + point + places)};
    uint64_t ms = 0;
    if (whole + places == 0 || (unit.length > 0 && !token_is(unit, "ms")) ||
        (whole > 0 && !digits_to_number(token.text, whole, max_ms, &ms)))
        return false;

    *ns = ms * LC_MS;
    for (uint64_t i = 0, weight = LC_MS / 10; i < places && weight > 0; i++, weight /= 10)
        *ns += (uint64_t)(fraction[i] - '0') * weight;
    return true;
}

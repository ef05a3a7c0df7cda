#include "adapters/harness/common/text.h"

#include <stdbool.h>
#include <string.h>

enum {
    MAX_EDITS = 2,
    LETTERS_PER_EDIT = 3,
    MAX_NORMALIZED = 512, /* bytes */
};

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* An edit adds, drops or changes a letter, or swaps two. */
static bool is_within(const char *a, const char *b, size_t edits)
{
    for (; *a != '\0' && same(*a, *b); a++)
        b++;
    if (*a == '\0' || *b == '\0')
        return strlen(a) + strlen(b) <= edits;
    if (edits-- == 0)
        return false;
    return is_within(a + 1, b, edits) || is_within(a, b + 1, edits) ||
           is_within(a + 1, b + 1, edits) ||
           (same(a[0], b[1]) && same(a[1], b[0]) && is_within(a + 2, b + 2, edits));
}

char *text_suggest(const char *typed, const char *const *valid)
{
    const size_t most = MIN(MAX_EDITS, strlen(typed) / LETTERS_PER_EDIT);
    for (size_t edits = 0; edits <= most; edits++)
        for (const char *const *name = valid; *name != NULL; name++)
            if (is_within(typed, *name, edits))
                return g_strdup_printf("; did you mean '%s'?", *name);
    return g_strdup("");
}

char *text_quote(const char *word)
{
    bool plain = *word != '\0' &&
                 word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./@=,+:")] == '\0';
    return plain ? g_strdup(word) : g_shell_quote(word);
}

char *text_normalize(const char *text, size_t length)
{
    if (length > MAX_NORMALIZED)
        return g_strndup(text, length);
    return g_utf8_normalize(text, (gssize)length, G_NORMALIZE_NFC);
}

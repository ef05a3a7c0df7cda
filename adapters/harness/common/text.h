/* Small operations on text. Each returns a new string, which the caller frees with g_free. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <glib.h>

/* The word, quoted if a shell needs that. */
char *text_quote(const char *word);

/* The UTF-8 text in Unicode's composed form, since file systems and editors encode accents in
 * different ways. Normalizing takes quadratic time in a run of accents, so a text of more than 512
 * bytes is returned unchanged. */
char *text_normalize(const char *text, size_t length);

/* "; did you mean 'NAME'?" with the nearest of the valid names, or "" if none is near. */
char *text_suggest(const char *typed, const char *const *valid);

#endif

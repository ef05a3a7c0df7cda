/* The folder that a `new` command writes. */
#ifndef COMMON_SCAFFOLD_H
#define COMMON_SCAFFOLD_H

#include <glib.h>
#include <stdbool.h>

/* A built-in file in a new string, with `name` for each @NAME@. For each @PREFIX@ it has the folder
 * that holds bin/ and include/, as a word for the shell within a Makefile. */
char *scaffold_text(const char *template, const char *name);

/* Makes the folder, which must not exist, and writes a list from files_new whose paths are relative
 * to it. */
bool scaffold_write(const char *folder, const GPtrArray *files, GError **error);

#endif

/* Reading users' files, and writing files that are never seen half-written. */
#ifndef COMMON_FILES_H
#define COMMON_FILES_H

#include <glib.h>
#include <stdbool.h>

/* A UTF-8 file of at most `limit` bytes, less its byte-order mark. "-" is standard input. */
char *files_read_text(const char *path, size_t limit, GError **error);

/* What a message calls a file that is read. */
const char *files_name(const char *path);

/* A file that was built into the program, by its path in the source tree. */
const char *files_built_in(const char *path);

/* Finds out early whether `path`, unless it is NULL, could be written. */
bool files_check_writable(const char *path, GError **error);

struct text_file {
    char *path, *text;
};

/* Writes each struct text_file; a path of "-" is standard output. No file is replaced until all are
 * on disk, and an interrupt waits until that is over. A file that is replaced keeps its mode. */
bool files_write(const GPtrArray *files, GError **error);

/* The same for paths that are relative to `folder`. It makes the folders that they need. */
bool files_write_below(const char *folder, const GPtrArray *files, GError **error);

/* An empty list for files_write. files_add takes over the text. */
GPtrArray *files_new(void);
void files_add(GPtrArray *files, const char *path, char *text);

/* A path relative to the lib/loopcheck folder that goes with the running program, in a new string.
 */
char *private_path(const char *name);

bool is_same_file(const char *one, const char *other);

#endif

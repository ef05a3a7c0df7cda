#include "adapters/harness/common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "adapters/harness/common/errors.h"

struct bytes {
    char *data; /* with room for a terminator */
    size_t length;
};

/* Returns 0 or an errno, which is EFBIG past the limit. A GString would abort under `ulimit -v`. */
static int read_bytes(FILE *file, size_t limit, struct bytes *bytes)
{
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
        (size_t)status.st_size > limit)
        return EFBIG;
    for (size_t room = 65536;; room = MIN(2 * room, limit + 1)) {
        char *grown = g_try_realloc(bytes->data, room);
        if (grown == NULL)
            return ENOMEM;
        bytes->data = grown;
        bytes->length += fread(grown + bytes->length, 1, room - bytes->length, file);
        if (bytes->length > limit)
            return EFBIG;
        if (bytes->length < room)
            return ferror(file) ? errno : 0;
    }
}

const char *files_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool read_file(const char *path, size_t limit, struct bytes *bytes, GError **error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    const int problem = file != NULL ? read_bytes(file, limit, bytes) : errno;
    if (file != NULL && file != stdin)
        fclose(file);

    if (problem == EFBIG)
        error_set(error, ERROR_INPUT, "%s is larger than the limit of %zu MiB", files_name(path),
                  limit >> 20);
    else if (problem != 0)
        error_set(error, problem == ENOMEM ? ERROR_SYSTEM : ERROR_INPUT, "cannot read %s: %s",
                  files_name(path), g_strerror(problem));
    return file != NULL && problem == 0;
}

char *files_read_text(const char *path, size_t limit, GError **error)
{
    struct bytes bytes = {0};
    const bool ok = read_file(path, limit, &bytes, error);
    g_autofree char *text = bytes.data;
    if (!ok)
        return NULL;
    text[bytes.length] = '\0';
    if (g_str_has_prefix(text, "\xEF\xBB\xBF")) {
        bytes.length -= 3;
        memmove(text, text + 3, bytes.length + 1);
    }

    const char *end;
    if (g_utf8_validate_len(text, bytes.length, &end))
        return g_steal_pointer(&text);
    unsigned line = 1, column = 1;
    for (const char *at = text; at < end; at = g_utf8_next_char(at)) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    error_set(error, ERROR_INPUT,
              "%s:%u:%u: expected UTF-8 text, found the byte 0x%02X; if this is UTF-16 or another "
              "encoding, save it as UTF-8",
              files_name(path), line, column, (unsigned char)*end);
    return NULL;
}

const char *files_built_in(const char *path)
{
    g_autofree char *name = g_strconcat("/", path, NULL);
    g_autoptr(GBytes) bytes = g_resources_lookup_data(name, 0, NULL);
    g_assert(bytes != NULL);
    return g_bytes_get_data(bytes, NULL); /* in the program's own image, and terminated */
}

static bool cannot_write(const char *path, int number, GError **error)
{
    return error_set(error, ERROR_SYSTEM, "cannot write %s: %s", path, g_strerror(number));
}

/* Standard output, a device or a pipe is written to, never replaced. */
static bool is_stream(const char *path)
{
    return g_regex_match_simple("^(-|/dev/std(out|err)|/dev/fd/\\d+)$", path, 0, 0) ||
           (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

bool files_check_writable(const char *path, GError **error)
{
    if (path != NULL && g_file_test(path, G_FILE_TEST_IS_DIR))
        return cannot_write(path, EISDIR, error);
    if (path == NULL || is_stream(path))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *inside = g_build_filename(folder, ".", NULL);
    return g_access(inside, W_OK) == 0 || cannot_write(path, errno, error);
}

/* Opens a new file that will replace `destination`, with the same permissions if that exists. */
static FILE *open_draft(const char *draft, const char *destination)
{
    struct stat old;
    const bool replaces = stat(destination, &old) == 0;
    const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (fd < 0)
        return NULL;
    if (replaces)
        fchmod(fd, old.st_mode & ACCESSPERMS); /* a file system without modes may refuse */
    return fdopen(fd, "w");
}

/* Writes the text and closes `out`. If that is NULL, errno says why. */
static bool write_to(FILE *out, const struct text_file *file, GError **error)
{
    if (out == NULL)
        return cannot_write(file->path, errno, error);
    int problem = fputs(file->text, out) == EOF || fflush(out) != 0 ? errno : 0;
    if (out != stdout && fclose(out) != 0 && problem == 0)
        problem = errno;
    return problem == 0 || cannot_write(file->path, problem, error);
}

/* A link stays a link: its target is what gets replaced. */
static char *destination_of(const char *path)
{
    char resolved[PATH_MAX];
    return g_strdup(realpath(path, resolved) != NULL ? resolved : path);
}

static bool replace_all(const GPtrArray *files, GError **error)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) destinations = g_ptr_array_new_with_free_func(g_free);
    bool ok = true;
    for (guint i = 0; ok && i < files->len; i++) {
        const struct text_file *file = files->pdata[i];
        if (is_stream(file->path))
            continue;
        char *destination = destination_of(file->path);
        char *draft = g_strdup_printf("%s.%08x.part", destination, g_random_int());
        g_ptr_array_add(destinations, destination);
        g_ptr_array_add(drafts, draft);
        ok = write_to(open_draft(draft, destination), file, error);
    }
    for (guint i = 0; i < drafts->len; i++) {
        if (ok && g_rename(drafts->pdata[i], destinations->pdata[i]) != 0)
            ok = cannot_write(destinations->pdata[i], errno, error);
        if (!ok)
            g_unlink(drafts->pdata[i]);
    }
    return ok;
}

bool files_write(const GPtrArray *files, GError **error)
{
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is an error like a full disk */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool ok = replace_all(files, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    for (guint i = 0; ok && i < files->len; i++) {
        const struct text_file *file = files->pdata[i];
        if (is_stream(file->path))
            ok = write_to(strcmp(file->path, "-") == 0 ? stdout : fopen(file->path, "we"), file,
                          error);
    }
    return ok;
}

bool files_write_below(const char *folder, const GPtrArray *files, GError **error)
{
    g_autoptr(GPtrArray) inside = files_new();
    for (guint i = 0; i < files->len; i++) {
        const struct text_file *file = files->pdata[i];
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (g_mkdir_with_parents(parent, 0777) != 0)
            return error_set(error, ERROR_SYSTEM, "cannot make the folder %s: %s", parent,
                             g_strerror(errno));
        files_add(inside, path, g_strdup(file->text));
    }
    return files_write(inside, error);
}

static void free_file(void *data)
{
    struct text_file *file = data;
    g_free(file->path);
    g_free(file->text);
    g_free(file);
}

GPtrArray *files_new(void)
{
    return g_ptr_array_new_with_free_func(free_file);
}

void files_add(GPtrArray *files, const char *path, char *text)
{
    struct text_file *file = g_new(struct text_file, 1);
    file->path = g_strdup(path);
    file->text = text;
    g_ptr_array_add(files, file);
}

char *private_path(const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *relative = g_build_filename("..", "..", "lib", "loopcheck", name, NULL);
    return g_canonicalize_filename(relative, program);
}

bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

#include "adapters/harness/parent/coverage.h"

#include <gio/gio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"

struct coverage {
    GMutex lock;
    GHashTable *objects; /* by path, a table of how many runs reached each offset */
    unsigned count;
};

struct coverage *coverage_new(void)
{
    struct coverage *coverage = g_new0(struct coverage, 1);
    coverage->objects =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    g_hash_table_unref(coverage->objects);
    g_free(coverage);
}

static unsigned runs_at(GHashTable *runs, uint32_t offset)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(runs, GUINT_TO_POINTER(offset)));
}

unsigned coverage_add(struct coverage *coverage, const struct blocks *blocks)
{
    const uint32_t count = MIN(blocks->count, BLOCK_LIMIT);
    if (count == 0)
        return 0;
    g_autofree char *path = g_strndup(blocks->object, sizeof blocks->object);
    g_mutex_lock(&coverage->lock);
    if (!g_hash_table_contains(coverage->objects, path))
        g_hash_table_insert(coverage->objects, g_strdup(path), g_hash_table_new(NULL, NULL));
    GHashTable *runs = g_hash_table_lookup(coverage->objects, path);
    unsigned added = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t offset = blocks->offsets[i];
        added += (unsigned)g_hash_table_insert(runs, GUINT_TO_POINTER(offset),
                                               GUINT_TO_POINTER(runs_at(runs, offset) + 1));
    }
    coverage->count += added;
    g_mutex_unlock(&coverage->lock);
    return added;
}

unsigned coverage_count(struct coverage *coverage)
{
    g_mutex_lock(&coverage->lock);
    const unsigned count = coverage->count;
    g_mutex_unlock(&coverage->lock);
    return count;
}

/* ---- lcov ---- */

struct block {
    const char *file, *function; /* in the output of addr2line */
    unsigned line, runs;
};

/* The lines that a program prints, as a new list. */
static char **lines_from(const char *const *argv, const char *input, GError **error)
{
    g_autoptr(GSubprocess) process = g_subprocess_newv(
        argv, G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, error);
    g_autoptr(GBytes) in = g_bytes_new_static(input, strlen(input));
    g_autoptr(GBytes) out = NULL;
    if (process == NULL || !g_subprocess_communicate(process, in, NULL, &out, NULL, error) ||
        !g_subprocess_wait_check(process, NULL, error)) {
        g_prefix_error(error, "%s: ", argv[0]);
        return NULL;
    }
    gsize size;
    const char *bytes = g_bytes_get_data(out, &size);
    g_autofree char *text = g_strndup(size > 0 ? bytes : "", size);
    GPtrArray *lines = g_ptr_array_new();
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
        g_ptr_array_add(lines, g_strdup(line));
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}

/* Adds the address of the instruction after each call. A block that ends its function with a jump
 * there reports its caller's address instead, and is left out. */
static bool find_blocks(const char *object, GArray *offsets, GError **error)
{
    g_auto(GStrv) lines = lines_from(
        (const char *[]){"objdump", "--disassemble", "--no-show-raw-insn", "--", object, NULL}, "",
        error);
    for (char **line = lines; lines != NULL && *line != NULL && line[1] != NULL; line++) {
        if (strstr(*line, "<__sanitizer_cov_trace_pc@plt>") == NULL || line[1][0] != ' ' ||
            (strstr(*line, "\tcall") == NULL && strstr(*line, "\tbl\t") == NULL))
            continue;
        const uint32_t offset = (uint32_t)g_ascii_strtoull(line[1], NULL, 16);
        g_array_append_val(offsets, offset);
    }
    return lines != NULL;
}

static int by_place(const void *a, const void *b)
{
    const struct block *left = a, *right = b;
    return strcmp(left->file, right->file)
               ?: (left->line > right->line) - (left->line < right->line);
}

/* The blocks are those of one file, by line. */
static void append_record(GString *text, const struct block *blocks, const struct block *end)
{
    g_string_append_printf(text, "TN:\nSF:%s\n", blocks->file);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct block *first = blocks, *block; first < end; first = block) {
        unsigned runs = 0;
        for (block = first; block < end && block->line == first->line; block++) {
            if (g_hash_table_add(functions, (char *)block->function))
                g_string_append_printf(text, "FN:%u,%s\nFNDA:%u,%s\n", block->line, block->function,
                                       block->runs, block->function);
            g_string_append_printf(text, "BRDA:%u,0,%td,%u\n", block->line, block - first,
                                   block->runs);
            runs = MAX(runs, block->runs);
        }
        g_string_append_printf(text, "DA:%u,%u\n", first->line, runs);
    }
    g_string_append(text, "end_of_record\n");
}

/* Leaves the file of FILE:LINE or FILE:LINE:COLUMN, and returns the line, or 0. */
static unsigned cut_off_line(char *place)
{
    unsigned line = 0;
    for (char *colon; (colon = strrchr(place, ':')) != NULL && g_ascii_isdigit(colon[1]);) {
        line = (unsigned)strtoul(colon + 1, NULL, 10);
        *colon = '\0';
    }
    return line;
}

static bool append_object(GString *text, const char *object, GHashTable *runs, unsigned *total,
                          GError **error)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!find_blocks(object, offsets, error))
        return false;
    g_autoptr(GString) addresses = g_string_new(NULL);
    for (guint i = 0; i < offsets->len; i++)
        g_string_append_printf(addresses, "%x\n", g_array_index(offsets, uint32_t, i) - 1);
    /* The addr2line of binutils 2.40 takes the first header of each unit for its source file. */
    g_auto(GStrv) lines = lines_from(
        (const char *[]){"eu-addr2line", "--functions", "--absolute", "-e", object, NULL},
        addresses->str, error);
    if (lines == NULL)
        return false;
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(struct block));
    for (size_t i = 0; i < offsets->len && lines[2 * i] != NULL && lines[2 * i + 1] != NULL; i++) {
        lines[2 * i][strcspn(lines[2 * i], " ")] = '\0'; /* It may go on with "inlined at". */
        const struct block block = {lines[2 * i + 1], lines[2 * i], cut_off_line(lines[2 * i + 1]),
                                    runs_at(runs, g_array_index(offsets, uint32_t, i))};
        if (block.line == 0)
            continue;
        g_array_append_val(blocks, block);
    }
    if (blocks->len == 0)
        return error_set(error, ERROR_INPUT, "%s has no line numbers; compile it with -g", object);
    g_array_sort(blocks, by_place);
    const struct block *all = &g_array_index(blocks, struct block, 0);
    for (const struct block *first = all, *end; first < all + blocks->len; first = end) {
        for (end = first; end < all + blocks->len && strcmp(end->file, first->file) == 0;)
            end++;
        append_record(text, first, end);
    }
    *total += offsets->len;
    return true;
}

static char *to_lcov(const struct coverage *coverage, unsigned *total, GError **error)
{
    *total = 0;
    if (coverage->count == 0) {
        error_set(
            error, ERROR_INPUT,
            "no library reported its coverage; compile it with -g -fsanitize-coverage=trace-pc");
        return NULL;
    }
    GString *text = g_string_new(NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, coverage->objects);
    for (void *object, *runs; g_hash_table_iter_next(&each, &object, &runs);)
        if (!append_object(text, object, runs, total, error))
            return g_string_free(text, TRUE);
    return g_string_free(text, FALSE);
}

bool coverage_write(const struct coverage *coverage, const char *path, FILE *out, GError **error)
{
    if (path == NULL)
        return true;
    unsigned total;
    char *text = to_lcov(coverage, &total, error);
    if (text == NULL)
        return false;
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, path, text);
    if (!files_write(files, error))
        return false;
    fprintf(out, "Wrote %s: %u of %u blocks were reached.\n", path, MIN(coverage->count, total),
            total);
    return true;
}

#include "suites/fuzz/corpus.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "spec/lang/program.h"

#define CHOICES_LINE "# choices "

enum {
    PAIR_BITS = 20,
    MUTATION_PERCENT = 50,
    QUICK_WEIGHT = 8,
};

struct corpus {
    char *folder;
    GPtrArray *read, *kept; /* of arrays of choices */
    GPtrArray *parents;     /* those that are kept, and each quick one several times */
    GMutex lock;
    atomic_bool pairs[1 << PAIR_BITS];
};

/* A scenario without such a line is the user's own, and is left alone. */
static bool read_program(struct corpus *corpus, const char *path, GError **error)
{
    g_autofree char *text = files_read_text(path, SOURCE_LIMIT, error);
    if (text == NULL || !g_str_has_prefix(text, CHOICES_LINE))
        return text != NULL;
    text[strcspn(text, "\n")] = '\0';
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(text + strlen(CHOICES_LINE), &size);
    GArray *values = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    g_ptr_array_add(corpus->read,
                    g_array_append_vals(values, bytes, (guint)(size / sizeof(uint16_t))));
    return true;
}

static bool read_folder(struct corpus *corpus, GError **error)
{
    if (g_mkdir_with_parents(corpus->folder, 0777) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot make the folder %s: %s", corpus->folder,
                         g_strerror(errno));
    g_autoptr(GDir) entries = g_dir_open(corpus->folder, 0, error);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_build_filename(corpus->folder, name, NULL);
        if (g_str_has_suffix(name, ".loop") && !read_program(corpus, path, error))
            return false;
    }
    return entries != NULL;
}

struct corpus *corpus_open(const char *folder, GError **error)
{
    struct corpus *corpus = g_new0(struct corpus, 1);
    corpus->folder = g_strdup(folder);
    corpus->read = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    corpus->kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    corpus->parents = g_ptr_array_new();
    if (folder != NULL && !read_folder(corpus, error))
        g_clear_pointer(&corpus, corpus_free);
    return corpus;
}

void corpus_free(struct corpus *corpus)
{
    g_free(corpus->folder);
    g_ptr_array_unref(corpus->read);
    g_ptr_array_unref(corpus->kept);
    g_ptr_array_unref(corpus->parents);
    g_free(corpus);
}

unsigned corpus_read_count(const struct corpus *corpus)
{
    return corpus->read->len;
}

unsigned corpus_kept_count(struct corpus *corpus)
{
    g_mutex_lock(&corpus->lock);
    const unsigned count = corpus->kept->len;
    g_mutex_unlock(&corpus->lock);
    return count;
}

/* A later program has reached something that all before it did not, so it is chosen more often. */
static const GArray *choose_kept(const struct corpus *corpus, struct choices *choices)
{
    const unsigned one = choices_random(choices, corpus->parents->len),
                   other = choices_random(choices, corpus->parents->len);
    return corpus->parents->pdata[MAX(one, other)];
}

void corpus_choose(struct corpus *corpus, uint32_t index, struct choices *choices)
{
    if (index < corpus->read->len) {
        const GArray *values = corpus->read->pdata[index];
        g_array_append_vals(choices->values, values->data, values->len);
        return;
    }
    g_mutex_lock(&corpus->lock);
    if (corpus->kept->len > 0 && choices_random(choices, 100) < MUTATION_PERCENT) {
        const GArray *parent = choose_kept(corpus, choices);
        choices_mutate(choices, parent, choose_kept(corpus, choices));
    }
    g_mutex_unlock(&corpus->lock);
}

bool corpus_keep(struct corpus *corpus, const struct choices *choices, const char *source,
                 bool is_quick, GError **error)
{
    GArray *values = g_array_set_size(g_array_copy(choices->values), choices->next);
    g_autofree char *encoded =
        g_base64_encode((const guchar *)values->data, values->len * sizeof(uint16_t));
    g_mutex_lock(&corpus->lock);
    g_ptr_array_add(corpus->kept, values);
    for (int i = 0; i < (is_quick ? QUICK_WEIGHT : 1); i++)
        g_ptr_array_add(corpus->parents, values);
    g_mutex_unlock(&corpus->lock);
    if (corpus->folder == NULL)
        return true;
    g_autofree char *text = g_strconcat(CHOICES_LINE, encoded, "\n", source, NULL);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *path = g_strdup_printf("%s/%.20s.loop", corpus->folder, sum);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
        error);
}

/* A pair is two events of one handle: their types and outcomes, and the handle's kind. */
unsigned corpus_note_pairs(struct corpus *corpus, struct history history)
{
    uint32_t *last = g_new0(uint32_t, history.length + 1); /* by handle */
    unsigned count = 0;
    for (uint32_t i = 0; i < history.length; i++) {
        const struct event *event = &history.events[i];
        if (event->type == EVENT_END || event->type == EVENT_LOG)
            continue;
        uint32_t *before = &last[MIN(event->handle, history.length)];
        const uint32_t outcome = event->type == EVENT_BEGIN ? (uint32_t)event->argument : 0;
        const uint32_t code = (outcome << 6) + event->type;
        const uint32_t pair = ((*before * 65599U + code) * 31 + event->kind) * 2654435761U;
        count += !atomic_exchange(&corpus->pairs[pair >> (32 - PAIR_BITS)], true);
        *before = code;
    }
    g_free(last);
    return count;
}

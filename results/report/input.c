#include "results/report/input.h"

#include <math.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "results/analysis/machine-load.h"
#include "results/analysis/ranking.h"
#include "results/report/text.h"

enum {
    SHARD_SECONDS = 12 * 3600, /* shards that began further apart are different datasets */
    SHARDS_NAMED = 8,
};

struct input_file {
    const char *name;
    struct results *results; /* NULL once it has been merged */
    int64_t time;            /* 0 if it does not say */
    bool has_cases;
    unsigned shard, shards; /* 0 if it is no shard */
    char *loops;            /* its labels, since each set of loops may have shards of its own */
    GPtrArray *keys;        /* char *: one for each result */
};

struct dataset {
    GPtrArray *files;   /* struct input_file, the oldest first */
    GHashTable *owners; /* the file that holds each key */
    /* The key by which its first file repeats the previous dataset, and the file that had it. */
    const char *repeated_key;
    const struct input_file *repeated_file;
};

char *trend_series(const struct measurement *row)
{
    g_autofree char *setting = measurement_setting(row);
    return g_strdup_printf("%s of %s", row->metric, setting);
}

/* ---- Files ---- */

static int64_t time_of(const struct results *results)
{
    if (results->machine == NULL || results->machine->date == NULL)
        return 0;
    const char *date = results->machine->date;
    g_autofree char *text = g_strconcat(date, strchr(date, ':') == NULL ? "T00:00:00" : "", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    return time != NULL ? g_date_time_to_unix(time) : 0;
}

/* Every file of measurements has the floor, so that does not make it another dataset. */
static GPtrArray *keys_of(const struct results *results)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        g_ptr_array_add(keys, g_strdup_printf("%s/%s on %s", row->suite, row->name, row->loop));
    }
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        g_autofree char *setting = measurement_setting(row);
        if (!is_floor_row(results, row))
            g_ptr_array_add(keys, g_strdup_printf("%s on %s", setting, row->loop));
    }
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        g_autofree char *setting = SETTING_OF(row);
        if (strcmp(results_loop(results, row->loop)->name, FLOOR_NAME) != 0)
            g_ptr_array_add(keys, g_strdup_printf("%s on %s", setting, row->loop));
    }
    return keys;
}

static void read_shard(struct input_file *file, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text != NULL ? text : "", "/", 2);
    guint64 index, count;
    if (g_strv_length(parts) == 2 &&
        g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1, G_MAXINT, &count, NULL) &&
        g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, count, &index, NULL)) {
        file->shard = (unsigned)index;
        file->shards = (unsigned)count;
    }
}

static struct input_file *file_new(const char *name, struct results *results)
{
    GString *loops = g_string_new(NULL);
    for (guint i = 0; i < results->loops->len; i++)
        g_string_append_printf(loops, "%s\n", ((struct loop_info *)results->loops->pdata[i])->loop);
    struct input_file *file = g_new(struct input_file, 1);
    *file = (struct input_file){name,
                                results,
                                time_of(results),
                                results->cases->len > 0,
                                .loops = g_string_free(loops, FALSE),
                                .keys = keys_of(results)};
    read_shard(file, results->shard);
    return file;
}

static void free_file(void *data)
{
    struct input_file *file = data;
    results_free(file->results);
    g_free(file->loops);
    g_ptr_array_unref(file->keys);
    g_free(file);
}

static int by_time(const void *a, const void *b)
{
    const struct input_file *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->time > right->time) - (left->time < right->time);
}

/* ---- Datasets ---- */

static void free_dataset(void *data)
{
    struct dataset *dataset = data;
    g_ptr_array_unref(dataset->files);
    g_hash_table_unref(dataset->owners);
    g_free(dataset);
}

static const struct input_file *first_of(const struct dataset *dataset)
{
    return dataset->files->pdata[0];
}

/* Adds the file to the last dataset, or begins a new one with it. */
static void add_to_datasets(GPtrArray *datasets, struct input_file *file)
{
    struct dataset *dataset = datasets->len > 0 ? datasets->pdata[datasets->len - 1] : NULL;
    struct dataset next = {0};
    for (guint i = 0; dataset != NULL && next.repeated_file == NULL && i < file->keys->len; i++) {
        next.repeated_key = file->keys->pdata[i];
        next.repeated_file = g_hash_table_lookup(dataset->owners, next.repeated_key);
    }
    if (dataset == NULL || next.repeated_file != NULL ||
        (file->shards > 0 && first_of(dataset)->shards > 0 &&
         file->time - first_of(dataset)->time > SHARD_SECONDS)) {
        next.files = g_ptr_array_new();
        next.owners = g_hash_table_new(g_str_hash, g_str_equal);
        dataset = g_memdup2(&next, sizeof next);
        g_ptr_array_add(datasets, dataset);
    }
    g_ptr_array_add(dataset->files, file);
    for (guint i = 0; i < file->keys->len; i++)
        g_hash_table_insert(dataset->owners, file->keys->pdata[i], file);
}

static bool is_same_shard_set(const struct input_file *a, const struct input_file *b)
{
    return a->shards == b->shards && strcmp(a->loops, b->loops) == 0;
}

static bool has_shard(const struct dataset *dataset, const struct input_file *member,
                      unsigned shard)
{
    for (guint i = 0; i < dataset->files->len; i++) {
        const struct input_file *file = dataset->files->pdata[i];
        if (is_same_shard_set(file, member) && file->shard == shard)
            return true;
    }
    return false;
}

/* Lists the shards that are missing from the set of `file`. Returns NULL if the set is whole. */
static char *missing_shards(const struct dataset *dataset, const struct input_file *file)
{
    GString *text = g_string_new(NULL);
    for (unsigned shard = 1, missing = 0; shard <= file->shards && missing <= SHARDS_NAMED;
         shard++) {
        if (has_shard(dataset, file, shard))
            continue;
        if (missing++ == SHARDS_NAMED)
            g_string_append(text, " and more");
        else
            g_string_append_printf(text, "%s%u/%u", missing > 1 ? ", " : "", shard, file->shards);
    }
    return g_string_free(text, text->len == 0);
}

/* A file that repeats a result must be later than the file that it repeats. A shard must also be
 * much later, unless both sets of shards are whole. */
static bool check_is_later_dataset(const struct dataset *before, const struct dataset *dataset,
                                   GError **error)
{
    const struct input_file *old = dataset->repeated_file, *new = first_of(dataset);
    if (old == NULL)
        return true;
    g_autofree char *missing_before = missing_shards(before, old);
    g_autofree char *missing_now = missing_shards(dataset, new);
    const bool is_same_time = old->time == new->time || old->time == 0;
    const bool is_partial_repeat =
        new->time - old->time <= SHARD_SECONDS && (missing_before != NULL || missing_now != NULL);
    if (!is_same_time && !is_partial_repeat)
        return true;
    if (new->shards > 0 && old->shards == new->shards && old->shard == new->shard)
        return error_set(error, ERROR_INPUT, "shard %u/%u is given twice: in %s and in %s",
                         new->shard, new->shards, old->name, new->name);
    return error_set(error, ERROR_INPUT, "%s is given twice: in %s and in %s",
                     dataset->repeated_key, old->name, new->name);
}

static char *date_phrase(int64_t time)
{
    g_autoptr(GDateTime) date = time != 0 ? g_date_time_new_from_unix_utc(time) : NULL;
    return date != NULL ? g_date_time_format(date, "%F %R UTC") : g_strdup("an unknown date");
}

static void add_notice(struct report_input *input, char *text)
{
    if (g_ptr_array_find_with_equal_func(input->notices, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(input->notices, text);
}

static void report_missing_shards(struct report_input *input, const struct dataset *dataset)
{
    g_autofree char *date = date_phrase(first_of(dataset)->time);
    for (guint i = 0; i < dataset->files->len; i++) {
        const struct input_file *file = dataset->files->pdata[i];
        g_autofree char *missing = missing_shards(dataset, file);
        if (missing == NULL)
            continue;
        const bool several = strchr(missing, ',') != NULL;
        add_notice(input,
                   g_strdup_printf("The %s of %s are incomplete: %s %s %s missing.",
                                   file->has_cases ? "cases" : "measurements", date,
                                   several ? "shards" : "shard", missing, several ? "are" : "is"));
    }
}

/* Where both measured a setting, only the newer floor is kept. Returns whether they share one. */
static bool drop_older_floor(struct results *old, const struct results *new)
{
    g_autoptr(GHashTable) settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < new->measurements->len; i++)
        g_hash_table_add(settings, measurement_setting(new->measurements->pdata[i]));
    bool shared = false;
    for (guint i = old->measurements->len; i-- > 0;) {
        g_autofree char *setting = measurement_setting(old->measurements->pdata[i]);
        if (!g_hash_table_contains(settings, setting))
            continue;
        shared = true;
        if (is_floor_row(old, old->measurements->pdata[i]))
            schema_free(&measurement_schema, g_ptr_array_steal_index(old->measurements, i));
    }
    return shared;
}

static struct results *merge(struct report_input *input, const struct dataset *dataset,
                             GError **error)
{
    struct results *all = schema_new(&results_schema);
    for (guint i = 0; i < dataset->files->len; i++) {
        struct input_file *file = dataset->files->pdata[i];
        if (drop_older_floor(all, file->results))
            add_notice(input,
                       g_strdup("Some loops were measured in separate runs, so they did not take "
                                "turns, and drift may pass for a difference."));
        if (!results_merge(all, g_steal_pointer(&file->results), error)) {
            g_prefix_error(error, "%s: ", file->name);
            results_free(all);
            return NULL;
        }
    }
    return all;
}

/* ---- The trend ---- */

static void clear_point(void *data)
{
    struct trend_point *point = data;
    g_free(point->loop);
    g_free(point->series);
}

static void add_points(GArray *trend, const struct results *results, int64_t time)
{
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        const struct tally tally = tally_of(results, loop->loop);
        if (tally.cases == 0)
            continue;
        const struct trend_point point = {
            g_strdup(loop->loop), NULL, time, tally.verdicts[VERDICT_PASS], NAN, NAN, false};
        g_array_append_val(trend, point);
    }
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const GPtrArray *rows = ((struct ranking *)rankings->pdata[i])->rows;
        for (guint j = 0; j < rows->len; j++) {
            const struct measurement *row = rows->pdata[j];
            const struct trend_point point = {g_strdup(row->loop),
                                              trend_series(row),
                                              time,
                                              row->median,
                                              row->low,
                                              row->high,
                                              row->support == SUPPORT_LAYERED};
            g_array_append_val(trend, point);
        }
    }
}

static void report_mixed_processors(struct report_input *input, const GPtrArray *files)
{
    const char *first = NULL;
    for (guint i = 0; i < files->len; i++) {
        const struct results *results = ((struct input_file *)files->pdata[i])->results;
        const char *cpu = results->machine != NULL ? results->machine->cpu : NULL;
        if (results->measurements->len == 0 || cpu == NULL)
            continue;
        first = first != NULL ? first : cpu;
        if (strcmp(first, cpu) != 0)
            add_notice(input,
                       g_strdup_printf("The figures come from different processors: %s and %s.",
                                       first, cpu));
    }
}

/* Cases and measurements are made by separate commands, so each kind has its own datasets. */
static bool add_datasets(struct report_input *input, const GPtrArray *files, bool of_cases,
                         GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(free_dataset);
    for (guint i = 0; i < files->len; i++)
        if (((struct input_file *)files->pdata[i])->has_cases == of_cases)
            add_to_datasets(all, files->pdata[i]);

    for (guint i = 0; i < all->len; i++) {
        const struct dataset *dataset = all->pdata[i];
        struct results *results = NULL;
        if ((i > 0 && !check_is_later_dataset(all->pdata[i - 1], dataset, error)) ||
            (results = merge(input, dataset, error)) == NULL)
            return false;
        report_missing_shards(input, dataset);
        add_points(input->trend, results, first_of(dataset)->time);
        if (i + 1 < all->len) {
            results_free(results);
            continue;
        }
        g_autofree char *date = date_phrase(first_of(dataset)->time);
        if (i > 0)
            add_notice(input, g_strdup_printf("The %s are those of %s. The trend has all %u runs.",
                                              of_cases ? "verdicts" : "figures", date, all->len));
        if (!results_merge(input->latest, results, error)) {
            g_prefix_error(error, "%s: ", first_of(dataset)->name);
            return false;
        }
    }
    return true;
}

struct report_input *report_input_new(const char *const *names, GPtrArray *results, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    for (guint i = 0; i < results->len; i++)
        g_ptr_array_add(files, file_new(names[i], results->pdata[i]));
    g_ptr_array_unref(results);
    g_ptr_array_sort(files, by_time);

    struct report_input *input = g_new(struct report_input, 1);
    *input = (struct report_input){schema_new(&results_schema),
                                   g_array_new(FALSE, FALSE, sizeof(struct trend_point)),
                                   g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(input->trend, clear_point);
    report_mixed_processors(input, files);
    if (add_datasets(input, files, true, error) && add_datasets(input, files, false, error)) {
        char *warning = machine_warning(input->latest);
        if (warning != NULL)
            g_ptr_array_insert(input->notices, 0, warning);
        return input;
    }
    report_input_free(input);
    return NULL;
}

void report_input_free(struct report_input *input)
{
    results_free(input->latest);
    g_array_unref(input->trend);
    g_ptr_array_unref(input->notices);
    g_free(input);
}

static int by_point_time(const void *a, const void *b)
{
    const struct trend_point *left = a, *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

void report_input_add_history(struct report_input *input, const struct results *results)
{
    add_points(input->trend, results, time_of(results));
    g_array_sort(input->trend, by_point_time);
}

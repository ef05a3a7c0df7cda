#include "bench/program/counts.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "adapters/harness/common/files.h"
#include "bench/program/profile.h"
#include "bench/program/sample.h"
#include "results/analysis/ranking.h"

enum {
    TRACED_STRETCH = 3,     /* a traced call is so slow that a usual sample would hold few turns */
    CALLGRIND_STRETCH = 10, /* of the time limit */
};

#define LONGEST_TRACE (30 * LC_MS)

static const char *const system_call_names[SYSTEM_CALLS] = {
#include "system-calls.h"
};

/* One count, which a thread of the pool takes. */
struct count {
    struct series *series;
    enum sample_kind kind;
    struct sample sample;
    char *profile; /* the text, or NULL */
};

static struct sample take_with(const struct count *count, struct child_setup setup,
                               struct pace pace)
{
    struct target target = *count->series->target;
    struct series series = *count->series;
    target.setup = setup;
    series.target = &target;
    series.pace = pace;
    return sample_take(&series, 1, count->kind);
}

static void take_calls(struct count *count)
{
    struct child_setup setup = count->series->target->setup;
    struct pace pace = count->series->pace;
    g_autofree char *program = private_path("bench-child-counting");
    setup.program = program;
    pace.duration = MIN(TRACED_STRETCH * pace.duration, LONGEST_TRACE);
    count->sample = take_with(count, setup, pace);
}

/* Each process writes NAME.PID as it ends. The loop's also writes NAME.PID.1, with what was
 * counted. This returns that text, and removes the folder. */
static char *take_profile_from(const char *folder)
{
    char *text = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (text == NULL && g_regex_match_simple("\\.\\d+\\.1$", name, 0, 0))
            g_file_get_contents(path, &text, NULL, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
    return text;
}

static void take_instructions(struct count *count)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("loopbench-XXXXXX", &error);
    if (folder == NULL) {
        count->sample.verdict = VERDICT_ERROR;
        count->sample.message = g_strdup(error->message);
        return;
    }
    struct child_setup setup = count->series->target->setup;
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv(setup.environment), "LOOPBENCH_PROFILES", folder, TRUE);
    setup.environment = environment;
    setup.is_detached = true;
    setup.wrapper = (char *[]){"valgrind",
                               "--tool=callgrind",
                               "--quiet",
                               "--vgdb=no",
                               "--fair-sched=yes",
                               "--read-inline-info=no",
                               "--separate-recs=1",
                               "--compress-strings=no",
                               "--compress-pos=no",
                               "--zero-before=loopbench_profile_start",
                               "--dump-before=loopbench_profile_stop",
                               "--callgrind-out-file=%q{LOOPBENCH_PROFILES}/profile.%p",
                               NULL};
    struct pace pace = count->series->pace;
    pace.time_limit *= CALLGRIND_STRETCH;
    count->sample = take_with(count, setup, pace);
    count->profile = take_profile_from(folder);
    if (count->sample.verdict == VERDICT_PASS && count->profile == NULL) {
        count->sample.verdict = VERDICT_ERROR;
        count->sample.message = g_strdup("callgrind wrote no profile");
    }
}

static void take_count(void *data, void *unused)
{
    struct count *count = data;
    (count->kind == SAMPLE_CALLS ? take_calls : take_instructions)(count);
}

static int by_value(const void *a, const void *b)
{
    const struct part *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->value < right->value) - (left->value > right->value)
               ?: g_strcmp0(left->name, right->name);
}

/* `amounts` is from a name to a double. The first count of a series gives its parts. */
static void add_count(struct series *series, const char *metric, const char *unit,
                      GHashTable *amounts, double divisor)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    const bool is_first = series_find(series, metric) == NULL;
    double sum = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, amounts);
    for (void *name, *amount; g_hash_table_iter_next(&each, &name, &amount);) {
        const struct part part = {name, *(double *)amount / divisor};
        sum += *(double *)amount;
        if (!is_first || part.value == 0)
            continue;
        struct part *copy = schema_new(&part_schema);
        *copy = (struct part){g_utf8_make_valid(part.name, -1), part.value};
        g_ptr_array_add(parts, copy);
    }
    g_ptr_array_sort(parts, by_value);
    struct measurement *row = series_add(series, metric, unit, sum / divisor);
    row->median = sum / divisor;
    g_ptr_array_extend(row->parts, parts, NULL, NULL);
}

static void add_calls(struct count *count)
{
    g_autoptr(GHashTable) calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t number = 0; number < SYSTEM_CALLS; number++) {
        double *amount = &count->sample.reply.calls[number];
        const char *name = system_call_names[number];
        if (isfinite(*amount) && *amount > 0)
            g_hash_table_insert(
                calls, name != NULL ? g_strdup(name) : g_strdup_printf("number %zu", number),
                amount);
    }
    add_count(count->series, METRIC_SYSCALLS, "calls/op", calls, 1);
    const double allocations = sample_figure(&count->sample, METRIC_ALLOCATIONS);
    if (isfinite(allocations))
        series_add(count->series, METRIC_ALLOCATIONS, "calls/op", allocations)->median =
            allocations;
}

static void add_instructions(struct count *count)
{
    struct profile profile = profile_read(count->profile);
    const double operations = (double)count->sample.reply.operations;
    add_count(count->series, METRIC_INSTRUCTIONS, "instr/op", profile.instructions, operations);
    add_count(count->series, METRIC_CALLS, "calls/op", profile.calls, operations);
    profile_clear(&profile);
}

static void count_each(const GPtrArray *all, enum sample_kind kind, int threads,
                       struct results *results)
{
    struct count *counts = g_new0(struct count, all->len);
    GThreadPool *pool = g_thread_pool_new(take_count, NULL, threads, TRUE, NULL);
    for (guint i = 0; i < all->len; i++) {
        struct series *series = all->pdata[i];
        if (series->verdict != VERDICT_PASS || (kind == SAMPLE_CALLS && series->uses_threads))
            continue;
        counts[i].series = series;
        counts[i].kind = kind;
        g_thread_pool_push(pool, &counts[i], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    for (struct count *count = counts; count < counts + all->len; count++) {
        if (count->series != NULL && count->sample.verdict == VERDICT_PASS)
            (kind == SAMPLE_CALLS ? add_calls : add_instructions)(count);
        else if (count->series != NULL)
            series_publish_lack(count->series,
                                kind == SAMPLE_CALLS ? METRIC_SYSCALLS : METRIC_INSTRUCTIONS,
                                count->sample.verdict, count->sample.message, results);
        g_free(count->sample.message);
        g_free(count->profile);
    }
    g_free(counts);
}

void count_calls(const GPtrArray *all, struct results *results)
{
    count_each(all, SAMPLE_CALLS, 1, results); /* The tracer and a client need the other cores. */
}

void count_instructions(const GPtrArray *all, struct results *results)
{
    /* valgrind does not let its program raise this limit. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    count_each(all, SAMPLE_INSTRUCTIONS, (int)g_get_num_processors(), results);
}

const char *why_no_instructions(void)
{
#ifdef __SANITIZE_ADDRESS__
    return "valgrind cannot run a build with AddressSanitizer";
#else
    g_autofree char *path = g_find_program_in_path("valgrind");
    return path == NULL ? "valgrind is not installed" : NULL;
#endif
}

#include "suites/run/batch.h"

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/progress.h"
#include "adapters/harness/common/text.h"
#include "results/format/failure.h"

static char *repeat_command(const struct test_case *test_case, const struct target *target,
                            const char *schedule)
{
    g_autofree char *loop = text_quote(target->spec.loop);
    g_autofree char *name = g_strjoin("/", test_case->suite, test_case->name, NULL);
    g_autofree char *which = text_quote(test_case->file != NULL ? test_case->file : name);
    const char *clock =
        target->clock != CHOOSE_NO_CLOCK ? clock_names[target->clock - CHOOSE_REAL] : NULL;
    g_autofree char *command = g_strdup_printf(
        "loopcheck %s %s --loop %s --profile %s%s%s%s%s",
        test_case->file != NULL || schedule != NULL ? "run" : "test --case", which, loop,
        profile_names[target->description.profile], clock != NULL ? " --clock " : "",
        clock != NULL ? clock : "", schedule != NULL ? " --schedule " : "", schedule ?: "");
    return g_utf8_make_valid(command, -1);
}

static void copy_texts(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        g_ptr_array_add(to, g_strdup(from->pdata[i]));
}

static struct case_result *result_new(const struct test_case *test_case,
                                      const struct target *target)
{
    struct case_result *result = schema_new(&case_schema);
    result->loop = g_strdup(target->spec.label);
    result->suite = g_strdup(test_case->suite);
    result->name = g_strdup(test_case->name);
    result->title = g_strdup(test_case->program->title);
    result->source = g_strdup(test_case->source);
    copy_texts(result->rules, test_case->program->rules);
    copy_texts(result->expected, test_case->program->expected);
    return result;
}

static void count_order(struct case_result *result, GHashTable *seen, const char *order)
{
    struct outcome *outcome = g_hash_table_lookup(seen, order);
    if (outcome == NULL) {
        outcome = schema_new(&outcome_schema);
        outcome->order = g_strdup(order);
        g_hash_table_insert(seen, outcome->order, outcome);
        g_ptr_array_add(result->outcomes, outcome);
    }
    outcome->count++;
}

static int by_frequency(const void *a, const void *b)
{
    const struct outcome *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->count < right->count) - (left->count > right->count);
}

static void take_verdict(struct case_result *result, struct run *run)
{
    result->verdict = run->verdict;
    result->broken_rule = run->rule != NULL ? g_strdup(run->rule->id) : NULL;
    result->message = g_steal_pointer(&run->message);
    result->backtrace = g_steal_pointer(&run->backtrace);
    if (run->verdict == VERDICT_UNSUPPORTED)
        result->support = SUPPORT_ABSENT;
    if (run->steps != NULL)
        g_ptr_array_extend_and_steal(result->history, g_steal_pointer(&run->steps));
}

/* Whether another run would show nothing new, or would take as long again. */
static bool is_last_run(const struct run *run, uint64_t duration, const struct run_options *options)
{
    return run->verdict == VERDICT_UNSUPPORTED || run->verdict == VERDICT_ERROR ||
           duration >= options->time_limit;
}

struct case_result *batch_repeat(const struct test_case *test_case, const struct target *target,
                                 const struct run_options *options, unsigned times, char **trace)
{
    struct case_result *result = result_new(test_case, target);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) failures = failures_new();
    const uint64_t start = clock_now();
    struct run worst = {0};
    bool is_last = false;
    for (unsigned i = 0; i == 0 || (i < times && !is_last); i++) {
        const uint64_t before = clock_now();
        struct run run = run_case(test_case, target, options);
        is_last = is_last_run(&run, clock_now() - before, options);
        if (run.order != NULL)
            count_order(result, seen, run.order);
        result->schedules += run.schedule_count;
        result->programs += run.program_count;
        result->blocks += run.new_blocks;
        result->support = MAX(result->support, run.support);
        failures_add_all(failures, run.failures);
        const bool is_worse = i == 0 || run.verdict > worst.verdict;
        run_clear(is_worse ? &worst : &run);
        if (is_worse)
            worst = run;
    }
    result->seconds = (double)(clock_now() - start) / LC_SECOND;
    g_ptr_array_sort(result->outcomes, by_frequency);
    failures_add_all(result->failures, worst.failures);
    failures_add_all(result->failures, failures);
    result->command = repeat_command(test_case, target, worst.schedule);
    take_verdict(result, &worst);
    if (trace != NULL)
        *trace = g_steal_pointer(&worst.trace);
    run_clear(&worst);
    return result;
}

struct work_queue {
    const char *what;
    void (*job)(size_t, void *);
    void *data;
    GMutex lock;
    size_t count, next, done;
};

static void *take_work(void *data)
{
    struct work_queue *queue = data;
    g_mutex_lock(&queue->lock);
    while (queue->next < queue->count) {
        size_t index = queue->next++;
        g_mutex_unlock(&queue->lock);
        queue->job(index, queue->data);
        g_mutex_lock(&queue->lock);
        if (queue->what != NULL)
            progress_show(queue->what, (double)++queue->done / (double)queue->count);
    }
    g_mutex_unlock(&queue->lock);
    return NULL;
}

void batch_each(const char *what, size_t count, unsigned threads, void (*job)(size_t, void *),
                void *data)
{
    struct work_queue queue = {what, job, data, .count = count};
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (GThread *thread; others->len + 1 < MIN(threads, count) &&
                          (thread = g_thread_try_new("runs", take_work, &queue, NULL)) != NULL;)
        g_ptr_array_add(others, thread);
    take_work(&queue);
    for (guint i = 0; i < others->len; i++)
        g_thread_join(others->pdata[i]);
}

struct batch {
    const GPtrArray *cases, *targets;
    const struct run_options *options;
    void **rows;
};

static void run_row(size_t index, void *data)
{
    const struct batch *batch = data;
    const struct test_case *test_case = batch->cases->pdata[index / batch->targets->len];
    batch->rows[index] = batch_repeat(test_case, batch->targets->pdata[index % batch->targets->len],
                                      batch->options, MAX(test_case->program->times, 1), NULL);
}

/* Where one loop disagrees, every loop's history is kept, so that they can be laid side by side. */
static void drop_histories_if_agreed(void **rows, guint count)
{
    for (guint i = 0; i < count; i++) {
        const struct case_result *row = rows[i];
        if (row->verdict != VERDICT_PASS && row->verdict != VERDICT_UNSUPPORTED)
            return;
    }
    for (guint i = 0; i < count; i++) {
        GPtrArray *history = ((struct case_result *)rows[i])->history;
        while (history->len > 0)
            schema_free(&step_schema, g_ptr_array_steal_index(history, history->len - 1));
    }
}

void batch_run(struct results *results, const GPtrArray *cases, const GPtrArray *targets,
               const struct run_options *options, unsigned threads)
{
    guint count = cases->len * targets->len;
    g_ptr_array_set_size(results->cases, (int)count);
    batch_each("cases", count, threads, run_row,
               &(struct batch){cases, targets, options, results->cases->pdata});
    for (guint i = 0; i < count; i += targets->len)
        drop_histories_if_agreed(results->cases->pdata + i, targets->len);
}

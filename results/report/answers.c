/* Short answers to the four questions that most readers bring. Each is made from the results of one
 * suite, and is left out if those results lack the cases that it needs. */
#include <string.h>

#include "results/report/page.h"

/* One answer while it is being made. */
struct answer {
    const struct results *results;
    const struct matrix *matrix;
    const struct case_group *suite;
    struct table table;
    GPtrArray *usual, *unusual; /* the loops that behave as the introduction says, and the rest */
};

struct question {
    const char *suite, *heading;
    const char *introduction;
    const char *usual, *unusual; /* each is followed by the names of some loops */
    const char *workload;        /* that measures the same thing, or NULL */
    const char *const *columns;
    /* Adds the cells after the loop's name. Returns the worst mark that the answer rests on. */
    enum mark (*add_cells)(const struct answer *answer, guint column);
};

static const struct case_result *result_in(const struct answer *answer, const char *name,
                                           guint column)
{
    g_autofree char *full_name = g_strjoin("/", answer->suite->name, name, NULL);
    const struct case_row *row = matrix_case(answer->matrix, full_name);
    return row != NULL ? row->cells[column] : NULL;
}

/* A cell that links to its case. A NULL `text` stands for the verdict. */
static struct cell *add_result(struct table table, const struct case_result *result,
                               const char *text)
{
    if (result == NULL)
        return table_add(table, "not run");
    struct cell *cell =
        table_add(table, "%s", text != NULL ? text : verdict_names[result->verdict]);
    cell->link = case_full_name(result);
    return cell;
}

struct suite_counts {
    unsigned ran, passed, layered, differed, failed;
    const struct case_result *worst;
};

static struct suite_counts counts_of(const struct case_group *suite, guint column)
{
    struct suite_counts counts = {0};
    for (guint i = 0; i < suite->cases->len; i++) {
        const struct case_row *row = suite->cases->pdata[i];
        const struct case_result *result = row->cells[column];
        const enum mark mark = mark_of(result, NULL);
        counts.ran += mark >= MARK_PASS;
        counts.passed += mark == MARK_PASS;
        counts.layered += mark == MARK_PASS && result->support == SUPPORT_LAYERED;
        counts.differed += mark == MARK_DIFFERS;
        counts.failed += mark > MARK_DIFFERS;
        if (mark > mark_of(counts.worst, NULL))
            counts.worst = result;
    }
    return counts;
}

static enum mark add_ordering(const struct answer *answer, guint column)
{
    const struct suite_counts counts = counts_of(answer->suite, column);
    struct cell *passed = table_add(answer->table, "%u of %u", counts.passed, counts.ran);
    if (counts.layered > 0)
        passed->note = g_strdup_printf("%u layered", counts.layered);
    table_add(answer->table, "%u", counts.differed);
    table_add(answer->table, "%u", counts.failed);
    return mark_of(counts.worst, NULL);
}

/* In this suite a case differs if the order is not Node's, which need not starve anything. */
static enum mark add_starvation(const struct answer *answer, guint column)
{
    const struct suite_counts counts = counts_of(answer->suite, column);
    table_add(answer->table, "%u of %u", counts.failed, counts.ran);
    if (counts.failed == 0 || counts.worst == NULL) {
        table_take(answer->table, NULL);
        return counts.ran > 0 ? MARK_PASS : MARK_NOT_RUN;
    }
    add_result(answer->table, counts.worst, counts.worst->title)->note =
        verdict_and_kind(answer->results, counts.worst);
    return mark_of(counts.worst, NULL);
}

/* Which of the labels "immediate" and "timeout" came first, over all runs of a case. */
static void add_first(struct table table, const struct case_result *result)
{
    double timeouts = 0, immediates = 0;
    for (guint i = 0; result != NULL && i < result->outcomes->len; i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        const char *timeout = strstr(outcome->order, "timeout");
        const char *immediate = strstr(outcome->order, "immediate");
        if (timeout == NULL || immediate == NULL)
            continue;
        if (timeout < immediate)
            timeouts += (double)outcome->count;
        else
            immediates += (double)outcome->count;
    }
    if (timeouts > 0 && immediates > 0)
        add_result(table, result, "either")->note =
            g_strdup_printf("timeout %.0f%%", 100 * timeouts / (timeouts + immediates));
    else if (timeouts > 0 || immediates > 0)
        add_result(table, result, timeouts > 0 ? "timeout" : "immediate");
    else
        add_result(table, result, NULL);
}

static enum mark add_immediate_or_timeout(const struct answer *answer, guint column)
{
    static const char *const cases[] = {"top-level-race", "inside-io-overdue", "inside-timer"};
    enum mark worst = MARK_NOT_RUN;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct case_result *result = result_in(answer, cases[i], column);
        add_first(answer->table, result);
        worst = MAX(worst, mark_of(result, NULL));
        if (result != NULL && result->support == SUPPORT_LAYERED)
            table_note_row(answer->table, "layered");
    }
    return worst;
}

static enum mark add_pool(const struct answer *answer, guint column)
{
    const struct case_result *job = result_in(answer, "fifth-job-waits", column);
    const struct case_result *others =
        result_in(answer, "saturation-spares-the-other-sources", column);
    add_result(answer->table, job, mark_of(job, NULL) == MARK_PASS ? "waits" : NULL);
    add_result(answer->table, others, mark_of(others, NULL) == MARK_PASS ? "keep running" : NULL);
    if (job != NULL && job->support == SUPPORT_LAYERED)
        table_note_row(answer->table, "the harness's pool");
    return MAX(mark_of(job, NULL), mark_of(others, NULL));
}

static const struct question questions[] = {
    {
        .suite = "ordering",
        .heading = "Ordering: in what order do callbacks run?",
        .introduction = "Node runs timers, pending callbacks, I/O, immediates and close callbacks "
                        "in turn, with ticks and microtasks after each callback. Another order is "
                        "legal for a loop that claims only core.",
        .usual = "Every case has Node's order on",
        .unusual = "Some cases have another on",
        .columns = (const char *const[]){"Loop", ">As on Node", ">Differs", ">Fails", NULL},
        .add_cells = add_ordering,
    },
    {
        .suite = "starvation",
        .heading = "Starvation: can one source keep another waiting?",
        .introduction = "Ticks and microtasks can, by definition. Timers, descriptors, immediates "
                        "and jobs should take turns, however busy one of them is.",
        .usual = "No case fails on",
        .unusual = "Some fail on",
        .columns = (const char *const[]){"Loop", ">Fails", "For example", NULL},
        .add_cells = add_starvation,
    },
    {
        .suite = "immediate-vs-timeout",
        .heading = "Immediate against timeout: which comes first?",
        .introduction = "It depends on where the two are scheduled. On Node, either may come first "
                        "from the main script, and the immediate always does from an I/O callback "
                        "or a timer.",
        .usual = "That also holds on",
        .unusual = "It does not hold on",
        .columns =
            (const char *const[]){"Loop", "From the script", "From I/O", "From a timer", NULL},
        .add_cells = add_immediate_or_timeout,
    },
    {
        .suite = "pool",
        .heading = "Pool saturation: what if every thread is busy?",
        .introduction = "On Node, further jobs wait for a thread while timers and I/O keep "
                        "running, so a saturated pool does not show as loop delay.",
        .usual = "That also holds on",
        .unusual = "It does not hold on",
        .workload = "pool-saturation",
        .columns =
            (const char *const[]){"Loop", "A fifth job, with four threads", "Timers and I/O", NULL},
        .add_cells = add_pool,
    },
};

/* Such as " No case fails on a, b and c." */
static void add_loop_list(struct page *page, const char *start, const GPtrArray *loops)
{
    for (guint i = 0; i < loops->len; i++) {
        if (i == 0)
            markup_printf(page->html, " %s ", start);
        else
            g_string_append(page->html, i + 1 < loops->len ? ", " : " and ");
        markup_printf(page->html, "%s", (const char *)loops->pdata[i]);
    }
    if (loops->len > 0)
        g_string_append_c(page->html, '.');
}

static bool is_measured(const struct results *results, const char *workload)
{
    for (guint i = 0; i < results->measurements->len; i++)
        if (g_strcmp0(((struct measurement *)results->measurements->pdata[i])->workload,
                      workload) == 0)
            return true;
    return false;
}

static void write_answer(struct page *page, const struct question *question,
                         const struct answer *answer)
{
    g_autofree char *anchor = suite_anchor(question->suite);
    markup_printf(page->html, "<section id=\"answer-%s\"><h3>%s</h3>\n<p>%s", question->suite,
                  question->heading, question->introduction);
    add_loop_list(page, question->usual, answer->usual);
    add_loop_list(page, question->unusual, answer->unusual);
    g_string_append(page->html, "</p>\n");
    table_to_html(answer->table, page->html);
    g_string_append(page->html, "<p class=\"faint\">See the suite ");
    markup_anchor(page->html, anchor, question->suite);
    if (is_measured(page->results, question->workload)) {
        g_string_append(page->html, ", and the workload ");
        markup_anchor(page->html, question->workload, question->workload);
    }
    g_string_append(page->html, ".</p></section>\n");
}

static void add_answer(struct page *page, const struct question *question,
                       const struct case_group *suite)
{
    g_autoptr(GPtrArray) usual = g_ptr_array_new();
    g_autoptr(GPtrArray) unusual = g_ptr_array_new();
    const struct answer answer = {page->results, &page->matrix, suite, table_new(question->columns),
                                  usual,         unusual};
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        char *loop = matrix_loop(&page->matrix, i)->loop;
        table_add(answer.table, "%s", loop)->link = loop_anchor(loop);
        const enum mark mark = question->add_cells(&answer, i);
        if (mark >= MARK_PASS)
            g_ptr_array_add(mark == MARK_PASS ? usual : unusual, loop);
    }
    if (usual->len + unusual->len > 0)
        write_answer(page, question, &answer);
    else
        table_free(answer.table);
}

void page_answers(struct page *page)
{
    g_string_append(page->html, "<div class=\"answers\">\n");
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        const struct case_group *suite = matrix_suite(&page->matrix, questions[i].suite);
        if (suite != NULL)
            add_answer(page, &questions[i], suite);
    }
    g_string_append(page->html, "</div>\n");
}

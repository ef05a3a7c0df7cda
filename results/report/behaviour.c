/* How the cases ended on each loop: the counts, the failures, and what the search tried. */
#include <string.h>

#include "results/report/causes.h"
#include "results/report/page.h"
#include "results/report/untested.h"

static void add_counts(struct block *section, const struct page *page)
{
    const struct matrix *matrix = &page->matrix;
    struct block *text =
        PARAGRAPH(section, "%u case%s ran on %u loop%s.", matrix->cases->len,
                  plural(matrix->cases->len), matrix->loops->len, plural(matrix->loops->len));
    struct block *table = TABLE(section, "Loop", "Version", ">Passed", ">Passed, layered",
                                ">Differs from Node", ">Unsupported", ">Broken promises",
                                ">Missed hardening", ">By design", ">Could not be run");
    table->most_rows = MANY_ROWS;
    unsigned failures = 0, known = 0;
    for (guint i = 0; i < matrix->loops->len; i++) {
        const struct loop_info *loop = matrix_loop(matrix, i);
        const struct tally tally = tally_of(page->results, loop->loop);
        cell_add(table, "<a href='loop-%s'>%s</a>", loop->loop, loop->loop);
        cell_add(table, "%s", loop->version);
        cell_add(table, "%u", tally.verdicts[VERDICT_PASS] - tally.layered_passes);
        cell_add(table, "%u", tally.layered_passes);
        cell_add(table, "%u", tally.verdicts[VERDICT_DIFFERS]);
        cell_add(table, "%u", tally.verdicts[VERDICT_UNSUPPORTED]);
        for (enum failure_kind kind = FAILURE_PROMISE; kind < FAILURE_KINDS; kind++) {
            cell_add(table, "%u", tally.failures[kind]);
            failures += tally.failures[kind];
            known += tally.known[kind];
        }
        cell_add(table, tally.verdicts[VERDICT_ERROR] > 0 ? "%u" : NULL,
                 tally.verdicts[VERDICT_ERROR]);
    }
    block_append(text, " They gave <b>%u failure%s</b>", failures, plural(failures));
    if (failures > 0)
        block_append(text, ": %u known failure%s, and %u new", known, plural(known),
                     failures - known);
    g_autofree char *left_out = left_out_sentence(page->results);
    block_append(text, ".%s%s", left_out != NULL ? " " : "", left_out ?: "");
    PARAGRAPH(section, "A case is a small test program. To differ from Node's order, or to lack "
                       "what a case needs, is no failure. In a layered pass, loopcheck supplied a "
                       "part that the loop's adapter lacks.")
        ->style = "faint";
}

/* ---- Failures ---- */

static void add_cause(struct block *table, const struct results *results, const struct cause *cause,
                      bool names_loop)
{
    const struct case_result *example = cause->example;
    g_autofree char *name = case_full_name(example);
    g_autofree char *verdict = verdict_and_kind(results, example);
    struct block *cell = cell_add(table, "<a href='%s'>%s</a>", name, example->title ?: name);
    if (cause->results->len > 1)
        block_append(cell, " <small>and %u more with this cause</small>", cause->results->len - 1);
    cell_add(table, names_loop ? "<a href='loop-%s'>%s</a>" : NULL, example->loop, example->loop);
    cell_add(table, case_is_unexpected(example) ? "%s" : NULL, verdict)->style = "alarm";
    cell = cell_add(table, "%s", (example->known ? example->known_reason : NULL) ?: example->message ?: "");
    cell->style = "prose";
    if (example->known && example->known_link != NULL)
        block_append(cell, " <a href='%s'>(source)</a>", example->known_link);
}

/* Of one loop with its differences, or of all if `loop` is NULL. */
static void add_failures(struct block *parent, const struct results *results, const char *loop)
{
    static const struct {
        const char *id, *heading, *meaning;
        enum mark mark;
        enum failure_kind kind; /* FAILURE_NONE is any */
    } groups[] = {
        {"unexpected", "New failures", "No list of known failures has these.", MARK_UNEXPECTED,
         FAILURE_NONE},
        {"broken-promises", "Known failures: broken promises", PROMISE_MEANING, MARK_KNOWN,
         FAILURE_PROMISE},
        {"missed-hardening", "Known failures: missed hardening", HARDENING_MEANING, MARK_KNOWN,
         FAILURE_HARDENING},
        {"by-design", "Failures by design", "The library's manual describes this behaviour.",
         MARK_BY_DESIGN, FAILURE_BY_DESIGN},
        {NULL, "Differences from Node",
         "These are no faults, since the loop does not claim Node's order.", MARK_DIFFERS,
         FAILURE_NONE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(groups) - (loop == NULL); i++) {
        struct block *section = block_add(parent, BLOCK_SECTION, "%s", groups[i].heading);
        if (loop == NULL)
            block_identify(section, groups[i].id, "");
        PARAGRAPH(section, "%s", groups[i].meaning);
        struct block *table = TABLE(section, "What should hold", "Loop", "Verdict", "What happens");
        table->most_rows = FEW_ROWS;
        g_autoptr(GPtrArray) causes = causes_of(results, loop, groups[i].mark);
        for (guint j = 0; j < causes->len; j++)
            if (groups[i].kind == FAILURE_NONE ||
                groups[i].kind == ((struct cause *)causes->pdata[j])->kind)
                add_cause(table, results, causes->pdata[j], loop == NULL);
    }
}

static void add_listed_passes(struct block *parent, const struct results *results)
{
    struct block *table = TABLE(SECTION(parent, "listed", "Listed as known, but passing"), "Case",
                                "Loop", "Listed as");
    table->most_rows = FEW_ROWS;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (result->verdict != VERDICT_PASS || result->known_reason == NULL)
            continue;
        g_autofree char *name = case_full_name(result);
        cell_add(table, "<a href='%s'>%s</a>", name, name);
        cell_add(table, "%s", result->loop);
        cell_add(table, "%s", result->known_reason)->style = "prose";
    }
}

static void add_untested(struct block *parent, const struct page *page)
{
    struct block *section = SECTION(parent, "untested", "Rules never tested");
    for (guint i = 0; i < MIN(page->matrix.loops->len, MANY_ROWS); i++) {
        const struct loop_info *loop = matrix_loop(&page->matrix, i);
        g_autofree char *names = untested_names(page->results, loop);
        if (names != NULL && section->children->len == 0)
            PARAGRAPH(section, "No case about these rules could be judged on the loop, so it may "
                               "break them unseen.");
        if (names != NULL)
            ITEM(section, "%s: %s", loop->loop, names);
    }
}

static void add_each_loop(struct block *parent, const struct page *page)
{
    struct block *section = SECTION(parent, "loops", "Each loop by itself");
    section->is_page_only = true;
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        const struct loop_info *loop = matrix_loop(&page->matrix, i);
        struct block *fold = block_identify(
            FOLD(section, "<b>%s</b> %s", loop->loop, loop->version), "loop-", loop->loop);
        fold->is_kept = true;
        PARAGRAPH(fold, "It is held to the rules for every loop%s.",
                  loop->profile == LC_PROFILE_NODE ? ", and to Node's order" : "");
        add_failures(fold, page->results, loop->loop);
    }
}

/* ---- Questions ---- */

/* Which of the labels "immediate" and "timeout" came first, over all runs of a case. */
static const char *first_of_the_two(const struct case_result *result)
{
    static const char *const answers[] = {NULL, "timeout", "immediate", "either"};
    unsigned seen = 0;
    for (guint i = 0; i < result->outcomes->len; i++) {
        const char *order = ((struct outcome *)result->outcomes->pdata[i])->order;
        const char *timeout = strstr(order, "timeout"), *immediate = strstr(order, "immediate");
        if (timeout != NULL && immediate != NULL)
            seen |= timeout < immediate ? 1 : 2;
    }
    return answers[seen];
}

static const char *yes_if_it_passed(const struct case_result *result)
{
    return result->verdict == VERDICT_PASS ? "yes" : NULL;
}

static void add_questions(struct block *parent, const struct matrix *matrix)
{
    static const struct {
        const char *text, *name;
        const char *(*answer)(const struct case_result *result); /* NULL leaves it to the verdict */
    } questions[] = {
        {"Which runs first when both are started before the loop runs: an immediate or a timeout?",
         "immediate-vs-timeout/top-level-race", first_of_the_two},
        {"And when both are started from an I/O callback?",
         "immediate-vs-timeout/inside-io-overdue", first_of_the_two},
        {"And from a timer's callback?", "immediate-vs-timeout/inside-timer", first_of_the_two},
        {"Does I/O still run beside a chain of timers with no delay?",
         "starvation/zero-delay-timers-yield-to-io", yes_if_it_passed},
        {"With four threads busy, does a fifth job wait?", "pool/fifth-job-waits",
         yes_if_it_passed},
        {"Do timers and I/O keep running meanwhile?", "pool/saturation-spares-the-other-sources",
         yes_if_it_passed},
    };
    struct block *section = SECTION(parent, "questions", "Common questions");
    section->alias = g_strdup("races");
    section->is_page_only = true;
    struct block *table = TABLE(section, "Question");
    add_loop_columns(table, matrix);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        const struct case_row *row = matrix_case(matrix, questions[i].name);
        if (row != NULL)
            cell_add(table, "<a href='%s'>%s</a>", row->name, questions[i].text);
        for (guint j = 0; row != NULL && j < matrix->loops->len; j++) {
            const struct case_result *result = row->cells[j];
            const char *answer = result != NULL ? questions[i].answer(result) : NULL;
            if (answer != NULL && result->support == SUPPORT_LAYERED)
                cell_add(table, "%s <small>layered</small>", answer);
            else if (answer != NULL)
                cell_add(table, "%s", answer);
            else
                add_mark_cell(table, (struct worst_mark){mark_of(result, NULL), .example = result});
        }
    }
}

static void add_search(struct block *parent, const struct page *page)
{
    struct block *section = SECTION(parent, "search", "What the search tried");
    PARAGRAPH(section, "Beside the written cases, loopcheck runs generated programs, and tries the "
                       "schedules of races between threads. For a library that was built for "
                       "coverage, it counts the blocks of code that all cases reached.");
    struct block *table = TABLE(section, "Loop", ">Generated programs", ">Schedules",
                                ">Failures that those found", ">Blocks reached");
    table->most_rows = MANY_ROWS;
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        int64_t programs = 0, schedules = 0, failures = 0, blocks = 0;
        for (guint j = 0; j < page->matrix.cases->len; j++) {
            const struct case_result *result =
                ((struct case_row *)page->matrix.cases->pdata[j])->cells[i];
            if (result == NULL)
                continue;
            programs += CLAMP(result->programs, 0, INT32_MAX);
            schedules += CLAMP(result->schedules, 0, INT32_MAX);
            blocks += CLAMP(result->blocks, 0, INT32_MAX);
            failures += (result->programs > 0 || result->schedules > 0) &&
                        verdict_is_failure(result->verdict);
        }
        if (programs + schedules == 0)
            continue;
        cell_add(table, "%s", matrix_loop(&page->matrix, i)->loop);
        cell_add(table, "%s", whole_number(programs).text);
        cell_add(table, "%s", whole_number(schedules).text);
        cell_add(table, "%s", whole_number(failures).text);
        cell_add(table, blocks > 0 ? "%s" : NULL, whole_number(blocks).text);
    }
}

void add_behaviour(struct block *parent, struct page *page)
{
    if (page->results->cases->len == 0)
        return;
    struct block *section = SECTION(parent, "behaviour", "Behaviour");
    add_counts(section, page);
    add_questions(section, &page->matrix);
    add_failures(section, page->results, NULL);
    add_listed_passes(section, page->results);
    add_untested(section, page);
    add_search(section, page);
    add_each_loop(section, page);
    struct block *trend = SECTION(section, "trend", "Trend");
    trend->is_page_only = true;
    chart_set_draw(&page->charts, chart_trend(page->results, page->trend, NULL), trend);
}

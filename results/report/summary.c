/* The report's first screen. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "results/report/page.h"

enum {
    COMMIT_LENGTH = 12
};

static void add_part(GString *text, const char *part)
{
    if (part != NULL && *part != '\0')
        g_string_append_printf(text, "%s%s", text->len > 0 ? " · " : "", part);
}

static void add_machine(GString *text, const struct machine *machine)
{
    g_autofree char *day = g_strdup(machine->date != NULL ? machine->date : "");
    add_part(text, g_strdelimit(day, "T", '\0'));
    if (machine->project_commit != NULL) {
        g_autofree char *start =
            g_utf8_substring(machine->project_commit, 0,
                             MIN(g_utf8_strlen(machine->project_commit, -1), COMMIT_LENGTH));
        g_autofree char *commit = g_strconcat("commit ", start, NULL);
        add_part(text, commit);
    }
    add_part(text, machine->cpu);
    g_autofree char *cores =
        g_strdup_printf("%" PRId64 " core%s", machine->cores, machine->cores == 1 ? "" : "s");
    add_part(text, machine->cores > 0 ? cores : NULL);
    add_part(text, machine->kernel);
    g_autofree char *noise = g_strdup_printf("noise %.1f%%", 100 * machine->noise);
    add_part(text, isfinite(100 * machine->noise) ? noise : NULL);
}

char *machine_sentence(const struct results *results)
{
    GString *text = g_string_new(NULL);
    if (results->machine != NULL)
        add_machine(text, results->machine);
    if (text->len == 0)
        g_string_append(text, "The results do not say on which machine they were made.");
    return g_string_free(text, FALSE);
}

const char *disclosure(const struct results *results)
{
    for (guint i = 0; i < results->loops->len; i++)
        if (strcmp(((const struct loop_info *)results->loops->pdata[i])->name, "phaseloop") == 0)
            return "phaseloop is loopcheck's own loop. It was written together with these cases "
                   "and workloads, and the other loops were not.";
    return NULL;
}

static void add_changes(GString *text, const struct results *results)
{
    unsigned counts[CHANGE_KINDS] = {0};
    for (guint i = 0; i < results->changes->len; i++)
        counts[change_kind_of(results->changes->pdata[i])]++;
    g_string_append_printf(text, "%u worse, %u better", counts[CASE_WORSE], counts[CASE_BETTER]);
    if (counts[CASE_ACCEPTED] > 0)
        g_string_append_printf(text, ", %u accepted", counts[CASE_ACCEPTED]);
    g_string_append_printf(text, " against %s", results->base);
}

/* Beside a comparison, "no unexpected failure" would read as if the comparison had passed. */
char *behaviour_headline(const struct page *page)
{
    const struct results *results = page->results;
    unsigned kinds[FAILURE_KINDS] = {0}, unexpected = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        kinds[failure_kind_of(results, results->cases->pdata[i])]++;
        unexpected += case_is_unexpected(results->cases->pdata[i]);
    }
    const guint cases = page->matrix.cases->len, loops = page->matrix.loops->len;

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u case%s on %u loop%s: ", cases, plural(cases), loops, plural(loops));
    if (results->base != NULL)
        add_changes(text, results);
    if (unexpected > 0)
        g_string_append_printf(text, "%s%u unexpected failure%s", results->base != NULL ? "; " : "",
                               unexpected, plural(unexpected));
    else if (results->base == NULL)
        g_string_append(text, "no unexpected failure");
    g_autofree char *failures = failure_counts(kinds);
    g_autofree char *left_out = left_out_sentence(results);
    g_string_append_c(text, '.');
    if (*failures != '\0')
        g_string_append_printf(text, " Failed cases: %s.", failures);
    if (left_out != NULL)
        g_string_append_printf(text, " %s", left_out);
    return g_string_free(text, FALSE);
}

static void add_counts(struct page *page, struct tally tally)
{
    const struct {
        const char *class, *label;
        enum mark mark;
        unsigned count;
    } parts[] = {
        {"pass", "pass", MARK_PASS, tally.verdicts[VERDICT_PASS] - tally.layered_passes},
        {"pass layered", "pass, layered", MARK_PASS, tally.layered_passes},
        {"differs", "differs", MARK_DIFFERS, tally.verdicts[VERDICT_DIFFERS]},
        {"unsupported", "unsupported", MARK_UNSUPPORTED, tally.verdicts[VERDICT_UNSUPPORTED]},
        {"by-design", "by design", MARK_BY_DESIGN, tally.failures[FAILURE_BY_DESIGN]},
        {"known hardening", "missed hardening, known", MARK_KNOWN, tally.known[FAILURE_HARDENING]},
        {"known", "broke a promise, known", MARK_KNOWN, tally.known[FAILURE_PROMISE]},
        {"unexpected hardening", "missed hardening, unexpected", MARK_UNEXPECTED,
         tally.failures[FAILURE_HARDENING] - tally.known[FAILURE_HARDENING]},
        {"unexpected", "broke a promise, unexpected", MARK_UNEXPECTED,
         tally.failures[FAILURE_PROMISE] - tally.known[FAILURE_PROMISE]},
        {"unexpected", "could not be run", MARK_UNEXPECTED, tally.verdicts[VERDICT_ERROR]},
    };
    g_string_append(page->html, "<div class=\"bar\">");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].count > 0)
            markup_printf(page->html, "<i class=\"%s\" style=\"flex-grow:%u\"></i>", parts[i].class,
                          parts[i].count);
    g_string_append(page->html, "</div>");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].count > 0)
            markup_printf(page->html, "<span class=\"chip %s\">%s %u %s</span> ", parts[i].class,
                          mark_styles[parts[i].mark].sign, parts[i].count, parts[i].label);
}

static void add_loop(struct page *page, guint column)
{
    const struct loop_info *loop = matrix_loop(&page->matrix, column);
    g_autofree char *anchor = loop_anchor(loop->loop);
    g_autofree char *href = anchor_href(anchor);
    markup_printf(page->html, "<li><a href=\"%s\">", href);
    page_loop(page, loop->loop);
    markup_printf(page->html, "</a> <span class=\"faint\">%s, claims %s</span>", loop->version,
                  profile_names[loop->profile]);
    add_counts(page, tally_of(page->results, loop->loop));
    g_autofree char *rules = rules_sentence(&page->matrix, column);
    markup_printf(page->html, "<p>%s</p>", rules);
    g_autofree char *untested = untested_names(page->results, loop);
    if (untested != NULL)
        markup_printf(page->html, "<p class=\"faint\">Rules never tested: %s.</p>", untested);
    g_string_append(page->html, "</li>\n");
}

static void add_behaviour(struct page *page)
{
    g_autofree char *headline = behaviour_headline(page);
    markup_printf(page->html,
                  "<section><h2>Which loop behaves how</h2>\n<p class=\"headline\">%s</p>\n"
                  "<p class=\"faint\">Follow a loop's name for its failures and differences.</p>\n"
                  "<ul class=\"loops\">\n",
                  headline);
    for (guint i = 0; i < page->matrix.loops->len; i++)
        add_loop(page, i);
    g_string_append(
        page->html,
        "</ul>\n<p class=\"faint\">The profile <b>core</b> has the rules for every loop, and "
        "<b>node</b> adds Node's order. " PROMISE_MEANING " " HARDENING_MEANING
        " To <b>differ</b> is legal: it breaks "
        "only a rule that the loop does not claim. A failure <b>by design</b> is one "
        "that the library's manual describes. <b>Layered</b> means that the harness "
        "supplied a part that the loop's adapter lacks, so the pass says less about "
        "the library.</p></section>\n");
}

static void add_table(struct page *page, const char *id, const char *heading, struct table table)
{
    if (table_rows(table) > 0)
        markup_printf(page->html, "<h3 id=\"%s\">%s</h3>\n", id, heading);
    table_to_html(table, page->html);
}

/* On a narrow screen the summary of speed comes far below that of behaviour. */
static void add_link_to_speed(struct page *page)
{
    g_autofree char *headline = speed_headline(page);
    markup_printf(page->html, "<p class=\"ahead headline\"><a href=\"#winners\">%s</a></p>\n",
                  headline);
}

void page_summary(struct page *page)
{
    const struct results *results = page->results;
    const bool has_speed =
        page->sweeps->len + results->comparisons->len + results->unmeasured->len > 0;
    if (results->cases->len > 0 && has_speed)
        add_link_to_speed(page);
    g_string_append(page->html, "<div class=\"summary\">\n");
    if (results->cases->len > 0)
        add_behaviour(page);
    if (has_speed)
        page_speed_summary(page);
    if (results->cases->len == 0 && !has_speed)
        g_string_append(page->html, "<p>The results hold no case and no measurement.</p>\n");
    g_string_append(page->html, "</div>\n");
    add_table(page, "changes", "Behaviour against the base", changes_table(page));
    add_table(page, "unexpected", mark_styles[MARK_UNEXPECTED].heading,
              failures_table(results, MARK_UNEXPECTED, FAILURE_NONE));
    add_table(page, "listed", "Listed as known, but passing", listed_passes_table(results));
    table_to_html(broken_workloads_table(results), page->html);
}

/* The report's first screen. */
#include <inttypes.h>
#include <math.h>

#include "results/report/page.h"

static void add_part(GString *text, const char *part)
{
    if (part != NULL && *part != '\0')
        g_string_append_printf(text, "%s%s", text->len > 0 ? " · " : "", part);
}

char *machine_sentence(const struct results *results)
{
    const struct machine *machine = results->machine;
    GString *text = g_string_new(NULL);
    if (machine != NULL) {
        g_autofree char *day = g_strdup(machine->date != NULL ? machine->date : "");
        g_autofree char *cores = g_strdup_printf("%" PRId64 " core%s", machine->cores,
                                                 plural(machine->cores != 1 ? 2 : 1));
        add_part(text, g_strdelimit(day, "T", '\0'));
        add_part(text, machine->cpu);
        add_part(text, machine->cores > 0 ? cores : NULL);
        add_part(text, machine->kernel);
        g_autofree char *noise = g_strdup_printf("noise %.1f%%", 100 * machine->noise);
        add_part(text, isnan(machine->noise) ? NULL : noise);
    }
    if (text->len == 0)
        g_string_append(text, "The results do not say on which machine they were made.");
    return g_string_free(text, FALSE);
}

char *behaviour_headline(const struct page *page)
{
    unsigned known = 0, unexpected = 0;
    for (guint i = 0; i < page->results->cases->len; i++) {
        const struct case_result *cell = page->results->cases->pdata[i];
        known += mark_of(cell, NULL) == MARK_KNOWN;
        unexpected += mark_of(cell, NULL) == MARK_UNEXPECTED;
    }
    const guint cases = page->matrix.cases->len, loops = page->matrix.loops->len;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u case%s on %u loop%s: ", cases, plural(cases), loops, plural(loops));
    if (unexpected > 0)
        g_string_append_printf(text, "%u unexpected failure%s", unexpected, plural(unexpected));
    else
        g_string_append(text, "no unexpected failure");
    if (known > 0)
        g_string_append_printf(text, ", and %u known", known);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static void add_failure(struct table table, const struct case_result *cell)
{
    g_autofree char *verdict = verdict_phrase(cell);
    const bool is_listed = cell->known_reason != NULL && !case_is_unexpected(cell);
    table_add(table, "%s", cell->loop);
    table_add(table, "%s/%s", cell->suite, cell->name);
    table_add(table, "%s%s", verdict, is_listed && !cell->known ? ", though it is listed" : "")
        ->style = case_is_unexpected(cell) ? "alarm" : NULL;
    table_take(table, g_strdup(is_listed ? cell->known_reason : cell->message))->note =
        g_strdup(is_listed ? cell->known_link : cell->command);
}

struct table failures_table(const struct results *results)
{
    struct table table = TABLE("Loop", "Case", "Verdict", "Why");
    for (int unexpected = 1; unexpected >= 0; unexpected--)
        for (guint i = 0; i < results->cases->len; i++) {
            const struct case_result *cell = results->cases->pdata[i];
            if (case_is_unexpected(cell) == unexpected &&
                (unexpected || cell->known || cell->known_reason != NULL))
                add_failure(table, cell);
        }
    return table;
}

static void add_loop(struct page *page, guint column)
{
    const struct loop_info *loop = page->matrix.loops->pdata[column];
    const struct tally tally = tally_of(page->results, loop->loop);
    const struct {
        enum mark mark;
        bool layered;
        unsigned count;
    } parts[] = {
        {MARK_PASS, false, tally.verdicts[VERDICT_PASS] - tally.layered_passes},
        {MARK_PASS, true, tally.layered_passes},
        {MARK_DIFFERS, false, tally.verdicts[VERDICT_DIFFERS]},
        {MARK_UNSUPPORTED, false, tally.verdicts[VERDICT_UNSUPPORTED]},
        {MARK_KNOWN, false, tally.known},
        {MARK_UNEXPECTED, false, tally.unexpected},
    };
    g_autoptr(GString) bar = g_string_new(NULL);
    g_autoptr(GString) counts = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].count == 0)
            continue;
        const struct mark_look *look = &mark_looks[parts[i].mark];
        const char *layered = parts[i].layered ? " layered" : "";
        g_string_append_printf(bar, "<i class=\"%s%s\" style=\"flex-grow:%u\"></i>", look->style,
                               layered, parts[i].count);
        g_string_append_printf(counts, "<span class=\"chip %s%s\">%s %u %s</span> ", look->style,
                               layered, look->sign, parts[i].count,
                               parts[i].layered              ? "pass, layered"
                               : parts[i].mark >= MARK_KNOWN ? look->style
                                                             : look->meaning);
    }
    g_string_append(page->html, "<li>");
    page_loop(page, loop->loop);
    markup_printf(page->html, " <span class=\"faint\">%s, claims %s</span>", loop->version,
                  profile_names[loop->profile]);
    g_string_append_printf(page->html, "<div class=\"bar\">%s</div>%s", bar->str, counts->str);
    g_autofree char *conduct = conduct_sentence(&page->matrix, column);
    markup_printf(page->html, "<p>%s</p></li>\n", conduct);
}

static void add_behaviour(struct page *page)
{
    g_autofree char *headline = behaviour_headline(page);
    markup_printf(page->html,
                  "<section><h2>Which loop behaves how</h2>\n<p class=\"headline\">%s</p>\n"
                  "<ul class=\"loops\">\n",
                  headline);
    for (guint i = 0; i < page->matrix.loops->len; i++)
        add_loop(page, i);
    g_string_append(page->html,
                    "</ul>\n<p class=\"faint\">The profile <b>core</b> is what any correct loop "
                    "does, and <b>node</b> adds Node's order. To <b>differ</b> is legal: it breaks "
                    "only a rule that the loop does not claim. <b>Layered</b> means that the "
                    "harness supplied a part that the library lacks, so the pass is no credit to "
                    "it.</p></section>\n");
}

/* Where the two sections stand one above the other, the second is far from the first screen. */
static void add_speed_ahead(struct page *page)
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
        add_speed_ahead(page);
    g_string_append(page->html, "<div class=\"summary\">\n");
    if (results->cases->len > 0)
        add_behaviour(page);
    if (has_speed)
        page_speed_summary(page);
    if (results->cases->len == 0 && !has_speed)
        g_string_append(page->html, "<p>The results hold no case and no measurement.</p>\n");
    g_string_append(page->html, "</div>\n");
    table_to_html(broken_workloads_table(results), page->html);
}

/* report.html, as a reader meets it. */
#include "results/test/readers/browser.h"
#include "results/test/sample.h"

enum {
    DESKTOP = 1280,
    PHONE = 390,
};

#define assert_shows(part) assert_contains(browser_ask("document.body.innerText"), part)
#define assert_hides(part) assert_lacks(browser_ask("document.body.innerText"), part)

static void start_with(const char *results)
{
    put_file("in.json", results);
    const struct ran ran = run("loopbench report in.json --out .");
    assert_status(ran, 0);
    browser_start();
    browser_open("report.html", DESKTOP, "light");
}

TEST(page, filters_rows_and_leads_from_a_rule_to_its_case_without_scripts)
{
    start_with(full_text("x"));
    cr_assert_str_eq(browser_ask("shown('.rule').length"), "2");
    browser_click("label[for=filter]");
    cr_assert_str_eq(browser_ask("shown('.rule > summary > b').map(e => e.firstChild.data)"),
                     "order x ");

    assert_hides("source x");
    browser_click(".rule > summary > .known");
    assert_shows("rule x");
    browser_click(".rule a.row");
    static const char *const parts[] = {"source x", "Expected\nsoon late", "Observed\nlate soon",
                                        "Known\nreason x", "Repeat\ncommand x"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_shows(parts[i]);
    cr_assert_str_eq(browser_ask("shown('.case a[href^=http]')[0].href"),
                     "https://example.org/bug");
    cr_assert_str_eq(browser_ask("shown('.case svg').length"), "1");

    browser_click("label[for=filter]");
    cr_assert_str_eq(browser_ask("shown('.rule').length"), "2");
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

TEST(page, shows_one_loops_failures_after_one_click)
{
    start_with(full_text("x"));
    cr_assert_str_eq(browser_ask("shown('.cause').length"), "0");
    browser_click(".loops li:nth-child(2) a");
    assert_contains(browser_ask("shown(':target')[0].innerText"), "Known failures");
    assert_contains(browser_ask("shown('.cause')[0].innerText"), "observed late soon");
    browser_stop();
}

/* Whether the element is on the screen, and not under a sticky heading. */
static bool is_in_sight(const char *element)
{
    return g_str_equal(
        browser_ask("(e => (r => e.checkVisibility() && r.top >= 0 && r.top < innerHeight && "
                    "!document.elementFromPoint(r.left + 2, r.top + 2)?.closest('.head'))"
                    "(e.getBoundingClientRect()))(%s)",
                    element),
        "true");
}

TEST(page, opens_a_case_a_rule_or_a_workload_from_its_link)
{
    start_with(full_text("x"));
    static const char *const links[] = {"s/race", "x/case%20x", "kept",
                                        "burst",  "suite-s",    "loop-good"};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        browser_open(keep(g_strconcat("report.html#", links[i], NULL)), PHONE, "light");
        cr_assert(is_in_sight("document.querySelector(':target')"), "%s is not in sight", links[i]);
    }
    browser_stop();
}

static void assert_links_lead_somewhere(void)
{
    cr_assert_str_empty(browser_ask("[...document.querySelectorAll('[id]')].map(e => e.id)"
                                    ".filter((id, i, all) => all.indexOf(id) != i)"));
    const char *broken = browser_ask(
        "[...document.querySelectorAll('a, use')].map(e => e.href.baseVal ?? "
        "e.getAttribute('href'))"
        ".filter(to => to[0] == '#' && !document.getElementById(decodeURIComponent(to.slice(1))))");
    cr_assert_str_empty(broken, "%s", broken);
}

/* With everything open, nothing is wider than the window, and no table has to be scrolled. */
static void assert_fits(void)
{
    browser_ask("document.querySelectorAll('details').forEach(e => e.open = true)");
    cr_assert_str_eq(browser_ask("document.documentElement.scrollWidth <= innerWidth"), "true");
    const char *cut = browser_ask(
        "innerWidth > 400 ? '' : shown('.table').filter(e => e.scrollWidth > e.clientWidth)"
        ".map(e => e.innerText.slice(0, 80))");
    cr_assert_str_empty(cut, "%s", cut);
}

TEST(page, shows_a_failure_a_comparison_a_trend_and_a_missing_shard)
{
    const char *today = sample_text(
        "\"unmeasured\"",
        "\"shard\": \"1/2\", \"base\": \"one\", \"changes\": [{\"loop\": \"two\", \"base\": "
        "\"one\", "
        "\"suite\": \"ordering\", \"case\": \"a\", \"before\": \"pass\", \"after\": \"fail\"}], "
        "\"comparisons\": [{\"loop\": \"two\", \"base\": \"one\", \"workload\": \"pool\", "
        "\"verdict\": \"slower\", \"ratio\": 2}], \"unmeasured\"");
    put_file("today.json", replaced(today, "01-01", "01-08"));
    run("mkdir past");
    put_file("past/a.json", sample_text(NULL, NULL));
    assert_status(run("loopbench report today.json --history past --out ."), 0);
    browser_start();
    browser_open("report.html", PHONE, "light");
    browser_screenshot("phone-comparison");
    static const char *const parts[] = {"shard 2/2 is missing", "Unexpected failures",
                                        "worse: pass → fail", "1 slower", "Trend"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_shows(parts[i]);
    cr_assert_str_eq(browser_ask("shown('#trend + .charts svg').length"), "1");
    browser_click("#unexpected + .table a[href*=ordering]");
    assert_contains(browser_ask("shown(':target')[0].innerText"), "it ran twice");
    assert_links_lead_somewhere();
    assert_fits();
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

TEST(page, shows_users_text_as_text)
{
    start_with(full_text(AWKWARD_JSON));
    cr_assert_str_eq(browser_ask("document.scripts.length"), "0");
    assert_contains(browser_ask(" shown('h3').map(e => e.textContent)"), "work " AWKWARD);
    assert_contains(browser_ask("shown('.matrix span[title]')[1].title"), "loop " AWKWARD);
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

TEST(page, would_be_caught_asking_for_another_file)
{
    put_file("needy.html", "<img src=absent.png>");
    browser_start();
    browser_open("needy.html", DESKTOP, "light");
    assert_contains(browser_complaints(), "Network.requestWillBeSent");
    assert_contains(browser_complaints(), "Log.entryAdded");
    browser_stop();
}

static void look_at(const char *device, int width, const char *scheme)
{
    browser_open("report.html", width, scheme);
    browser_screenshot(keep(g_strjoin("-", device, scheme, "summary", NULL)));
    browser_click(".rule > summary > .differs");
    browser_screenshot(keep(g_strjoin("-", device, scheme, "cell", NULL)));
    browser_click("a[href=\"#speed\"]");
    browser_screenshot(keep(g_strjoin("-", device, scheme, "speed", NULL)));

    assert_fits();
    cr_assert_str_eq(
        browser_ask("[...new Set(shown('svg text').map(e => getComputedStyle(e).fill))]"),
        browser_ask("getComputedStyle(document.body).color"));
}

static void work_by_keyboard(void)
{
    browser_open("report.html#cases", PHONE, "light");
    browser_tab(false);
    browser_enter();
    const long cases = strtol(browser_ask("shown('.case').length"), NULL, 10);
    cr_assert_gt(cases, 10);
    for (long i = 0; i < cases; i++)
        browser_tab(false);
    browser_enter();
    cr_assert_str_eq(browser_ask("shown('.source').length"), "1");
    browser_ask("scrollBy(0, 700)");
    for (long i = 0; i < cases; i++) {
        browser_tab(true);
        cr_assert(is_in_sight("document.activeElement"), "the focus is hidden after %ld", i);
    }
}

TEST(page, of_a_real_run_fits_a_desktop_and_a_phone_in_light_and_dark)
{
    const struct ran ran =
        run("loopcheck test --suite immediate-vs-timeout --json cases.json && "
            "loopbench run --quick --workload turn --workload timer-reset --size 10,1000 "
            "--json bench.json && loopbench report cases.json bench.json --out .");
    assert_status(ran, 0);
    browser_start();
    look_at("desktop", DESKTOP, "light");
    const char *ink = browser_ask("getComputedStyle(document.body).color");
    look_at("desktop", DESKTOP, "dark");
    cr_assert_str_neq(browser_ask("getComputedStyle(document.body).color"), ink);
    look_at("phone", PHONE, "light");
    look_at("phone", PHONE, "dark");

    assert_shows("Immediate against timeout: which comes first?");
    assert_links_lead_somewhere();
    work_by_keyboard();
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

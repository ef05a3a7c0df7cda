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

TEST(page, leads_from_a_failure_into_its_closed_case_and_on_to_its_rule_without_scripts)
{
    start_with(full_text("x"));
    assert_hides("source x");
    browser_click("#behaviour a[href$=\"case%20x\"]");
    static const char *const parts[] = {"source x", "On Node it logs soon late",
                                        "It logged\nlate soon", "Known cause\nreason x",
                                        "To repeat it\ncommand x"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_shows(parts[i]);
    cr_assert_str_eq(browser_ask("shown(':target a[href^=http]')[0].href"),
                     "https://example.org/bug");
    browser_click(":target dd a[href*=rule-]");
    assert_contains(browser_ask("shown(':target')[0].innerText"), "rule x");
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

TEST(page, shows_one_loops_failures_after_one_click)
{
    start_with(full_text("x"));
    browser_click("#behaviour a[href*=loop-loop]");
    assert_contains(browser_ask("shown(':target')[0].innerText"), "Known failures");
    assert_contains(browser_ask("shown(':target')[0].innerText"), "reason x");
    browser_stop();
}

static bool is_in_sight(const char *element)
{
    return g_str_equal(
        browser_ask("(e => (r => e.checkVisibility() && r.top >= 0 && r.top < innerHeight)"
                    "(e.getBoundingClientRect()))(%s)",
                    element),
        "true");
}

/* Firefox reports through dump(), from a script that is added to a copy of the page. */
TEST(page, opens_closed_sections_from_their_links_in_firefox)
{
    report_of(full_text("x"));
    put_file("follow.html",
             "<script>onload = async () => {"
             "  for (const id of ['s/race', 'rule-kept', 'burst', 'suite-s', 'loop-good', "
             "                    'language']) {"
             "    const target = document.getElementById(id), before = target.checkVisibility();"
             "    const link = document.body.appendChild(document.createElement('a'));"
             "    link.href = '#' + id;"
             "    await new Promise(arrived => { onhashchange = arrived; link.click(); });"
             "    dump(`link ${id} ${before} ${target.checkVisibility()}\\n`);"
             "    document.querySelectorAll('details').forEach(e => e.open = false); }"
             "  close(); }</script>");
    /* The last three keep it from contacting any host. */
    put_file("user.js", "user_pref('browser.dom.window.dump.enabled', true);\n"
                        "user_pref('dom.allow_scripts_to_close_windows', true);\n"
                        "user_pref('datareporting.policy.dataSubmissionEnabled', false);\n"
                        "user_pref('services.settings.server', 'data:,#none/v1');\n"
                        "user_pref('network.proxy.type', 0);\n"
                        "user_pref('network.dns.disabled', true);\n");
    const struct ran ran =
        run("mkdir profile; mv user.js profile; cat out/report.html follow.html >page.html;"
            "HOME=$PWD MOZ_REMOTE_SETTINGS_DEVTOOLS=1 timeout 60 \"${FIREFOX:-firefox-esr}\" "
            "--headless --offline --no-remote --profile profile \"file://$PWD/page.html\" | "
            "sed -n 's/^link //p'");
    assert_contains(ran.out, "s/race false true\nrule-kept false true\nburst false true\n"
                             "suite-s false true\nloop-good false true\nlanguage false true\n");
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

/* With everything open, nothing is wider than the window, no label of a chart is cut, and a table
 * that scrolls keeps the names of its rows. */
static void assert_fits(void)
{
    browser_ask("document.querySelectorAll('details').forEach(e => e.open = true)");
    cr_assert_str_eq(browser_ask("document.documentElement.scrollWidth <= innerWidth"), "true");
    const char *lost = browser_ask(
        "shown('.table').filter(e => (e.scrollLeft = 9999, Math.abs(e.querySelector('th')"
        ".getBoundingClientRect().left - e.getBoundingClientRect().left) > 1)).map(e => "
        "e.innerText.slice(0, 80))");
    cr_assert_str_empty(lost, "%s", lost);
    const char *cut =
        browser_ask("shown('figure text').filter(e => e.textContent.includes('…') || "
                    "e.getBoundingClientRect().right > "
                    "e.closest('svg').getBoundingClientRect().right + 1).map(e => e.textContent)");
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
    static const char *const parts[] = {"shard 2/2 is missing", "New failures",
                                        "worse: pass → fail", "1 slower", "Trend"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_shows(parts[i]);
    cr_assert_str_eq(browser_ask("shown('#trend svg').length"), "1");
    browser_click("#unexpected a[href*=ordering]");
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
    assert_contains(browser_ask("shown('summary').map(e => e.textContent)"), "work " AWKWARD);
    assert_contains(browser_ask("shown('th').map(e => e.textContent)"), "loop " AWKWARD);
    assert_links_lead_somewhere();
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
    browser_click("#questions a[href*=inside-timer]");
    browser_screenshot(keep(g_strjoin("-", device, scheme, "case", NULL)));
    browser_click("#speed a[href*=timer-reset]");
    browser_screenshot(keep(g_strjoin("-", device, scheme, "workload", NULL)));

    assert_fits();
    cr_assert_str_eq(
        browser_ask("[...new Set(shown('svg text').map(e => getComputedStyle(e).fill))]"),
        browser_ask("getComputedStyle(document.body).color"));
}

static void work_by_keyboard(void)
{
    browser_open("report.html#cases", PHONE, "light");
    browser_tab(false); /* to the section's own link */
    browser_tab(false);
    assert_hides("top-level-race");
    browser_enter();
    assert_shows("top-level-race");
    browser_tab(true);
    cr_assert(is_in_sight("document.activeElement"));
}

TEST(page, of_a_real_run_fits_a_desktop_and_a_phone_in_light_and_dark)
{
    const struct ran ran =
        run("loopcheck test --suite immediate-vs-timeout --json cases.json && "
            "loopbench run --quick --workload turn --workload timer-reset --size 10,100,1000 "
            "--json bench.json && loopbench report cases.json bench.json --out .");
    assert_status(ran, 0);
    browser_start();
    look_at("desktop", DESKTOP, "light");
    const char *ink = browser_ask("getComputedStyle(document.body).color");
    look_at("desktop", DESKTOP, "dark");
    cr_assert_str_neq(browser_ask("getComputedStyle(document.body).color"), ink);
    look_at("phone", PHONE, "light");
    look_at("phone", PHONE, "dark");

    assert_shows("Many timers");
    assert_links_lead_somewhere();
    work_by_keyboard();
    cr_assert_str_empty(browser_complaints());
    browser_stop();
}

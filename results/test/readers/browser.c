#include "results/test/readers/browser.h"

#include <gio/gio.h>
#include <glib-unix.h>
#include <jansson.h>
#include <poll.h>
#include <unistd.h>

enum {
    TIMEOUT_MS = 60000,
    SHIFT_KEY = 8,
};

static GSubprocess *chromium;
static int commands, answers;
static GString *unread, *complaints;
static const char *session, *address;
static bool has_loaded;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

static void note(const json_t *message)
{
    const char *method = text_at(message, "method");
    const char *url =
        text_at(json_object_get(json_object_get(message, "params"), "request"), "url");
    has_loaded |= g_str_equal(method, "Page.loadEventFired");
    if (g_str_equal(method, "Log.entryAdded") || g_str_equal(method, "Runtime.consoleAPICalled") ||
        g_str_equal(method, "Runtime.exceptionThrown") ||
        (g_str_equal(method, "Network.requestWillBeSent") && g_strcmp0(url, address) != 0 &&
         !g_str_has_prefix(url, "data:")))
        g_string_append_printf(complaints, "%s\n", keep(json_dumps(message, 0)));
}

/* Each message ends with a zero byte. */
static json_t *receive(void)
{
    while (strlen(unread->str) == unread->len) {
        char chunk[65536];
        cr_assert_eq(poll(&(struct pollfd){answers, POLLIN, 0}, 1, TIMEOUT_MS), 1,
                     "Chromium hangs");
        const ssize_t length = read(answers, chunk, sizeof chunk);
        cr_assert_gt(length, 0, "Chromium has ended");
        g_string_append_len(unread, chunk, length);
    }
    json_t *message = json_loads(unread->str, 0, NULL);
    g_string_erase(unread, 0, (gssize)strlen(unread->str) + 1);
    note(message);
    return message;
}

/* Takes over the parameters. The result lasts until the next call. */
static const json_t *call(const char *method, json_t *parameters)
{
    static json_t *answer;
    static int id;
    json_t *command = json_pack("{si ss so* ss*}", "id", ++id, "method", method, "params",
                                parameters, "sessionId", session);
    const char *text = keep(json_dumps(command, 0));
    json_decref(command);
    cr_assert_eq(write(commands, text, strlen(text) + 1), (ssize_t)strlen(text) + 1);
    do {
        json_decref(answer);
        answer = receive();
    } while (json_integer_value(json_object_get(answer, "id")) != id);
    cr_assert_null(json_object_get(answer, "error"), "%s: %s", method, json_dumps(answer, 0));
    return json_object_get(answer, "result");
}

static const char *in_own_folder(const char *name)
{
    return keep(g_build_filename(g_strchomp((char *)run("pwd").out), name, NULL));
}

void browser_start(void)
{
    int to[2], from[2];
    cr_assert(g_unix_open_pipe(to, FD_CLOEXEC, NULL) && g_unix_open_pipe(from, FD_CLOEXEC, NULL));
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
    g_subprocess_launcher_set_stderr_file_path(launcher, in_own_folder("chromium.log"));
    g_subprocess_launcher_take_fd(launcher, to[0], 3);
    g_subprocess_launcher_take_fd(launcher, from[1], 4);
    g_autofree char *profile = g_strconcat("--user-data-dir=", in_own_folder("profile"), NULL);
    GError *error = NULL;
    chromium = g_subprocess_launcher_spawn(
        launcher, &error, g_getenv("CHROMIUM") != NULL ? g_getenv("CHROMIUM") : "chromium",
        "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
        "--no-first-run", "--disable-background-networking", "--disable-component-update",
        "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", profile,
        geteuid() == 0 ? "--no-sandbox" : NULL, /* as root it will not start otherwise */
        NULL);
    cr_assert_not_null(chromium, "this test needs Chromium: %s", error->message);
    g_subprocess_launcher_close(launcher);
    commands = to[1];
    answers = from[0];
    unread = g_string_new(NULL);
    complaints = g_string_new(NULL);

    const json_t *target = call("Target.createTarget", json_pack("{ss}", "url", "about:blank"));
    const json_t *attached =
        call("Target.attachToTarget",
             json_pack("{ss sb}", "targetId", text_at(target, "targetId"), "flatten", true));
    session = keep(g_strdup(text_at(attached, "sessionId")));
    static const char *const domains[] = {"Page.enable", "Network.enable", "Log.enable",
                                          "Runtime.enable"};
    for (size_t i = 0; i < G_N_ELEMENTS(domains); i++)
        call(domains[i], NULL);
    call("Emulation.setScriptExecutionDisabled", json_pack("{sb}", "value", true));
}

/* Chromium ends when its pipe closes, so a test that fails leaves none behind either. */
void browser_stop(void)
{
    close(commands);
    g_subprocess_wait(chromium, NULL, NULL);
    g_object_unref(chromium);
}

static void navigate(const char *url)
{
    has_loaded = false;
    call("Page.navigate", json_pack("{ss}", "url", url));
    while (!has_loaded)
        json_decref(receive());
}

void browser_open(const char *name, int width, const char *colour_scheme)
{
    call("Emulation.setDeviceMetricsOverride",
         json_pack("{si si si sb}", "width", width, "height", 900, "deviceScaleFactor", 1, "mobile",
                   false));
    call("Emulation.setEmulatedMedia", json_pack("{s[{ss ss}]}", "features", "name",
                                                 "prefers-color-scheme", "value", colour_scheme));
    const size_t length = strcspn(name, "#");
    address = "about:blank"; /* so that the same file is loaded anew */
    navigate(address);
    address = keep(g_filename_to_uri(in_own_folder(keep(g_strndup(name, length))), NULL, NULL));
    navigate(keep(g_strconcat(address, name + length, NULL)));
}

const char *browser_ask(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *expression = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *whole =
        g_strdup_printf("(shown => String(%s))(s => [...document.querySelectorAll(s)].filter(e => "
                        "e.checkVisibility()))",
                        expression);
    const json_t *result = call("Runtime.evaluate", json_pack("{ss}", "expression", whole));
    cr_assert_null(json_object_get(result, "exceptionDetails"), "%s: %s", expression,
                   json_dumps(result, 0));
    return keep(g_strdup(text_at(json_object_get(result, "result"), "value")));
}

void browser_click(const char *selector)
{
    char *rest;
    const double x = g_ascii_strtod(
        browser_ask("(e => (e.scrollIntoView({block: 'center'}), e = e.getClientRects()[0],"
                    "[e.x + e.width / 2, e.y + e.height / 2]))(shown('%s')[0])",
                    selector),
        &rest);
    const double y = g_ascii_strtod(rest + 1, NULL);
    for (int up = 0; up < 2; up++)
        call("Input.dispatchMouseEvent",
             json_pack("{ss sf sf ss si}", "type", up ? "mouseReleased" : "mousePressed", "x", x,
                       "y", y, "button", "left", "clickCount", 1));
}

static void press(const char *key, int code, const char *text, int modifiers)
{
    for (int up = 0; up < 2; up++)
        call("Input.dispatchKeyEvent",
             json_pack("{ss ss si ss si}", "type", up ? "keyUp" : "keyDown", "key", key,
                       "windowsVirtualKeyCode", code, "text", up ? "" : text, "modifiers",
                       modifiers));
}

void browser_tab(bool backwards)
{
    press("Tab", '\t', "", backwards ? SHIFT_KEY : 0);
}

void browser_enter(void)
{
    press("Enter", '\r', "\r", 0);
}

void browser_screenshot(const char *name)
{
    gsize length;
    g_autofree guchar *png =
        g_base64_decode(text_at(call("Page.captureScreenshot", NULL), "data"), &length);
    g_autofree char *path = g_strdup_printf("%s/%s.png", built("screenshots"), name);
    g_mkdir_with_parents(built("screenshots"), 0777);
    cr_assert(g_file_set_contents(path, (char *)png, (gssize)length, NULL));
}

const char *browser_complaints(void)
{
    browser_ask("0"); /* all that came before its answer has then been read */
    return complaints->str;
}

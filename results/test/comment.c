/* loopcheck-ci comment, against a mock of GitHub's API on loopback. */
#include <gio/gio.h>
#include <jansson.h>

#include "adapters/harness/test/support.h"

enum {
    PAGE_SIZE = 100
};

static struct {
    GSocketListener *listener;
    json_t *comments; /* the ID of each is its index */
} server;

struct http_request {
    char method[8], path[128];
    bool may_write;
    json_t *body;
};

static void add_comment(const char *author_type, const char *body)
{
    json_array_append_new(server.comments,
                          json_pack("{si ss s{ss}}", "id", (int)json_array_size(server.comments),
                                    "body", body, "user", "type", author_type));
}

static struct http_request read_request(GInputStream *stream)
{
    g_autoptr(GDataInputStream) lines = g_data_input_stream_new(stream);
    g_filter_input_stream_set_close_base_stream(G_FILTER_INPUT_STREAM(lines), FALSE);
    g_data_input_stream_set_newline_type(lines, G_DATA_STREAM_NEWLINE_TYPE_CR_LF);
    struct http_request request = {0};
    size_t length = 0;
    for (;;) {
        g_autofree char *line = g_data_input_stream_read_line(lines, NULL, NULL, NULL);
        if (line == NULL || *line == '\0')
            break;
        if (request.method[0] == '\0')
            sscanf(line, "%7s %127s", request.method, request.path);
        if (g_str_has_prefix(line, "Content-Length: "))
            length = strtoul(strchr(line, ' '), NULL, 10);
        request.may_write |= g_str_equal(line, "Authorization: Bearer write");
    }
    g_autofree char *body = g_malloc0(length + 1);
    g_input_stream_read_all(G_INPUT_STREAM(lines), body, length, NULL, NULL, NULL);
    request.body = json_loads(body, 0, NULL);
    return request;
}

/* Returns NULL to refuse. */
static json_t *answer(const struct http_request *request)
{
    g_autofree char *line = g_strjoin(" ", request->method, request->path, NULL);
    const char *text = json_string_value(json_object_get(request->body, "body"));
    if (g_str_has_prefix(line, "GET /repos/o/r/issues/7/comments?per_page=100&page=")) {
        const size_t first = (strtoul(strrchr(line, '=') + 1, NULL, 10) - 1) * PAGE_SIZE;
        json_t *page = json_array();
        for (size_t i = first; i < MIN(first + PAGE_SIZE, json_array_size(server.comments)); i++)
            json_array_append(page, json_array_get(server.comments, i));
        return page;
    }
    if (!request->may_write || text == NULL)
        return NULL;
    if (g_str_equal(line, "POST /repos/o/r/issues/7/comments"))
        add_comment("Bot", text);
    else if (g_str_has_prefix(line, "PATCH /repos/o/r/issues/comments/"))
        json_object_set_new(
            json_array_get(server.comments, strtoul(strrchr(line, '/') + 1, NULL, 10)), "body",
            json_string(text));
    else
        return NULL;
    return json_object();
}

static void *serve(void *unused)
{
    for (;;) {
        g_autoptr(GSocketConnection) peer =
            g_socket_listener_accept(server.listener, NULL, NULL, NULL);
        const struct http_request request =
            read_request(g_io_stream_get_input_stream(G_IO_STREAM(peer)));
        json_t *json = answer(&request);
        g_autofree char *body = json != NULL ? json_dumps(json, 0) : NULL;
        g_output_stream_printf(g_io_stream_get_output_stream(G_IO_STREAM(peer)), NULL, NULL, NULL,
                               "HTTP/1.0 %s\r\n\r\n%s", json != NULL ? "200 OK" : "403 Forbidden",
                               json != NULL ? body : "{}");
        json_decref(json);
        json_decref(request.body);
    }
    return NULL;
}

static void start_server(void)
{
    server.comments = json_array();
    server.listener = g_socket_listener_new();
    g_autoptr(GSocketAddress) loopback = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) bound = NULL;
    cr_assert(g_socket_listener_add_address(server.listener, loopback, G_SOCKET_TYPE_STREAM,
                                            G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL));
    g_autofree char *url = g_strdup_printf(
        "http://127.0.0.1:%u", g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)));
    g_setenv("GITHUB_API_URL", url, TRUE);
    g_setenv("GITHUB_REPOSITORY", "o/r", TRUE);
    g_setenv("no_proxy", "127.0.0.1", TRUE);
    g_thread_unref(g_thread_new("server", serve, NULL));
}

static const char *post(const char *token, const char *summary, const char *options)
{
    put_file("summary.md", summary);
    const struct ran ran =
        run("GITHUB_TOKEN=%s loopcheck-ci comment --pull-request 7 --out . %s", token, options);
    assert_status(ran, 0);
    return ran.out;
}

static const char *body_of(size_t id)
{
    return json_string_value(json_object_get(json_array_get(server.comments, id), "body"));
}

TEST(comment, is_posted_once_for_each_key_and_then_updated)
{
    start_server();
    for (int i = 0; i < PAGE_SIZE; i++)
        add_comment("User", "<!-- loopcheck-ci loopcheck --> by somebody else");
    assert_contains(post("write", "first", ""), "is up to date");
    post("write", "of another loop", "--key other");
    post("write", "second \"[a/b](report.html#a/b)\" $(date)", "");
    cr_assert_eq(json_array_size(server.comments), PAGE_SIZE + 2);
    assert_contains(body_of(0), "by somebody else");
    cr_assert_str_eq(body_of(PAGE_SIZE),
                     "<!-- loopcheck-ci loopcheck -->\n\nsecond \"a/b\" $(date)\n");
    assert_contains(body_of(PAGE_SIZE + 1), "of another loop");

    post("write", keep(g_strnfill(70000, 'x')), "");
    cr_assert(strlen(body_of(PAGE_SIZE)) > 60000 && strlen(body_of(PAGE_SIZE)) <= 65536);
}

TEST(comment, without_a_token_that_may_write_points_to_the_summary_of_the_job)
{
    start_server();
    assert_contains(post("read", "text", ""), "See the job's summary.");
    assert_contains(post("", "text", ""), "See the job's summary.");
    cr_assert_eq(json_array_size(server.comments), 0);
    assert_status(run("loopcheck-ci comment --pull-request x"), 2);
}

#include "results/report/gallery.h"

#include <gio/gio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "results/report/markup.h"

enum {
    NAME_LENGTH = 96
};

struct gallery gallery_new(void)
{
    return (struct gallery){
        .files = files_new(),
        .figures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void gallery_clear(struct gallery *gallery)
{
    g_ptr_array_unref(gallery->files);
    g_hash_table_unref(gallery->figures);
    g_hash_table_unref(gallery->names);
    g_free(gallery->shapes);
    g_clear_error(&gallery->error);
}

/* Takes over the text. */
static char *replace(char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    g_free(text);
    return replaced;
}

static const char *unique_name(struct gallery *gallery, const char *wanted)
{
    g_autofree char *plain = replace(g_ascii_strdown(wanted, -1), "[^a-z0-9]+", "-");
    char *name = g_strndup(plain, NAME_LENGTH);
    for (unsigned n = 2; g_hash_table_contains(gallery->names, name); n++) {
        g_free(name);
        name = g_strdup_printf("%.*s-%u", NAME_LENGTH, plain, n);
    }
    g_hash_table_add(gallery->names, name);
    return name;
}

static char *draw(struct gallery *gallery, const struct plot *plot, const char *name)
{
    GError **error = gallery->error == NULL ? &gallery->error : NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GSubprocess) gnuplot =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                             G_SUBPROCESS_FLAGS_STDERR_PIPE,
                         &problem, "gnuplot", "--default-settings", NULL);
    if (gnuplot == NULL) {
        gallery->lacks_gnuplot = true;
        error_set(error, ERROR_SYSTEM,
                  "the report has no charts, since they need gnuplot (on Debian, install "
                  "gnuplot-nox): %s",
                  problem->message);
        return NULL;
    }
    g_autofree char *input = g_strconcat("$data << END\n", plot->data->str,
                                         "END\ndata = \"$data\"\n", plot->script->str, NULL);
    g_autofree char *svg = NULL;
    g_autofree char *complaint = NULL;
    if (g_subprocess_communicate_utf8(gnuplot, input, NULL, &svg, &complaint, &problem) &&
        g_subprocess_get_successful(gnuplot) && strstr(svg, "</svg>") != NULL)
        /* Half of what gnuplot writes is empty groups. Its titles would show as tooltips. */
        return replace(g_steal_pointer(&svg), "<g [^<>]*>\\s*</g>\\s*|<title>[^<]*</title>", "");
    error_set(error, ERROR_SYSTEM, "the report lacks the chart %s, since gnuplot failed: %s", name,
              problem != NULL ? problem->message : g_strstrip(complaint));
    return NULL;
}

/* Every picture has the same ids, and a page has room for one of each. The page also gives the
 * background and the ink, so that they follow its light or dark. */
static char *figure_of(struct gallery *gallery, const struct plot *plot, const char *svg)
{
    const char *shapes = strstr(svg, "<defs>"), *end = strstr(svg, "</defs>");
    if (gallery->shapes == NULL && shapes != NULL && end > shapes)
        gallery->shapes = g_strndup(shapes, (gsize)(end - shapes) + strlen("</defs>"));

    char *own = replace(g_strdup(svg),
                        "^.*?(?=<svg)|<defs>.*?</defs>|<desc>.*?</desc>|<rect x=\"0\"[^<>]*>", "");
    own = replace(own,
                  "(?: id=\"[^\"]*\"| xmlns\\S*| stroke-line(?:cap=\"butt|join=\"miter)\"| "
                  "font-family=\"sans-serif\")(?=[^<>]*>)(?![^<]*</text>)",
                  "");
    own = replace(own, "\\s*\\n\\s*", " ");
    GString *html = g_string_new(NULL);
    markup_printf(html, "<figure role=\"img\" aria-label=\"%s\">", plot->title);
    g_string_append_printf(html, "%s</figure>\n", own);
    g_free(own);
    return g_string_free(html, FALSE);
}

static void add_file(struct gallery *gallery, const char *name, const char *ending, char *text)
{
    g_autofree char *path = g_strdup_printf("charts/%s.%s", name, ending);
    files_add(gallery->files, path, text);
}

static char *add(struct gallery *gallery, const struct plot *plot)
{
    const char *name = unique_name(gallery, plot->name);
    add_file(gallery, name, "dat", g_strdup(plot->data->str));
    add_file(gallery, name, "gp",
             g_strdup_printf("# gnuplot %s.gp >%s.svg\ndata = \"%s.dat\"\n%s", name, name, name,
                             plot->script->str));
    char *svg = gallery->lacks_gnuplot ? NULL : draw(gallery, plot, name);
    if (svg == NULL)
        return g_strdup("");
    add_file(gallery, name, "svg", svg);
    return figure_of(gallery, plot, svg);
}

bool gallery_show(struct gallery *gallery, struct plot *plot, GString *html)
{
    if (plot == NULL)
        return false;
    g_autofree char *key = g_strconcat(plot->script->str, plot->data->str, NULL);
    char *figure = g_hash_table_lookup(gallery->figures, key);
    if (figure == NULL) {
        figure = add(gallery, plot);
        g_hash_table_insert(gallery->figures, g_steal_pointer(&key), figure);
    }
    plot_free(plot);
    g_string_append(html, figure);
    return *figure != '\0';
}

void gallery_add_shapes(const struct gallery *gallery, GString *html)
{
    if (gallery->shapes != NULL)
        g_string_append_printf(
            html, "<svg width=\"0\" height=\"0\" aria-hidden=\"true\">%s</svg>\n", gallery->shapes);
}

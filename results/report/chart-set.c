#include "results/report/chart-set.h"

#include <gio/gio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"

enum {
    NAME_LENGTH = 96
};

struct chart_set chart_set_new(void)
{
    return (struct chart_set){
        .files = files_new(),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void chart_set_clear(struct chart_set *charts)
{
    g_ptr_array_unref(charts->files);
    g_hash_table_unref(charts->names);
    g_free(charts->definitions);
    g_clear_error(&charts->error);
}

/* Takes over the text. */
static char *replace(char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    g_free(text);
    return replaced;
}

static const char *unique_name(struct chart_set *charts, const char *wanted)
{
    g_autofree char *plain = replace(g_ascii_strdown(wanted, -1), "[^a-z0-9]+", "-");
    char *name = g_strndup(plain, NAME_LENGTH);
    for (unsigned n = 2; g_hash_table_contains(charts->names, name); n++) {
        g_free(name);
        name = g_strdup_printf("%.*s-%u", NAME_LENGTH, plain, n);
    }
    g_hash_table_add(charts->names, name);
    return name;
}

static char *draw(struct chart_set *charts, const struct plot *plot, const char *name)
{
    GError **error = charts->error == NULL ? &charts->error : NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GSubprocess) gnuplot =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                             G_SUBPROCESS_FLAGS_STDERR_PIPE,
                         &problem, "gnuplot", "--default-settings", NULL);
    if (gnuplot == NULL) {
        charts->lacks_gnuplot = true;
        error_set(error, ERROR_SYSTEM,
                  "the report has no charts, since they need gnuplot (on Debian, install "
                  "gnuplot-nox): %s",
                  problem->message);
        return NULL;
    }
    g_autofree char *input = g_strconcat("$data << END\n", plot->data->str,
                                         "END\ndata = \"$data\"\n", plot->script->str, NULL);
    g_autofree char *svg = NULL;
    g_autofree char *diagnostics = NULL;
    if (g_subprocess_communicate_utf8(gnuplot, input, NULL, &svg, &diagnostics, &problem) &&
        g_subprocess_get_successful(gnuplot) && strstr(svg, "</svg>") != NULL)
        /* Half of what gnuplot writes is empty groups. Its titles would show as tooltips. */
        return replace(g_steal_pointer(&svg), "<g [^<>]*>\\s*</g>\\s*|<title>[^<]*</title>", "");
    error_set(error, ERROR_SYSTEM, "the report lacks the chart %s, since gnuplot failed: %s", name,
              problem != NULL ? problem->message : g_strstrip(diagnostics));
    return NULL;
}

/* Turns an SVG file into an element of the page. Its ids are removed, since gnuplot gives every
 * picture the same ones. So is its background, which must follow the page's colour scheme. */
static char *for_the_page(struct chart_set *charts, const char *svg)
{
    const char *definitions = strstr(svg, "<defs>"), *end = strstr(svg, "</defs>");
    if (charts->definitions == NULL && definitions != NULL && end > definitions)
        charts->definitions =
            g_strndup(definitions, (gsize)(end - definitions) + strlen("</defs>"));

    char *inline_svg = replace(
        g_strdup(svg), "^.*?(?=<svg)|<defs>.*?</defs>|<desc>.*?</desc>|<rect x=\"0\"[^<>]*>", "");
    inline_svg = replace(inline_svg,
                         "(?: id=\"[^\"]*\"| xmlns\\S*| stroke-line(?:cap=\"butt|join=\"miter)\"| "
                         "font-family=\"sans-serif\")(?=[^<>]*>)(?![^<]*</text>)",
                         "");
    return replace(inline_svg, "\\s*\\n\\s*", " ");
}

static void add_file(struct chart_set *charts, const char *name, const char *suffix, char *text)
{
    g_autofree char *path = g_strdup_printf("charts/%s.%s", name, suffix);
    files_add(charts->files, path, text);
}

void chart_set_draw(struct chart_set *charts, struct plot *plot, struct block *parent)
{
    if (plot == NULL)
        return;
    const char *name = unique_name(charts, plot->name);
    add_file(charts, name, "dat", g_strdup(plot->data->str));
    add_file(charts, name, "gp",
             g_strdup_printf(CHART_SCRIPT_START "%s.gp >%s.svg\ndata = \"%s.dat\"\n%s", name, name,
                             name, plot->script->str));
    char *svg = charts->lacks_gnuplot ? NULL : draw(charts, plot, name);
    if (svg != NULL) {
        block_add(parent, BLOCK_CHART, NULL)->svg = for_the_page(charts, svg);
        add_file(charts, name, "svg", svg);
    }
    plot_free(plot);
}

#include "results/report/plot.h"

#include <math.h>
#include <string.h>

#include "results/report/document/markup.h"
#include "results/report/labels.h"

enum {
    TITLE_HEIGHT = 46, /* of two lines */
    TITLE_LENGTH = 56,
    KEY_LINE = 17,
    AREA_HEIGHT = 210,
    LEFT = 80,
    BOTTOM = 48,
    RIGHT = 22,
};

static struct look library_look(const char *library)
{
    /* The first six are Okabe and Ito's, which stay distinct under colour blindness. */
    static const struct {
        const char *library;
        unsigned colour, point;
    } known[] = {
        {"phaseloop", 0x0072B2, 7}, {"libuv", 0x009E73, 5},    {"libev", 0xE69F00, 9},
        {"libevent", 0xCC79A7, 13}, {"glib", 0xD55E00, 11},    {"sd-event", 0x56B4E9, 15},
        {"tevent", 0x8E5FD6, 7},    {"liburing", 0x9A9A1E, 5}, {"asio", 0xA0694B, 9},
        {"node", 0x5FA04E, 13},     {FLOOR_NAME, 0x8C8C8C, 3},
    };
    static const unsigned colours[] = {0xE0457B, 0x2AA7A7, 0xB5482F, 0x6C7AE0,
                                       0xC2A21B, 0xB04FC4, 0x4F8F6B};
    static const unsigned points[] = {7, 5, 9, 13, 11, 15};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (strcmp(known[i].library, library) == 0)
            return (struct look){known[i].colour, known[i].point, .dashes = 1};
    const guint hash = g_str_hash(library);
    return (struct look){colours[hash % G_N_ELEMENTS(colours)], points[hash % G_N_ELEMENTS(points)],
                         .dashes = 1};
}

static unsigned darker(unsigned colour)
{
    return colour - (colour >> 2 & 0x3F3F3FU);
}

struct look look_of(const struct results *results, const char *loop)
{
    const struct loop_info *info = results_loop(results, loop);
    if (info == NULL)
        return library_look(loop);
    const char *label = info->plain_of != NULL ? info->plain_of : loop;
    struct look look = library_look(info->name);
    for (unsigned builds = 0; look.place < results->loops->len; look.place++) {
        const struct loop_info *other = results->loops->pdata[look.place];
        if (strcmp(other->loop, label) == 0)
            break;
        if (other->plain_of == NULL && strcmp(other->name, info->name) == 0 && ++builds <= 3)
            look.colour = darker(look.colour);
    }
    if (info->plain_of != NULL) {
        look.point--; /* the same shape, hollow */
        look.dashes = 3;
    }
    return look;
}

bool plot_can_draw(double value)
{
    return value == 0 || (fabs(value) > 1e-100 && fabs(value) < 1e100);
}

void plot_printf(struct plot *plot, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(plot->script, format, arguments);
    va_end(arguments);
}

/* gnuplot would copy "&#x" and "]]>" into the SVG as they are, and read "\U+" as an escape. */
static bool needs_parting(const char *text)
{
    return g_str_has_prefix(text, "&#") || g_str_has_prefix(text, "]>") ||
           g_str_has_prefix(text, "\\U");
}

/* gnuplot reads four digits of an octal escape that starts with 0, and three of any other. */
static void add_escaped_byte(GString *script, unsigned byte)
{
    g_string_append_printf(script, "\\%0*o", byte < 0100 ? 4 : 3, byte);
}

/* A backtick or a newline in a string runs a command, so little is written as it is. */
static void add_string(GString *script, const char *text, long length, bool is_format)
{
    g_autofree char *cut = shortened(text, length);
    g_string_append_c(script, '"');
    for (const char *at = cut; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_ascii_isalnum(*at) || strchr(" ,.()/-=:", *at) != NULL)
            g_string_append_c(script, *at);
        else if (*at == '%')
            g_string_append(script, is_format ? "%%" : "%");
        else if (!g_unichar_isprint(g_utf8_get_char(at)))
            g_string_append_c(script, ' ');
        else
            for (const char *byte = at; byte < g_utf8_next_char(at); byte++)
                add_escaped_byte(script, (unsigned char)*byte);
        if (needs_parting(at))
            g_string_append(script, "\\342\\201\\240"); /* a word joiner, which is not seen */
    }
    g_string_append_c(script, '"');
}

static void plot_string(struct plot *plot, const char *text, long length)
{
    add_string(plot->script, text, length, false);
}

guint key_add(GArray *key, const struct results *results, const char *loop, bool layered)
{
    for (guint i = 0; i < key->len; i++)
        if (strcmp(g_array_index(key, struct key_entry, i).loop, loop) == 0)
            return i;
    const struct key_entry entry = {loop, layered, look_of(results, loop)};
    g_array_append_val(key, entry);
    return key->len - 1;
}

static char *key_text(const struct key_entry *entry)
{
    g_autofree char *name = shortened(entry->loop, PLOT_NAME_LENGTH);
    return g_strconcat(name, entry->layered ? " (layered)" : "", NULL);
}

static int by_place(const void *a, const void *b)
{
    const struct key_entry *left = a, *right = b;
    return (left->look.place > right->look.place) - (left->look.place < right->look.place);
}

/* The entries run on like words. Returns the height that they take; a NULL plot only measures. */
static unsigned add_key(struct plot *plot, const GArray *key)
{
    if (key == NULL)
        return 0;
    g_autoptr(GArray) sorted = g_array_copy((GArray *)key);
    g_array_sort(sorted, by_place);
    unsigned x = 16, y = 0;
    for (guint i = 0; i < key->len; i++) {
        const struct key_entry *entry = &g_array_index(sorted, struct key_entry, i);
        g_autofree char *text = key_text(entry);
        const unsigned width = 24 + PLOT_CHARACTER * (unsigned)g_utf8_strlen(text, -1);
        if (i == 0 || x + width > PLOT_WIDTH + 8) {
            x = 16;
            y += KEY_LINE;
        }
        if (plot != NULL) {
            plot_printf(plot, "set label ");
            plot_string(plot, text, G_MAXLONG);
            plot_printf(plot,
                        " at screen %.4f, screen %.4f point pt %u ps 0.9 lw 1.5 lc rgb \"#%06X\" "
                        "offset 0.4,-0.15\n",
                        (double)x / PLOT_WIDTH, 1 - (TITLE_HEIGHT + y - 12.0) / plot->height,
                        entry->look.point, entry->look.colour);
        }
        x += width;
    }
    return y + 6;
}

struct plot *plot_new(char *name, char *title, const GArray *key)
{
    const unsigned top = TITLE_HEIGHT + add_key(NULL, key);
    struct plot *plot = g_new(struct plot, 1);
    *plot = (struct plot){name, title, g_string_new(NULL), g_string_new(NULL),
                          top + AREA_HEIGHT + BOTTOM};
    plot_printf(
        plot,
        "set encoding utf8\n"
        "set terminal svg size %d,%u dynamic noenhanced font \"sans-serif,12\" "
        "background \"white\"\n"
        "set margins at screen %.4f, at screen %.4f, at screen %.4f, at screen %.4f\n"
        "unset key\nset border 3 lc \"#808080\"\nset tics nomirror out scale 0.4,0 tc \"black\"\n"
        "set xtics offset 0,0.3\n"
        "set errorbars 0.6\nset linetype 99 lc \"#C0808080\"\n",
        PLOT_WIDTH, plot->height, (double)LEFT / PLOT_WIDTH, 1 - (double)RIGHT / PLOT_WIDTH,
        (double)BOTTOM / plot->height, 1 - (double)top / plot->height);
    g_auto(GStrv) lines = g_strsplit(title, "\n", 2);
    for (size_t i = 0; lines[i] != NULL; i++) {
        plot_printf(plot, "set label ");
        plot_string(plot, lines[i], TITLE_LENGTH);
        plot_printf(plot, " at screen 0.02, screen %.4f font \",13\"\n",
                    1 - 15.0 * (double)(i + 1) / plot->height);
    }
    add_key(plot, key);
    return plot;
}

void plot_free(struct plot *plot)
{
    g_free(plot->name);
    g_free(plot->title);
    g_string_free(plot->script, TRUE);
    g_string_free(plot->data, TRUE);
    g_free(plot);
}

void plot_axis_label(struct plot *plot, char axis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* Placed by hand, since gnuplot would move it with the width of the tics. */
    plot_printf(plot, "set label ");
    plot_string(plot, text, axis == 'x' ? TITLE_LENGTH : 44);
    if (axis == 'x')
        plot_printf(plot, " at screen %.4f, screen %.4f right\n", 1 - (double)RIGHT / PLOT_WIDTH,
                    12.0 / plot->height);
    else
        plot_printf(plot, " at screen 0.025, graph 0.5 center rotate by 90\n");
}

void plot_tic(struct plot *plot, char axis, double position, const char *text, long length)
{
    plot_printf(plot, "set %ctics add (", axis);
    add_string(plot->script, text, length, true);
    plot_printf(plot, " %.12g)\n", position);
}

void plot_log_axis(struct plot *plot, char axis, double least, double most)
{
    const double decades = log10(most) - log10(least), margin = pow(10, MAX(decades, 0.5) / 25);
    least /= margin;
    most *= margin;
    plot_printf(plot, "set logscale %c\nset %crange [%.12g:%.12g]\nset %ctics ()\n", axis, axis,
                least, most, axis);
    static const double steps[] = {1, 2, 5, 1.5, 3, 7};
    const size_t count = decades < 0.9 ? 6 : decades < 2.5 ? 3 : 1;
    const int stride = 1 + (int)MIN(decades / 7, 100);
    for (int power = (int)MAX(floor(log10(least)), -300); power <= 300; power += stride)
        for (size_t i = 0; i < count; i++) {
            const double value = steps[i] * pow(10, power);
            if (value < least || value > most)
                continue;
            g_autofree char *text = value >= 1000 && value < 1e8
                                        ? g_strdup(whole_number(llround(value)).text)
                                        : g_strdup_printf("%g", value);
            plot_tic(plot, axis, value, text, G_MAXLONG);
        }
}

void plot_comment(struct plot *plot, const char *text)
{
    g_autofree char *plain = shortened(text, 100);
    g_strcanon(plain, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " ,.()/-=:%", '?');
    g_string_append_printf(plot->data, "# %s\n", plain);
}

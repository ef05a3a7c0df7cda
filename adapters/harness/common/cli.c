#include "adapters/harness/common/cli.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adapters/harness/common/text.h"

static bool controls_terminal(gunichar character)
{
    const bool sets_direction = (character >= 0x202A && character <= 0x202E) ||
                                (character >= 0x2066 && character <= 0x2069);
    return sets_direction ||
           (g_unichar_iscntrl(character) && character != '\n' && character != '\t');
}

void cli_print(FILE *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) printable = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(printable, controls_terminal(character) ? '?' : character);
    }
    fputs(printable->str, out);
}

void cli_die(enum status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
    g_autofree char *line = g_strdup_printf("%s: %s\n", g_get_prgname(), message);
    cli_print(stderr, line);
    _exit((int)status);
}

void cli_check(const GError *error)
{
    if (error != NULL)
        cli_die(error->code == ERROR_INPUT ? STATUS_USAGE : STATUS_CANNOT_RUN, "%s",
                error->message);
}

void cli_unknown(const char *what, const char *name, const char *const *valid)
{
    cli_die(STATUS_USAGE, "unknown %s '%s'; the %ss are %s%s", what, name, what,
            g_strjoinv(", ", (char **)valid), text_suggest(name, valid));
}

static void print_commands(FILE *out, const char *purpose, const struct command *commands)
{
    const char *program = g_get_prgname();
    fprintf(out, "Usage: %s COMMAND [OPTION...]\n\n%s\n\nCommands:\n", program, purpose);
    for (const struct command *command = commands; command->name != NULL; command++)
        fprintf(out, "  %-9s %s\n", command->name, command->summary);
    fprintf(out,
            "\n`%s COMMAND --help` shows a command's options and examples.\n"
            "Exit status: 0 all is well; 1 a finding; 2 wrong usage or input; 3 could not run.\n",
            program);
}

static enum status dispatch(char **arguments, const char *purpose, const struct command *commands)
{
    const char *name = arguments[0];
    if (g_strcmp0(name, "help") == 0 && arguments[1] != NULL)
        return dispatch((char *[]){arguments[1], "--help", NULL}, purpose, commands);
    if (name == NULL || g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, name)) {
        print_commands(name != NULL ? stdout : stderr, purpose, commands);
        return name != NULL ? STATUS_OK : STATUS_USAGE;
    }
    if (strcmp(name, "--version") == 0) {
        printf("%s %s\n", g_get_prgname(), LOOPCHECK_VERSION);
        return STATUS_OK;
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const struct command *command = commands; command->name != NULL; command++) {
        if (strcmp(name, command->name) == 0)
            return command->run(arguments);
        g_strv_builder_add(names, command->name);
    }
    cli_unknown("command", name, (const char *const *)g_strv_builder_end(names));
}

static void flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        cli_die(STATUS_CANNOT_RUN, "cannot write to standard output: %s", g_strerror(errno));
}

/* GLib would end the program with a trap. */
static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (strstr(message, "failed to allocate") == NULL)
        return g_log_default_handler(domain, level, message, data);
    fprintf(stderr, "%s: out of memory; see `ulimit -v`\n", g_get_prgname());
    _exit(STATUS_CANNOT_RUN);
}

int cli_main(char **argv, const char *purpose, const struct command *commands)
{
    /* Numbers and messages are the same everywhere; only the text's encoding is the user's. */
    setlocale(LC_CTYPE, "");
    g_autofree char *program = g_path_get_basename(argv[0]);
    g_set_prgname(program);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    signal(SIGXFSZ, SIG_IGN); /* past `ulimit -f`, let the call fail */
    enum status status = dispatch(argv + 1, purpose, commands);
    flush_output();
    return (int)status;
}

/* GLib's message ends with the option that it does not know. */
static char *suggest_option(const GError *error, const GOptionEntry *options)
{
    const char *typed = strrchr(error->message, ' ');
    if (error->code != G_OPTION_ERROR_UNKNOWN_OPTION || typed == NULL)
        return g_strdup("");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; options != NULL && options->long_name != NULL; options++)
        g_ptr_array_add(names, g_strconcat("--", options->long_name, NULL));
    g_ptr_array_add(names, NULL);
    g_autofree char *name = g_strndup(typed + 1, strcspn(typed + 1, "="));
    return text_suggest(name, (const char *const *)names->pdata);
}

static char *option_heading(const GOptionEntry *option)
{
    const char *value = option->arg_description;
    const char short_form[] = {'-', option->short_name, ',', ' ', '\0'};
    return g_strconcat(option->short_name != '\0' ? short_form : "", "--", option->long_name,
                       value != NULL ? "=" : NULL, value, NULL);
}

/* GLib's own help would put the options ahead of the command. The man pages are made from this. */
static noreturn void print_help(const char *usage, const char *help, const GOptionEntry *options)
{
    printf("Usage: %s %s%s\n\n%s\n", g_get_prgname(), usage,
           options != NULL && strstr(usage, "[OPTION") == NULL ? " [OPTION...]" : "", help);
    int width = 0;
    for (const GOptionEntry *option = options; option && option->long_name; option++) {
        g_autofree char *heading = option_heading(option);
        width = MAX(width, (int)strlen(heading));
    }
    for (const GOptionEntry *option = options; option && option->long_name; option++) {
        g_autofree char *heading = option_heading(option);
        printf("%s  %-*s  %s\n", option == options ? "\nOptions:\n" : "", width, heading,
               option->description);
    }
    flush_output();
    _exit(STATUS_OK);
}

char **cli_parse(char **arguments, const char *usage, const char *help, const GOptionEntry *options,
                 unsigned min, unsigned max)
{
    char **rest = NULL;
    gboolean wants_help = FALSE;
    const GOptionEntry remaining[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, NULL, NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, remaining, NULL);
    if (options != NULL)
        g_option_context_add_main_entries(context, options, NULL);

    g_auto(GStrv) copy = g_strdupv(arguments);
    GError *error = NULL;
    if (!g_option_context_parse_strv(context, &copy, &error))
        cli_die(STATUS_USAGE, "%s; see `%s %s --help`%s", error->message, g_get_prgname(),
                arguments[0], suggest_option(error, options));
    if (wants_help)
        print_help(usage, help, options);
    unsigned count = rest != NULL ? g_strv_length(rest) : 0;
    if (count > max)
        cli_die(STATUS_USAGE, "unexpected argument '%s'; usage: %s %s", rest[max], g_get_prgname(),
                usage);
    if (count < min)
        cli_die(STATUS_USAGE, "an argument is missing; usage: %s %s", g_get_prgname(), usage);
    return rest != NULL ? rest : g_new0(char *, 1);
}

uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
                    uint64_t absent)
{
    guint64 number = absent;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
        cli_die(STATUS_USAGE,
                "%s takes a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                ", not '%s'",
                option, min, max, text);
    return number;
}

struct shard cli_shard(const char *text)
{
    if (text == NULL)
        return (struct shard){1, 1};
    g_auto(GStrv) parts = g_strsplit(text, "/", 0);
    if (g_strv_length(parts) != 2)
        cli_die(STATUS_USAGE, "--shard takes I/N, such as 1/4, not '%s'", text);
    unsigned count = (unsigned)cli_number("the N of --shard I/N", parts[1], 1, 10000, 0);
    return (struct shard){(unsigned)cli_number("the I of --shard I/N", parts[0], 1, count, 0),
                          count};
}

bool shard_has(struct shard shard, size_t position)
{
    return position % shard.count == shard.index - 1;
}

FILE *cli_text_stream(const char *const *outputs, size_t count)
{
    size_t dashes = 0;
    for (size_t i = 0; i < count; i++)
        dashes += g_strcmp0(outputs[i], "-") == 0;
    if (dashes > 1)
        cli_die(STATUS_USAGE, "only one output can go to standard output");
    return dashes > 0 ? stderr : stdout;
}

char *cli_paint(FILE *out, enum colour colour, const char *text)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool wanted = isatty(fileno(out)) && (no_colour == NULL || *no_colour == '\0') &&
                  g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return wanted ? g_strdup_printf("\033[%dm%s\033[0m", colour, text) : g_strdup(text);
}

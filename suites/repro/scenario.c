/* The C program of a scenario: what goes around its statements. */
#include <string.h>

#include "suites/repro/writer.h"

void write_lines(struct writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line != NULL; line++)
        g_string_append_printf(writer->text, "%*s%s\n", **line != '\0' ? 4 * writer->depth : 0, "",
                               *line);
}

char *c_string(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    GString *literal = g_string_new(escaped);
    g_string_replace(literal, "??", "?\\?", 0); /* which could begin a trigraph */
    return g_string_free(g_string_append_c(g_string_prepend_c(literal, '"'), '"'), FALSE);
}

static bool is_direct(const struct writer *writer)
{
    return writer->dialect->library != NULL;
}

static bool uses(const struct writer *writer, enum op op)
{
    return program_count(writer->program, OP_BIT(op)) > 0;
}

static const char *title_of(const struct writer *writer)
{
    return writer->program->title != NULL ? writer->program->title : writer->what->test_case->name;
}

static void write_heading(struct writer *writer)
{
    /* A backslash at the end of the comment would take in the next line. */
    g_autofree char *title = g_strdelimit(g_strdup(title_of(writer)), "\\\r\n\v\f", ' ');
    write_lines(
        writer,
        "// What should hold: %s\n// It exits with 1 if the fault shows, and with 0 if not.",
        title);
    const bool injects = writer->plan.failing_function != NULL;
    const struct {
        const char *name;
        bool is_needed;
    } headers[] = {
        {"errno.h", injects},
        {"linux/filter.h", injects},
        {"linux/seccomp.h", injects},
        {"signal.h", is_direct(writer) && writer->plan.check == CHECK_ENDING},
        {"stdio.h", true},
        {"stdlib.h", true},
        {"string.h", writer->plan.check == CHECK_ORDER || writer->plan.check == CHECK_STARVATION},
        {"sys/epoll.h", injects},
        {"sys/eventfd.h", is_direct(writer) && uses(writer, OP_IO)},
        {"sys/prctl.h", injects},
        {"sys/resource.h", writer->plan.limits_descriptors},
        {"sys/syscall.h", injects},
        {"time.h", check_reads_clock(writer) || writer->plan.check == CHECK_BOUND},
        {"unistd.h", is_direct(writer)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        if (headers[i].is_needed)
            write_lines(writer, "#include <%s>", headers[i].name);
    g_string_append(writer->text, writer->dialect->preamble);
}

static void write_support(struct writer *writer)
{
    if (is_direct(writer))
        write_lines(
            writer,
            "#define fail(why) (dprintf(STDOUT_FILENO, \"FAULT: %%s\\n\", why), _exit(1))\n");
    else
        write_lines(writer, "#define fail(why) probe_fail(NULL, \"%%s\", why)\n");
    if (check_reads_clock(writer))
        write_lines(writer, "static double now_ms(void) {\n"
                            "    struct timespec now;\n"
                            "    clock_gettime(CLOCK_MONOTONIC, &now);\n"
                            "    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;\n"
                            "}\n");
}

static void write_injection(struct writer *writer)
{
    const struct system_function *function = writer->plan.failing_function;
    if (function == NULL)
        return;
    g_autofree char *error = g_ascii_strup(injection_names[writer->program->injection - 1], -1);
    write_lines(writer,
                "// This takes the place of libc's function. It fails as its man page allows.\n"
                "int %s(%s) {\n"
                "    static int calls;\n"
                "    if (%s++calls %s %u)\n"
                "        return syscall(%s);\n"
                "    errno = %s;\n"
                "    return -1;\n"
                "}\n",
                function->name, function->parameters, function->exemption,
                writer->program->injection == INJECTION_ENOSPC ? "<" : "!=",
                writer->what->failing_call, function->arguments, error);
}

/* A library that reports an injected failure is sound, so the program then ends with 0. */
#define REPORTED "exit(0); // The library has reported the failure."

static void write_helper(struct writer *writer, const char *helper)
{
    const char *call = plan_injects(&writer->plan) ? "if (\\1 != 0)\n        " REPORTED : "\\1;";
    g_autoptr(GRegex) marked = g_regex_new("@TRY (.*);", 0, 0, NULL);
    g_autofree char *text = g_regex_replace(marked, helper, -1, 0, call, 0, NULL);
    write_lines(writer, "%s", text);
}

static void write_helpers(struct writer *writer)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    for (enum op op = 0; op_schedules(op); op++) {
        const char *helper = writer->dialect->handles[op].helper;
        if (helper == NULL || !uses(writer, op) || g_ptr_array_find(written, helper, NULL))
            continue;
        write_helper(writer, helper);
        g_ptr_array_add(written, (void *)helper);
    }
}

static void write_run(struct writer *writer)
{
    write_lines(writer, "%s", writer->dialect->open);
    if (plan_injects(&writer->plan))
        write_lines(writer, "if (%s == NULL)\n    " REPORTED, writer->dialect->loop);
    write_body(writer, 0);
    write_lines(writer, "%s", writer->dialect->run);
    check_at_end(writer);
}

static void write_conditions(struct writer *writer)
{
    if (writer->program->pool > 0)
        write_lines(writer, "setenv(\"UV_THREADPOOL_SIZE\", \"%u\", 1);", writer->program->pool);
    if (writer->plan.limits_descriptors)
        write_lines(writer,
                    "const rlim_t limit = dup(STDOUT_FILENO) + 1 + %u; // free descriptors: %u\n"
                    "setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit});",
                    writer->what->failing_call - 1, writer->what->failing_call - 1);
    if (writer->plan.failing_function != NULL)
        write_lines(
            writer,
            "struct sock_filter no_io_uring[] = { // as in a default container\n"
            "    BPF_STMT(BPF_LD | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_io_uring_setup, 0, "
            "1),\n"
            "    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, "
            "SECCOMP_RET_ALLOW)};\n"
            "prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);\n"
            "prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, no_io_uring});");
}

/* The other checks end the program themselves, before a hang or a crash can matter. */
static void write_main(struct writer *writer)
{
    const bool catches_signals = writer->plan.check == CHECK_ENDING;
    if (catches_signals)
        write_lines(writer,
                    "static void on_signal(int number) {\n"
                    "    fail(number == SIGALRM ? \"the loop did not end\" : \"it crashed\");\n"
                    "}\n");
    write_lines(writer, "int main(void) {");
    writer->depth++;
    write_lines(writer, "setbuf(stdout, NULL);");
    if (catches_signals && writer->what->result->verdict == VERDICT_CRASH)
        write_lines(writer, "signal(SIGSEGV, on_signal);\nsignal(SIGABRT, on_signal);");
    if (catches_signals)
        write_lines(writer, "signal(SIGALRM, on_signal);\nalarm(%u);", writer->what->seconds);
    write_conditions(writer);
    write_run(writer);
    write_lines(writer, "return 0;");
    writer->depth--;
    write_lines(writer, "}");
}

static void write_probe(struct writer *writer)
{
    const char *rule = writer->what->result->broken_rule;
    g_autofree char *title = c_string(title_of(writer));
    write_lines(writer, "PROBE(\"repro\", " SCENARIO_PROBE ", \"%s\", %s,",
                rule != NULL ? rule : "order", title);
    write_lines(writer, "      .needs = %#" G_GINT64_MODIFIER "x, .pool = %u, .injection = %d%s) {",
                (guint64)writer->what->test_case->needs, writer->program->pool,
                writer->program->injection,
                writer->program->default_clock ? ", .default_clock = true" : "");
    writer->depth++;
    write_run(writer);
    writer->depth--;
    write_lines(writer, "}");
}

char *scenario_to_c(const struct reproduction *what, const struct dialect *dialect, GError **error)
{
    struct writer writer = {.what = what, .program = what->test_case->program, .dialect = dialect};
    if (!plan_make(&writer.plan, what, dialect, error))
        return NULL;
    writer.text = g_string_new(NULL);
    write_heading(&writer);
    write_declarations(&writer);
    write_support(&writer);
    if (is_direct(&writer))
        write_injection(&writer);
    check_definitions(&writer);
    write_helpers(&writer);
    write_functions(&writer);
    if (is_direct(&writer))
        write_main(&writer);
    else
        write_probe(&writer);
    return g_string_free(writer.text, FALSE);
}

/* The C program of a scenario: what goes around its statements. */
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "suites/repro/writer.h"
#include "suites/run/schedule_text.h"

enum {
    STATEMENT_LIMIT = 2000
};

bool has_dialect(const char *library)
{
    return g_strv_contains((const char *const[]){"libuv", "libev", "libevent", NULL}, library);
}

static bool makes_any(const struct program *program, kind_set kinds)
{
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (op_makes(statement_at(program, i)->op, kinds))
            return true;
    return false;
}

static uint64_t largest_write(const struct program *program)
{
    uint64_t largest = 1;
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (syntax[statement_at(program, i)->op].argument == ARGUMENT_SIZE)
            largest = MAX(largest, statement_at(program, i)->number);
    return largest;
}

static void define_constants(const struct writer *writer)
{
    const struct program *program = writer->program;
    const bool has_children = makes_any(program, KIND(CHILD));
    parts_add(writer->parts, false, "static char bytes[%" G_GUINT64_FORMAT "];",
              largest_write(program));
    parts_add(writer->parts, false, "#define POOL_SIZE %u", program->pool);
    parts_add(writer->parts, false, "#define HAS_CHILDREN %s", has_children ? "true" : "false");
    parts_add(writer->parts, false, "#define CREATE_FLAGS (%s%s%s)",
              program->default_clock ? "0" : "LC_NEEDS_PRECISION",
              makes_any(program, JOB_KINDS | KIND(WAKE)) ? " | LC_NEEDS_THREADS" : "",
              has_children ? " | LC_NEEDS_CHILDREN" : "");
    if (!program->default_clock)
        parts_enable(writer->parts, "NEEDS_PRECISION");
}

/* Appends the lines of `main` that bring about the failure which the scenario injects. */
static void write_injection(struct writer *writer, GString *main_text)
{
    const struct reproduction *what = writer->what;
    const enum injection injection = writer->program->injection;
    if (injection == INJECTION_NONE || what->run.injection == NULL)
        return;
    parts_add_file(writer->parts, "injection");
    if (injection == INJECTION_EMFILE)
        return g_string_append_printf(main_text, "    leave_descriptors(%u);\n",
                                      what->failing_call - 1);
    g_string_append_printf(main_text, "    forbid_io_uring(%s);\n",
                           injection == INJECTION_IO_URING_TRAP ? "SECCOMP_RET_TRAP"
                                                                : "SECCOMP_RET_ERRNO | EPERM");
    if (injection == INJECTION_IO_URING || injection == INJECTION_IO_URING_TRAP)
        return;
    if (what->run.failed_call == NULL || !parts_have(writer->parts, what->run.failed_call))
        return (void)error_set(&writer->error, ERROR_INPUT,
                               "the failure that it injects needs the harness");
    g_autofree char *error = g_ascii_strup(injection_names[injection - 1], -1);
    parts_add(writer->parts, false, "#define INJECTED_ERROR %s", error);
    parts_add(writer->parts, false, "#define FAILING_CALL %u", what->failing_call);
    parts_require(writer->parts, what->run.failed_call);
}

static void add_race(struct writer *writer)
{
    struct schedule schedule;
    schedule_parse(writer->what->run.schedule, &schedule, NULL);
    if (schedule.count > 1)
        error_set(&writer->error, ERROR_INPUT, "its fault needs two preemptions");
    parts_add(writer->parts, false, "#define HOLDS_THE_LOOP %s",
              schedule.first == SIDE_LOOP ? "true" : "false");
    parts_add_file(writer->parts, "race");
}

static void write_main(struct writer *writer, const char *script)
{
    const struct program *program = writer->program;
    g_autoptr(GString) text = g_string_new("    setbuf(stdout, NULL);\n");
    if (writer->what->run.schedule != NULL)
        g_string_append(text, "    try_each_instruction();\n");
    g_string_append(text, "    start_deadline();\n");
    if (makes_any(program, KIND(WRITE) | KIND(WATCHER)) || program_count(program, OP_CLEAR) > 0)
        g_string_append(text, "    signal(SIGPIPE, SIG_IGN);\n");
    if (parts_have(writer->parts, "check_begin"))
        g_string_append(text, "    check_begin();\n");
    if (program->pool > 0)
        g_string_append_printf(text, "    setenv(\"UV_THREADPOOL_SIZE\", \"%u\", 1);\n",
                               program->pool);
    write_injection(writer, text);
    g_string_append(text, "    open_loop();\n");
    if (program_count(program, OP_FORK) + program_count(program, OP_CALL) == 0 &&
        strstr(script, "(outcome, ") == NULL) {
        g_string_append(text, script);
    } else {
        parts_add(writer->parts, true, "static void script(const char *outcome) {\n%s}", script);
        g_string_append(text, "    script(\"\");\n");
    }
    if (program_count(program, OP_FORK) > 0)
        g_string_append(text, "    join_fork();\n");
    if (makes_any(program, CHECKPOINT_KINDS))
        g_string_append(text, "    run_checkpoint();\n");
    parts_add(writer->parts, true, "int main(void) {\n%s    run_loop();\n%s    conclude(false);\n}",
              text->str, parts_have(writer->parts, "check_end") ? "    check_end();\n" : "");
}

char *reproduction_to_c(const struct reproduction *what, const char *dialect, GError **error)
{
    struct writer writer = {what, what->smallest->program, has_dialect(dialect),
                            .parts = parts_new()};
    if (writer.program->statements->len > STATEMENT_LIMIT)
        error_set(&writer.error, ERROR_INPUT, "it has more than the limit of %d statements",
                  STATEMENT_LIMIT);
    else
        write_check(&writer);
    if (writer.error == NULL) {
        define_constants(&writer);
        parts_add_file(writer.parts, dialect);
        parts_add_file(writer.parts, "common");
        if (what->run.schedule != NULL)
            add_race(&writer);
        if (parts_have(writer.parts, "after_callback"))
            parts_enable(writer.parts, "after_callback");
        g_autofree char *script = write_statements(&writer);
        if (writer.error == NULL)
            write_main(&writer, script);
    }
    g_autofree char *code = writer.error == NULL ? parts_assemble(writer.parts) : NULL;
    parts_free(writer.parts);
    if (code != NULL)
        return g_strdup_printf(
            "// %s. It exits with 1 if so, and with 0 if not.\n#define _GNU_SOURCE 1\n%s",
            reproduction_title(what), code);
    g_propagate_error(error, writer.error);
    return NULL;
}

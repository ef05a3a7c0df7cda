/* A program as JavaScript that stands alone, for people to read. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "spec/lang/program.h"

#define OP(name) (1U << OP_##name)

/* Each is written only into a program that has one of its statements. */
static const struct {
    uint32_t ops;
    const char *text;
} helpers[] = {
    {OP(IO) | OP(CLOSE) | OP(HOLD) | OP(WORK), "const fs = require(\"fs\");\n"},
    {OP(IO) | OP(CLOSE) | OP(PENDING), "const net = require(\"net\");\n"},
    {OP(MICRO),
     "const queueMicrotask = global.queueMicrotask || ((f) => Promise.resolve().then(f));\n"},
    {OP(SPIN), "\n"
               "function spin(ms) {\n"
               "    const end = process.hrtime.bigint() + BigInt(Math.ceil(ms * 1e6));\n"
               "    while (process.hrtime.bigint() < end);\n"
               "}\n"},
    {OP(IO) | OP(CLOSE) | OP(HOLD),
     "\n"
     "// An empty pipe, made without waiting on the loop.\n"
     "function openPipe() {\n"
     "    const path = `${require(\"os\").tmpdir()}/loop-${process.pid}-${Math.random()}`;\n"
     "    require(\"child_process\").execFileSync(\"mkfifo\", [path]);\n"
     "    const fd = fs.openSync(path, \"r+\");\n"
     "    fs.unlinkSync(path);\n"
     "    return fd;\n"
     "}\n"},
    {OP(IO),
     "\n"
     "// Calls back once, from the poll phase: the byte is already there.\n"
     "function io(callback) {\n"
     "    const fd = openPipe();\n"
     "    fs.writeSync(fd, \"x\");\n"
     "    let active = true;\n"
     "    const stop = () => { active = false; socket.pause().unref(); };\n"
     "    const onByte = () => { stop(); callback(); return false; };\n"
     "    const socket = new net.Socket({ fd, onread: { buffer: Buffer.alloc(1), "
     "callback: onByte } });\n"
     "    socket.on(\"data\", onByte); // before Node 12\n"
     "    return { stop, ref: () => active && socket.ref(), unref: () => socket.unref() };\n"
     "}\n"},
    {OP(PENDING), "\n"
                  "// A connect that fails at once reports from the pending phase.\n"
                  "function pending(callback) {\n"
                  "    net.connect(\"/dev/null/no-socket\").on(\"error\", callback);\n"
                  "}\n"},
    {OP(CLOSE), "\n"
                "function close(callback) {\n"
                "    new net.Socket({ fd: openPipe() }).on(\"close\", callback).destroy();\n"
                "}\n"},
    {OP(WORK), "\n"
               "// One job on the thread pool.\n"
               "function work(callback) {\n"
               "    fs.fstat(1, callback);\n"
               "}\n"},
    {OP(HOLD),
     "\n"
     "// A job that keeps its thread until it is released.\n"
     "function hold(callback) {\n"
     "    const fd = openPipe();\n"
     "    let held = true;\n"
     "    fs.read(fd, Buffer.alloc(1), 0, 1, null, () => { fs.closeSync(fd); callback(); });\n"
     "    return { release: () => { if (held) fs.writeSync(fd, \"x\"); held = false; } };\n"
     "}\n"},
    {OP(CLEAR), "\n"
                "function clear(handle) {\n"
                "    if (handle.stop) handle.stop();\n"
                "    else if (handle.refresh) clearTimeout(handle);\n"
                "    else clearImmediate(handle);\n"
                "}\n"},
};

static const char *const functions[] = {
    [OP_TICK] = "process.nextTick",
    [OP_MICRO] = "queueMicrotask",
    [OP_TIMEOUT] = "setTimeout",
    [OP_INTERVAL] = "setInterval",
    [OP_PENDING] = "pending",
    [OP_IO] = "io",
    [OP_WORK] = "work",
    [OP_HOLD] = "hold",
    [OP_IMMEDIATE] = "setImmediate",
    [OP_CLOSE] = "close",
};

static void append_comment(GString *js, const char *heading, const char *text)
{
    g_string_append_printf(js, "// %s", heading);
    /* JavaScript also ends a line at characters that the scenario language does not. */
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        bool breaks = g_unichar_isspace(character) || g_unichar_iscntrl(character);
        g_string_append_unichar(js, breaks ? ' ' : character);
    }
    g_string_append_c(js, '\n');
}

/* The prefix keeps it apart from JavaScript's own names. A word that cannot follow it is numbered.
 */
static char *identifier(const struct program *program, const struct statement *statement)
{
    const char *prefix = statement->op == OP_DEF || statement->op == OP_CALL ? "do_" : "$";
    const char *word = word_of(program, statement);
    if (g_regex_match_simple("^[A-Za-z][A-Za-z0-9_]*$", word, 0, 0))
        return g_strconcat(prefix, word, NULL);
    return g_strdup_printf("%s%u", prefix, statement->word);
}

static void append_log(GString *js, const char *label)
{
    json_t *string = json_string(label);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append_printf(js, "console.log(%s)", quoted);
    free(quoted);
    json_decref(string);
}

static void append_statements(GString *js, const struct program *program, uint32_t owner,
                              int depth);

static void append_block(GString *js, const struct program *program, uint32_t owner, int depth)
{
    if (statement_at(program, owner)->end == owner + 1) {
        g_string_append(js, "{}");
        return;
    }
    g_string_append(js, "{\n");
    append_statements(js, program, owner, depth + 1);
    g_string_append_printf(js, "%*s}", 4 * depth, "");
}

static void append_schedule(GString *js, const struct program *program, uint32_t index, int depth)
{
    const struct statement *statement = statement_at(program, index);
    g_autofree char *name = identifier(program, statement);
    if (statement->word != NO_WORD)
        g_string_append_printf(js, "%s = ", name);
    g_string_append_printf(js, "%s(() => ", functions[statement->op]);
    if (body_is_one_label(program, index))
        append_log(js, first_label(program, index));
    else
        append_block(js, program, index, depth);
    if (op_is_timer(statement->op))
        append_ms(g_string_append(js, ", "), statement->number);
    g_string_append(js, ");");
}

static void append_statement(GString *js, const struct program *program, uint32_t index, int depth)
{
    const struct statement *statement = statement_at(program, index);
    g_autofree char *name = identifier(program, statement);
    switch (statement->op) {
    case OP_LOG:
        append_log(js, word_of(program, statement));
        g_string_append_c(js, ';');
        return;
    case OP_SPIN:
        append_ms(g_string_append(js, "spin("), statement->number);
        g_string_append(js, ");");
        return;
    case OP_CALL:
        return g_string_append_printf(js, "%s();", name);
    case OP_CLEAR:
        return g_string_append_printf(js, "if (%s) clear(%s);", name, name);
    case OP_REFRESH:
    case OP_REF:
    case OP_UNREF:
    case OP_RELEASE:
        return g_string_append_printf(js, "if (%s) %s.%s();", name, name,
                                      syntax[statement->op].keyword);
    case OP_DEF:
        g_string_append_printf(js, "function %s() ", name);
        break;
    case OP_REPEAT:
        g_string_append_printf(js, "for (let i = 0; i < %" PRIu64 "; i++) ", statement->number);
        break;
    case OP_FIRST:
    case OP_AT:
        g_string_append_printf(js, "if (++reached%u %s %" PRIu64 ") ", index,
                               statement->op == OP_AT ? "===" : "<=", statement->number);
        break;
    default:
        return append_schedule(js, program, index, depth);
    }
    append_block(js, program, index, depth);
}

static void append_statements(GString *js, const struct program *program, uint32_t owner, int depth)
{
    for (uint32_t i = owner + 1; i < statement_at(program, owner)->end;
         i = statement_at(program, i)->end) {
        g_string_append_printf(js, "%*s", 4 * depth, "");
        append_statement(js, program, i, depth);
        g_string_append_c(js, '\n');
    }
}

static void append_variables(GString *js, const struct program *program)
{
    bool *declared = g_new0(bool, program->words->len);
    declared[NO_WORD] = true;
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (statement->op == OP_FIRST || statement->op == OP_AT)
            g_string_append_printf(js, "let reached%u = 0;\n", i);
        if (!op_schedules(statement->op) || declared[statement->word])
            continue;
        g_autofree char *name = identifier(program, statement);
        g_string_append_printf(js, "let %s;\n", name);
        declared[statement->word] = true;
    }
    g_free(declared);
}

char *program_to_js(const struct program *program)
{
    GString *js = g_string_new(NULL);
    if (program->title != NULL)
        append_comment(js, "", program->title);
    for (guint i = 0; i < program->expected->len; i++)
        append_comment(js, i == 0 ? "Expected on Node 24: " : "or: ", program->expected->pdata[i]);
    g_string_append(js, "// Run it as CommonJS: node FILE.cjs\n\"use strict\";\n");
    if (program->pool > 0)
        g_string_append_printf(js, "process.env.UV_THREADPOOL_SIZE = \"%u\";\n", program->pool);
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        if (program_count(program, helpers[i].ops) > 0)
            g_string_append(js, helpers[i].text);
    g_string_append_c(js, '\n');
    append_variables(js, program);
    append_statements(js, program, 0, 0);
    return g_string_free(js, FALSE);
}

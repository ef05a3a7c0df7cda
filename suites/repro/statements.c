/* A scenario's statements, as calls of the functions in parts/. */
#include <inttypes.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "suites/repro/writer.h"

enum {
    /* A peer can write this much without waiting. */
    SMALL_WRITE = 32 * 1024
};

/* The first row that fits a statement has its C. In that, @H is the new handle, @T the target, and
 * @N the number, with a time in milliseconds. */
struct form {
    enum op op;
    kind_set targets; /* or 0 for any */
    const char *text;
    const char *choice; /* or NULL for any */
    enum {
        ANYWHERE,
        IF_NATIVE,       /* if the adapter has it, and its calls are used */
        ON_THE_CONTRACT, /* if its calls are used */
        WITH_LARGE_PEER_WRITES,
    } condition;
};

#define STOPPABLE_HOOKS (HOOK_KINDS | KIND(IDLE))
/* clang-format off */
#define REFERENCE_FORM(op, kinds, function, kind, value) \
    {op, kinds, function "(@T, " kind ", " value ");", NULL, ON_THE_CONTRACT}
#define REFERENCE_FORMS(op, value) \
    REFERENCE_FORM(op, TIMER_KINDS, "set_ref_of", "LC_REF_TIMER", value), \
    REFERENCE_FORM(op, WATCHER_KINDS, "set_ref_of", "LC_REF_IO", value), \
    REFERENCE_FORM(op, KIND(IMMEDIATE), "set_ref_of", "LC_REF_IMMEDIATE", value), \
    REFERENCE_FORM(op, KIND(WAKE), "set_ref_of", "LC_REF_WAKE", value), \
    REFERENCE_FORM(op, SOCKET_KINDS, "set_input_ref_of", "LC_INPUT_STREAM", value), \
    REFERENCE_FORM(op, KIND(SIGNAL), "set_input_ref_of", "LC_INPUT_SIGNAL", value), \
    REFERENCE_FORM(op, KIND(CHILD), "set_input_ref_of", "LC_INPUT_CHILD", value), \
    {op, ~KIND(IMMEDIATE), .text = "set_ref(@T, " value ");"}

static const struct form forms[] = {
    {OP_TICK, .text = "start_tick(@H);", .condition = IF_NATIVE},
    {OP_TICK, .text = "queue_task(@H, 0);"},
    {OP_MICRO, .text = "start_microtask(@H);", .condition = IF_NATIVE},
    {OP_MICRO, .text = "queue_task(@H, 1);"},
    {OP_TIMEOUT, .text = "start_timer(with_delay(@H, @N, 0));"},
    {OP_INTERVAL, .text = "start_timer(with_delay(@H, @N, @N));"},
    {OP_TIMEOUT_LONGEST, .text = "start_longest_timer(with_delay(@H, 1e9, 0));"},
    {OP_PENDING, .text = "start_pending(@H);"},
    {OP_IMMEDIATE, .text = "start_immediate(@H);"},
    {OP_CLOSE, .text = "start_close(@H);"},
    {OP_IDLE, .text = "start_idle(@H);"},
    {OP_PREPARE, .text = "start_prepare(@H);"},
    {OP_CHECK, .text = "start_check(@H);"},
    {OP_BEFORE_EXIT, .text = "start_before_exit(@H);"},
    {OP_WAKE, .text = "start_wake(@H);"},
    {OP_WORK, .text = "start_job(@H);"},
    {OP_HOLD, .text = "start_job(with_hold(@H));"},

    {OP_CLEAR, .text = "clear_timer(@T);", .targets = TIMER_KINDS},
    {OP_CLEAR, .text = "clear_immediate(@T);", .targets = KIND(IMMEDIATE)},
    {OP_CLEAR, .text = "clear_hook(@T);", .targets = STOPPABLE_HOOKS},
    {OP_CLEAR, .text = "clear_watcher(@T);", .targets = WATCHER_KINDS},
    {OP_CLEAR, .text = "clear_wake(@T);", .targets = KIND(WAKE)},
    {OP_CLEAR, .text = "clear_job(@T);", .targets = KIND(JOB)},
    {OP_CLEAR, .text = "clear_stream(@T);", .targets = SOCKET_KINDS},
    {OP_CLEAR, .text = "clear_signal(@T);", .targets = KIND(SIGNAL)},
    {OP_FREE, .text = "free_handle(@T);", .targets = TIMER_KINDS | WATCHER_KINDS | KIND(WAKE) | KIND(IDLE)},
    {OP_FREE, .text = "free_wake(@T);", .targets = KIND(WAKE)},
    {OP_REFRESH, .text = "restart_timer(@T, @T->delay);"},
    {OP_RESTART, .text = "restart_timer(@T, @N);"},
    {OP_START, .text = "if (@T->state != ACTIVE)\n    start_timer(@T);", .targets = TIMER_KINDS},
    {OP_START, .text = "if (@T->state != ACTIVE)\n    start_job(@T);", .targets = KIND(JOB)},
    REFERENCE_FORMS(OP_REF, "true"),
    REFERENCE_FORMS(OP_UNREF, "false"),
    {OP_RELEASE, .text = "release_job(@T);"},
    {OP_RELEASE_ALL, .text = "release_all();"},
    {OP_POOL_ENV, .text = "setenv(\"UV_THREADPOOL_SIZE\", \"@N\", 1);"},

    {OP_IO, .text = "start_watcher(with_ready_descriptor(@H));"},
    {OP_WATCH, .text = "start_watcher(with_events(with_unix_peer(@H), 1));"},
    {OP_WATCH_PIPE, .text = "start_watcher(with_events(with_pipe(@H, true), 1));"},
    {OP_WATCH_FILE, .text = "start_watcher(with_events(with_regular_file(@H), 1));"},
    {OP_WATCH_FULL, .text = "start_watcher(with_events(with_full_socket(@H), 2));"},
    {OP_WATCH_SAME, .text = "start_watcher(with_events(with_descriptor(@H, @T->fd), @N));"},
    {OP_WATCH_REUSE, .text = "start_watcher(with_events(with_number_of(@H, @T), 1));"},
    {OP_WANT, .text = "want_events(@T, @N);"},
    {OP_PAUSE, .text = "pause_watcher(@T);", .targets = KIND(WATCHER)},
    {OP_PAUSE, .text = "pause_stream(@T);", .targets = KIND(STREAM)},
    {OP_RESUME, .text = "if (@T->state == IDLE)\n    start_watcher(@T);", .targets = KIND(WATCHER)},
    {OP_RESUME, .text = "resume_stream(@T);", .targets = KIND(STREAM)},
    {OP_SEND, .text = "peer_write(@T, 1);", .targets = PEERED_KINDS},
    {OP_SEND, .text = "send_signal(@T);", .targets = KIND(SIGNAL)},
    {OP_SEND, .text = "send_wake(@T);", .targets = KIND(WAKE)},
    {OP_SEND_LATER, .text = "send_later(@T);"},
    {OP_HANG_UP, .text = "peer_in_turn(@T, 0, hang_up);", .targets = KIND(STREAM), .condition = WITH_LARGE_PEER_WRITES},
    {OP_HANG_UP, .text = "hang_up(@T);"},

    {OP_STREAM, .text = "resume_stream(open_stream(with_unix_peer(@H)));"},
    {OP_OPEN, .text = "open_stream(with_unix_peer(@H));", .choice = "unix"},
    {OP_OPEN, .text = "open_stream(with_tcp_peer(@H));", .choice = "tcp"},
    {OP_OPEN, .text = "open_stream(with_pipe(@H, false));", .choice = "pipe"},
    {OP_OPEN, .text = "open_stream(with_passing_peer(@H));", .choice = "passing"},
    {OP_OPEN_PEER, .text = "open_stream(with_peer_of(@H, @T));"},
    {OP_LISTEN, .text = "listen_stream(with_backlog(with_unix_socket(@H)));", .choice = "unix"},
    {OP_LISTEN, .text = "listen_stream(with_backlog(with_bound_socket(with_tcp_address(@H))));", .choice = "tcp"},
    {OP_LISTEN, .text = "listen_stream(with_backlog(with_bound_socket(with_abstract_address(@H))));"},
    {OP_BIND, .text = "bind_tcp(with_tcp_address(@H));", .choice = "tcp"},
    {OP_BIND, .text = "bind_abstract(with_abstract_address(@H));", .choice = "abstract"},
    {OP_ACCEPT, .text = "if (running->number > 0)\n    accept_stream(@H, running);"},
    {OP_CONNECT, .text = "connect_stream(with_address_of(@H, @T));"},
    {OP_CONNECT_NOWHERE, .text = "connect_stream(with_unix_socket(@H));", .choice = "unix"},
    {OP_CONNECT_NOWHERE, .text = "connect_stream(with_bound_socket(with_tcp_address(@H)));", .choice = "tcp"},
    {OP_CONNECT_NOWHERE, .text = "connect_stream(with_full_backlog(@H));"},
    {OP_WRITE, .text = "if (@T->state != ENDED)\n    write_stream(request_of(@H, @T), @N, false);"},
    {OP_PASS, .text = "if (@T->state != ENDED)\n    write_stream(request_of(@H, @T), @N, true);"},
    {OP_TRY_WRITE, .text = "if (@T->state != ENDED)\n    try_write_stream(@T, @N);"},
    {OP_SHUTDOWN, .text = "if (@T->state != ENDED)\n    shutdown_stream(request_of(@H, @T));"},
    {OP_PEER_WRITE, .text = "peer_in_turn(@T, @N, NULL);", .condition = WITH_LARGE_PEER_WRITES},
    {OP_PEER_WRITE, .text = "peer_write(@T, @N);"},
    {OP_PEER_PASS, .text = "peer_pass(@T, 1);"},
    {OP_PEER_PASS_MANY, .text = "peer_pass(@T, 12);"},
    {OP_PEER_READ, .text = "peer_read(@T);"},
    {OP_PEER_SHUTDOWN, .text = "peer_in_turn(@T, 0, peer_shutdown);", .condition = WITH_LARGE_PEER_WRITES},
    {OP_PEER_SHUTDOWN, .text = "peer_shutdown(@T);"},
    {OP_PEER_RESET, .text = "peer_reset(@T);"},
    {OP_PEER_CONNECT, .text = "peer_connect(@T);"},

    {OP_SIGNAL, .text = "start_signal(with_signal(@H, *unused_signals++));"},
    {OP_SIGNAL_OF, .text = "start_signal(with_signal(@H, @N));"},
    {OP_CHILD, .text = "start_child(@H, \"/bin/sh\", \"exit @N\");"},
    {OP_CHILD_WAITING, .text = "start_child(with_input(@H), \"/bin/sh\", \"read line; exit @N\");"},
    {OP_CHILD_CAT, .text = "start_child(with_input(@H), \"/bin/sh\", \"exec cat\");"},
    {OP_CHILD_MISSING, .text = "start_child(@H, \"/dev/null/no-program\", \"\");"},
    {OP_KILL, .text = "kill_child(@T, @N);"},
    {OP_EXIT, .text = "exit(0);"},

    {OP_AWAIT, .text = "await_call(@T);"},
    {OP_INTERRUPT, .text = "interrupt_loop();"},
    {OP_JOIN, .text = "join_threads();"},
    {OP_SETTLE, .text = "usleep(100000); // Other threads and children come to rest."},
    {OP_RUN, .text = "run_loop();"},
    {OP_TURN, .text = "turn_loop(true);"},
    {OP_TURN_NOWAIT, .text = "turn_loop(false);"},
    {OP_STOP, .text = "stop_loop();"},
    {OP_SPIN, .text = "usleep(@N * 1000);"},
};
/* clang-format on */

char *c_string(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    GString *literal = g_string_new(escaped);
    g_string_replace(literal, "??", "?\\?", 0); /* which could begin a trigraph */
    return g_string_free(g_string_append_c(g_string_prepend_c(literal, '"'), '"'), FALSE);
}

/* ---- Names ---- */

static unsigned ordinal_of(const struct program *program, uint32_t index)
{
    unsigned ordinal = 1;
    for (uint32_t i = 1; i < index; i++)
        ordinal += statement_at(program, i)->op == statement_at(program, index)->op;
    return ordinal;
}

char *name_in_program(const struct program *program, uint32_t index)
{
    const char *keyword = syntax[statement_at(program, index)->op].keyword;
    const unsigned ordinal = ordinal_of(program, index);
    return ordinal == 1 ? g_strdup(keyword) : g_strdup_printf("%s #%u", keyword, ordinal);
}

/* Such as timeout_body, and timeout_2_body for the second. */
static char *function_name(const struct program *program, uint32_t index)
{
    g_autofree char *name = name_in_program(program, index);
    GString *function = g_string_new(g_strdelimit(name, "- ", '_'));
    g_string_replace(function, "#", "", 0);
    return g_string_free(g_string_append(function, "_body"), FALSE);
}

/* The prefix keeps a name apart from those of C and of the library. */
static char *variable_name(const struct program *program, uint32_t word)
{
    const char *name = program->words->pdata[word];
    if (g_regex_match_simple("\\A[A-Za-z][A-Za-z0-9_]*\\z", name, 0, 0))
        return g_strconcat("the_", name, NULL);
    return g_strdup_printf("the_%u", word);
}

static kind_set kinds_named(const struct program *program, uint32_t word)
{
    kind_set kinds = 0;
    for (uint32_t i = 1; word != NO_WORD && i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (op_schedules(statement->op) && statement->word == word)
            kinds |= (kind_set)1 << syntax[statement->op].makes;
    }
    return kinds;
}

/* Whether the script has certainly given the name a handle before this statement can run. */
static bool is_assigned(const struct program *program, uint32_t word, uint32_t index)
{
    for (uint32_t i = 1; i <= index; i = statement_at(program, i)->end) {
        const struct statement *statement = statement_at(program, i);
        if (statement->op == OP_DEF && statement->end > index)
            return false;
        if (op_schedules(statement->op) && statement->word == word && statement->target == NO_WORD)
            return true;
    }
    return false;
}

/* ---- Choosing a form ---- */

static uint64_t largest_peer_write(const struct program *program)
{
    uint64_t largest = 0;
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (statement_at(program, i)->op == OP_PEER_WRITE)
            largest = MAX(largest, statement_at(program, i)->number);
    return largest;
}

/* The program has these of its own. For any other, it calls the adapter. */
#define LAYERED_IN_PROGRAM                                                                         \
    (NEEDS(TICK) | NEEDS(MICROTASK) | NEEDS(INTERVAL) | NEEDS(RESTART) | NEEDS(UNREF))

static bool is_native(const struct writer *writer, capabilities needs)
{
    return support_for(writer->what->target->description.support, needs) == SUPPORT_NATIVE;
}

static bool fits(const struct writer *writer, const struct form *form,
                 const struct statement *statement)
{
    const kind_set kinds = kinds_named(writer->program, statement->target);
    if (form->op != statement->op || (form->targets != 0 && (kinds & ~form->targets) != 0) ||
        (form->choice != NULL && strcmp(form->choice, choice_word(statement)) != 0))
        return false;
    if (form->condition == WITH_LARGE_PEER_WRITES)
        return largest_peer_write(writer->program) > SMALL_WRITE;
    return form->condition == ANYWHERE ||
           (!writer->is_direct &&
            (form->condition == ON_THE_CONTRACT || is_native(writer, op_needs(form->op))));
}

/* The names of the functions in parts/ have an underscore, and those of libc here have none. */
static bool is_defined(const struct writer *writer, const char *text)
{
    g_autoptr(GRegex) calls = g_regex_new("\\b(\\w+_\\w+)\\(", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(calls, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (!parts_have(writer->parts, name))
            return false;
    }
    return true;
}

static void refuse(struct writer *writer, const struct statement *statement)
{
    if (writer->error == NULL)
        error_set(&writer->error, ERROR_INPUT, "its `%s` cannot be written in calls of the %s",
                  syntax[statement->op].keyword, writer->is_direct ? "library" : "adapter");
}

static const char *form_of(struct writer *writer, const struct statement *statement)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (fits(writer, &forms[i], statement) && is_defined(writer, forms[i].text) &&
            (writer->is_direct || is_native(writer, op_needs(statement->op) & ~LAYERED_IN_PROGRAM)))
            return forms[i].text;
    refuse(writer, statement);
    return "";
}

/* ---- Writing ---- */

static void write_body(struct writer *writer, GString *text, uint32_t owner, int depth);

static void write_lines(GString *text, int depth, const char *lines)
{
    g_auto(GStrv) all = g_strsplit(lines, "\n", 0);
    for (char **line = all; *line != NULL; line++)
        g_string_append_printf(text, "%*s%s\n", 4 * depth, "", *line);
}

/* Adds the function for the body of a statement, and gives its name; or "NULL" if it is empty. */
static char *write_function(struct writer *writer, uint32_t index)
{
    const enum op op = statement_at(writer->program, index)->op;
    g_autoptr(GString) body = g_string_new(NULL);
    write_body(writer, body, index, 1);
    if (body->len == 0 && op_schedules(op))
        return g_strdup("NULL");
    char *name = function_name(writer->program, index);
    if (op_starts_thread(op))
        parts_add(writer->parts, true, "static void *%s(void *unused) {\n%s    return NULL;\n}",
                  name, body->str);
    else
        parts_add(writer->parts, true, "static void %s(const char *outcome) {\n%s}", name,
                  body->str);
    return name;
}

static char *new_handle(struct writer *writer, uint32_t index)
{
    const struct program *program = writer->program;
    g_autofree char *name = name_in_program(program, index);
    g_autofree char *body = write_function(writer, index);
    const uint32_t word = statement_at(program, index)->word;
    if (word == NO_WORD)
        return g_strdup_printf("new_handle(\"%s\", %s)", name, body);
    g_autofree char *variable = variable_name(program, word);
    parts_add(writer->parts, true, "static struct handle *%s;", variable);
    return g_strdup_printf("%s = new_handle(\"%s\", %s)", variable, name, body);
}

static void write_call(struct writer *writer, GString *text, uint32_t index, int depth)
{
    const struct program *program = writer->program;
    const struct statement *statement = statement_at(program, index);
    g_autoptr(GString) call = g_string_new(form_of(writer, statement));
    g_autofree char *target = variable_name(program, statement->target);
    g_autofree char *handle =
        op_schedules(statement->op) ? new_handle(writer, index) : g_strdup("");
    g_autoptr(GString) number = g_string_new(NULL);
    if (syntax[statement->op].argument == ARGUMENT_MS)
        append_ms(number, statement->number);
    else
        g_string_printf(number, "%" PRIu64, statement->number);
    g_string_replace(call, "@N", number->str, 0);
    g_string_replace(call, "@T", target, 0);
    g_string_replace(call, "@H", handle, 0);

    const bool may_be_null =
        statement->target != NO_WORD && !is_assigned(program, statement->target, index);
    if (program->fresh_clock && op_makes(statement->op, TIMER_KINDS))
        write_lines(text, depth, "update_time();");
    if (may_be_null)
        g_string_append_printf(text, "%*sif (%s != NULL)\n", 4 * depth, "", target);
    write_lines(text, depth + may_be_null, call->str);
    if (statement->op == OP_JOIN && program_count(program, OP_FORK) > 0)
        write_lines(text, depth, "join_fork();");
}

static void write_measure(const struct writer *writer, GString *text, uint32_t index, int depth)
{
    const struct statement *statement = statement_at(writer->program, index);
    const double ms = (double)statement->number / LC_MS;
    if (statement->op == OP_CPU_START &&
        statement_at(writer->program, writer->bound)->op == OP_CPU_UNDER)
        write_lines(text, depth, "cpu_start_ms = cpu_ms();");
    if (index == writer->bound)
        g_string_append_printf(
            text, "%*smeasure(%s, %.15g, %.15g);\n", 4 * depth, "",
            statement->op == OP_CPU_UNDER ? "cpu_ms() - cpu_start_ms" : "took_ms",
            statement->op == OP_BEYOND ? ms : 0, statement->op == OP_BEYOND ? 1e9 : ms);
}

/* The first line of a statement whose body runs at once, in a new string; or NULL. */
static char *block_head(const struct writer *writer, uint32_t index)
{
    const struct statement *statement = statement_at(writer->program, index);
    switch (statement->op) {
    case OP_REPEAT:
        return g_strdup_printf("for (long i = 0; i < %" PRIu64 "; i++) {", statement->number);
    case OP_FIRST:
    case OP_AT:
        parts_add(writer->parts, true, "static long reached_%u;", index);
        return g_strdup_printf("if (++reached_%u %s %" PRIu64 ") {", index,
                               statement->op == OP_AT ? "==" : "<=", statement->number);
    case OP_ON:
        return g_strdup_printf("if (strcmp(outcome, \"%s\") == 0) {", choice_word(statement));
    default:
        return statement->op == OP_FORK ? g_strdup("if (fork_process()) {") : NULL;
    }
}

static void write_statement(struct writer *writer, GString *text, uint32_t index, int depth)
{
    const struct program *program = writer->program;
    const struct statement *statement = statement_at(program, index);
    g_autofree char *head = block_head(writer, index);
    g_autofree char *name = NULL;
    if (head != NULL) {
        write_lines(text, depth, head);
        write_body(writer, text, index, depth + 1);
        write_lines(text, depth, statement->op == OP_FORK ? "    return;\n}" : "}");
    } else if (statement->op == OP_LOG) {
        name = c_string(word_of(program, statement));
        g_string_append_printf(text, "%*sputs(%s);\n", 4 * depth, "", name);
    } else if (statement->op == OP_DEF) {
        g_free(write_function(writer, index));
    } else if (statement->op == OP_CALL) {
        name = function_name(program, (uint32_t)statement->number);
        g_string_append_printf(text, "%*s%s(outcome);\n", 4 * depth, "", name);
    } else if (op_starts_thread(statement->op)) {
        const bool is_race = statement->op == OP_RACE && writer->what->run.schedule != NULL;
        name = write_function(writer, index);
        g_string_append_printf(text, "%*sstart_%s(%s);\n", 4 * depth, "",
                               is_race ? "race" : "thread", name);
    } else if (op_has(statement->op, MEASURES)) {
        write_measure(writer, text, index, depth);
    } else {
        write_call(writer, text, index, depth);
    }
}

static void write_body(struct writer *writer, GString *text, uint32_t owner, int depth)
{
    const uint32_t end = statement_at(writer->program, owner)->end;
    for (uint32_t i = owner + 1; i < end; i = statement_at(writer->program, i)->end)
        write_statement(writer, text, i, depth);
}

char *write_statements(struct writer *writer)
{
    GString *script = g_string_new(NULL);
    write_body(writer, script, 0, 1);
    return g_string_free(script, FALSE);
}

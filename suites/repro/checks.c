/* `outstanding` counts the calls that the loop owes the suspect. The other variables are times. */
#include <string.h>

#include "spec/allowances.h"
#include "suites/check/trace.h"
#include "suites/repro/writer.h"

enum {
    NODE_MARGIN_MS = 2 /* the most by which Node's clock can lag */
};

static const struct statement *suspect_of(const struct writer *writer)
{
    return statement_at(writer->program, writer->plan.suspect);
}

static const struct statement *bound_of(const struct writer *writer)
{
    return statement_at(writer->program, writer->plan.bound);
}

/* The suspect's delay, cut to the library's unit as its adapter does. */
static double delay_ms(const struct writer *writer)
{
    const uint64_t unit = MAX(writer->what->target->description.timer_resolution, 1);
    const uint64_t delay = suspect_of(writer)->number;
    return (double)(delay - delay % unit) / LC_MS;
}

/* Whether the suspect is a timer that the next statement makes due. */
static bool is_due_at_once(const struct writer *writer)
{
    const struct statement *timer = suspect_of(writer);
    if (timer->op != OP_TIMEOUT || timer->word != NO_WORD ||
        timer->end == writer->program->statements->len)
        return false;
    for (uint32_t i = 1; i < writer->plan.suspect; i++)
        if (statement_at(writer->program, i)->end == timer->end)
            return false; /* the next one is outside the timer's own block */
    const struct statement *next = statement_at(writer->program, timer->end);
    return next->op == OP_SPIN && next->number > timer->number;
}

bool check_reads_clock(const struct writer *writer)
{
    if (writer->plan.check == CHECK_STARVATION)
        return op_is_job(suspect_of(writer)->op) ||
               (op_is_timer(suspect_of(writer)->op) && !is_due_at_once(writer));
    if (writer->plan.check == CHECK_BOUND)
        return bound_of(writer)->op != OP_CPU_UNDER;
    return writer->plan.check == CHECK_EARLY;
}

/* Writes a call of `fail`, with a sentence about the suspect. */
static void fail_if(struct writer *writer, const char *condition, const char *fault)
{
    g_autofree char *name = callback_phrase(writer->program, writer->plan.suspect);
    g_autofree char *sentence = g_strjoin(" ", name, fault, NULL);
    g_autofree char *literal = c_string(sentence);
    write_lines(writer, "if (%s)\n    fail(%s);", condition, literal);
}

static void define_order(struct writer *writer)
{
    size_t longest = 0;
    for (guint i = 0; i < writer->program->expected->len; i++)
        longest = MAX(longest, strlen(writer->program->expected->pdata[i]));
    write_lines(
        writer,
        "static char order[%zu];\n\n"
        "static void note(const char *label) {\n"
        "    const size_t used = strlen(order);\n"
        "    snprintf(order + used, sizeof order - used, \"%%s%%s\", used ? \" \" : \"\", label);\n"
        "    puts(label);\n"
        "}\n",
        longest + 64);
}

/*
 * Callbacks that were scheduled together are one link, however many they are. A callback begins a
 * new link only if the current one has scheduled all that its statement still has waiting.
 */
static void define_starvation(struct writer *writer)
{
    const bool has_due_time = check_reads_clock(writer);
    const guint count = writer->program->statements->len;
    write_lines(
        writer,
        "static int outstanding, links;%s\n"
        "static struct { int waiting[%u], from_this_link[%u]; } calls; // of each function\n"
        "static void count_start(int id) { calls.waiting[id]++, calls.from_this_link[id]++; }\n"
        "static void count_link(int id) {\n"
        "    if (calls.waiting[id]-- > calls.from_this_link[id])\n"
        "        return; // It was scheduled before this link began.\n"
        "    memset(calls.from_this_link, 0, sizeof calls.from_this_link);",
        has_due_time ? "\nstatic double due;" : "", count, count);
    writer->depth++;
    g_autofree char *condition =
        g_strdup_printf("outstanding > 0%s && ++links > %d",
                        has_due_time ? " && now_ms() >= due" : "", STARVING_LINKS);
    fail_if(writer, condition,
            "is ready, but " G_STRINGIFY(STARVING_LINKS) " links of a chain have run first");
    writer->depth--;
    write_lines(writer, "}\n");
}

static bool is_link(const struct writer *writer, uint32_t statement)
{
    return writer->plan.check == CHECK_STARVATION && statement != writer->plan.suspect &&
           !op_is_checkpoint(statement_at(writer->program, statement)->op);
}

static void define_early(struct writer *writer)
{
    write_lines(writer,
                "static int outstanding;\nstatic double started, started_on_loop;\n\n"
                "// A delay may count from the loop's cached time, so both clocks must agree.\n"
                "static double loop_ms(void) {");
    writer->depth++;
    write_lines(writer, "%s", writer->dialect->loop_ms);
    writer->depth--;
    write_lines(writer, "}\n");
}

void check_definitions(struct writer *writer)
{
    if (writer->plan.check == CHECK_ORDER)
        define_order(writer);
    else if (writer->plan.check == CHECK_STARVATION)
        define_starvation(writer);
    else if (writer->plan.check == CHECK_EARLY)
        define_early(writer);
    else if (writer->plan.check == CHECK_BOUND)
        write_lines(writer, "static double started, took;\nstatic int tries, kept_bound;\n");
    else if (writer->plan.check != CHECK_ENDING)
        write_lines(writer, "static int outstanding; // calls that the loop still owes\n");
}

static void write_due(struct writer *writer)
{
    const struct statement *suspect = suspect_of(writer);
    write_lines(writer, "due = now_ms() + %.15g;",
                op_is_job(suspect->op) ? STARVING_JOB_MS : (double)suspect->number / LC_MS);
}

/* Of several timers at once, only the oldest is timed, which cannot make a legal one look early. */
void check_at_start(struct writer *writer, uint32_t statement)
{
    if (is_link(writer, statement))
        write_lines(writer, "count_start(%u);", statement);
    if (statement != writer->plan.suspect)
        return;
    if (writer->plan.check == CHECK_BOUND)
        return write_lines(writer, "started = now_ms();");
    if (writer->plan.check == CHECK_EARLY) {
        write_lines(writer, "if (outstanding++ == 0) {\n    started = now_ms();\n"
                            "    started_on_loop = loop_ms();\n}");
        return;
    }
    write_lines(writer, "outstanding++;");
    if (check_reads_clock(writer))
        write_due(writer);
}

void check_at_action(struct writer *writer, enum op action, uint32_t statement)
{
    if (action == OP_REFRESH && is_link(writer, statement))
        write_lines(writer, "count_start(%u);", statement);
    if (writer->plan.check == CHECK_BOUND || statement != writer->plan.suspect ||
        (action != OP_CLEAR && action != OP_REFRESH))
        return;
    write_lines(writer, "outstanding = %d;", action == OP_REFRESH);
    if (action == OP_REFRESH && writer->plan.check == CHECK_EARLY)
        write_lines(writer, "started = now_ms();\nstarted_on_loop = loop_ms();");
    else if (action == OP_REFRESH && check_reads_clock(writer))
        write_due(writer);
}

static void check_delay(struct writer *writer)
{
    const double unit = (double)writer->what->target->description.timer_resolution / LC_MS;
    const double least = delay_ms(writer) - unit;
    g_autofree char *condition =
        writer->plan.is_by_real_clock
            ? g_strdup_printf("now_ms() - started <= %.15g", delay_ms(writer) - NODE_MARGIN_MS)
            : g_strdup_printf("now_ms() - started <= %.15g && loop_ms() - started_on_loop <= %.15g",
                              least, least);
    fail_if(writer, condition, "ran before its delay was over");
    if (suspect_of(writer)->op == OP_INTERVAL)
        write_lines(writer, "started += %.15g;\nstarted_on_loop += %.15g;", delay_ms(writer),
                    delay_ms(writer));
}

void check_in_callback(struct writer *writer, uint32_t statement)
{
    const enum fault_check check = writer->plan.check;
    const enum op op = statement_at(writer->program, statement)->op;
    if (is_link(writer, statement))
        write_lines(writer, "count_link(%u);", statement);
    if (is_link(writer, statement) && (op == OP_INTERVAL || op_is_watcher(op)))
        write_lines(writer, "count_start(%u);", statement);
    if (statement != writer->plan.suspect)
        return;
    if (check == CHECK_BOUND)
        return write_lines(writer, "took = now_ms() - started;");
    if (check == CHECK_EARLY)
        check_delay(writer);
    if (check == CHECK_EXTRA_CALL)
        fail_if(writer, "outstanding == 0", "ran, though it had already run or been cleared");
    if (check == CHECK_STARVATION)
        write_lines(writer, "links = 0;");
    if (op != OP_INTERVAL)
        write_lines(writer, "outstanding--;");
    else if (check == CHECK_STARVATION)
        write_due(writer);
}

void check_at_measure(struct writer *writer, uint32_t statement)
{
    if (writer->plan.check != CHECK_BOUND)
        return;
    const enum op op = statement_at(writer->program, statement)->op;
    if (op == OP_CPU_START && bound_of(writer)->op == OP_CPU_UNDER)
        write_lines(writer, "started = clock() * 1e3 / CLOCKS_PER_SEC;");
    if (statement != writer->plan.bound)
        return;
    if (op == OP_CPU_UNDER)
        write_lines(writer, "took = clock() * 1e3 / CLOCKS_PER_SEC - started;");
    write_lines(
        writer,
        "printf(\"try %%d took %%.2f ms%s\\n\", ++tries, took);\nkept_bound |= took %s %.15g;",
        op == OP_CPU_UNDER ? " of processor time" : "",
        op == OP_BEYOND ? ">=" : "<=", (double)bound_of(writer)->number / LC_MS);
}

static void check_bound(struct writer *writer)
{
    write_lines(writer,
                "if (tries > 0 && !kept_bound)\n    fail(\"every try took %s than %.15g ms\");",
                bound_of(writer)->op == OP_BEYOND ? "less" : "more",
                (double)bound_of(writer)->number / LC_MS);
}

void check_at_end(struct writer *writer)
{
    if (writer->plan.check == CHECK_BOUND)
        check_bound(writer);
    if (writer->plan.check == CHECK_LOST_CALL)
        fail_if(writer, "outstanding > 0", "was still to run when the loop ended");
    if (writer->plan.check != CHECK_ORDER)
        return;
    g_autoptr(GString) condition = g_string_new(NULL);
    for (guint i = 0; i < writer->program->expected->len; i++) {
        g_autofree char *literal = c_string(writer->program->expected->pdata[i]);
        g_string_append_printf(condition, "%sstrcmp(order, %s) != 0", i > 0 ? " &&\n    " : "",
                               literal);
    }
    write_lines(writer, "if (%s)\n    fail(\"that is not an expected order\");", condition->str);
}

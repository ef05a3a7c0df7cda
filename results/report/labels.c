#include "results/report/labels.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

G_GNUC_PRINTF(1, 2) static struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    const char *end;
    g_utf8_validate(label.text, -1, &end); /* It may have been cut within a character. */
    label.text[end - label.text] = '\0';
    return label;
}

struct label figure(double value)
{
    const double size = fabs(value);
    if (!(size < 1e15))
        return label_of("%.3g", value);
    if (size >= 1000)
        return whole_number(llround(value));
    return label_of("%.*f",
                    size >= 100 || size == 0 ? 0
                    : size >= 10             ? 1
                    : size >= 1              ? 2
                                             : 3,
                    value);
}

struct label whole_number(int64_t number)
{
    g_autoptr(GString) text = g_string_new(label_of("%" PRId64, number).text);
    for (gssize at = (gssize)text->len - 3; at > (number < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return label_of("%s", text->str);
}

struct label row_label(const struct measurement *row)
{
    const bool needs_mark = row->plain && !g_str_has_suffix(row->loop, PLAIN_SUFFIX);
    return label_of("%s%s%s", row->loop, needs_mark ? PLAIN_SUFFIX : "",
                    row->support == SUPPORT_LAYERED ? " (layered)" : "");
}

struct label metric_label(const char *workload, const char *metric)
{
    static const char *const names[][2] = {
        {"cpu", "CPU time"},
        {"wall", "elapsed time"},
        {METRIC_SYSCALLS, "system calls"},
        {"switches", "context switches"},
        {"requests", "requests"},
        {"bytes", "memory"},
        {"resident", "resident memory"},
        {"fixed", "memory of the empty loop"},
        {"peak-memory", "peak memory"},
        {"longest-turn", "longest turn"},
        {"server-busy", "server busy"},
        {"client-busy", "client busy"},
        {"early", "timers that fire early"},
        {"pieces", "pieces of heavy work done"},
        {METRIC_DIRECT, "cost without the adapter"},
        {METRIC_ADAPTER_COST, "cost of the adapter"},
    };
    /* What the percentiles of a workload measure, by the start of its name and of the metric. */
    static const char *const quantities[][3] = {
        {"pool-saturation", "wait-", "a job's wait"},
        {"timer-lateness", "late-", "lateness"},
        {"timer-lateness", "early-", "earliness"},
        {"timer-lateness", "", "timing error"},
        {"stream-slow-reader", "fast-", "wait of the fast readers"},
        {"", "", "latency"},
    };
    static const char *const levels[] = {"p50", "p99", "p99.9", "max", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(metric, names[i][0]) == 0)
            return label_of("%s", names[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(quantities); i++) {
        const char *const *row = quantities[i];
        if (g_str_has_prefix(workload, row[0]) && g_str_has_prefix(metric, row[1]) &&
            g_strv_contains(levels, metric + strlen(row[1])))
            return label_of("%s, %s", row[2], metric + strlen(row[1]));
    }
    return label_of("%s", metric);
}

const char *unit_label(const char *unit)
{
    static const char *const names[][2] = {
        {"ns/op", "ns"},  {"us", "µs"},     {"B", "bytes"},      {"1/s", "per second"},
        {"calls/op", ""}, {"instr/op", ""}, {"switches/op", ""}, {"count", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(unit, names[i][0]) == 0)
            return names[i][1];
    return unit;
}

bool has_ratios(const struct measurement *row)
{
    return strcmp(row->unit, "us") != 0;
}

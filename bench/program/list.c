#include <inttypes.h>

#include "bench/program/commands.h"
#include "bench/program/setting.h"

static void print_values(const char *start, const uint64_t *values)
{
    for (size_t i = 0; i < LB_MAX_SIZES && values[i] != 0; i++)
        printf("%s%" PRIu64, i == 0 ? start : ",", values[i]);
}

static void print_sweep(const lb_sweep *sweep)
{
    printf("    %s adds %s", sweep->is_long ? "--full" : "a run", sweep->parameter);
    print_values(" ", sweep->values);
    if (sweep->size != 0)
        printf(", at size %" PRIu64, sweep->size);
    putchar('\n');
}

static void print_workload(const lb_workload *workload)
{
    printf("%s: %s\n", workload->name, workload->operation);
    printf("    ranked on %s", workload->metric);
    if (workload->main_size > 0)
        printf("; in the main set, at size %" PRIu64, workload->main_size);
    putchar('\n');
    printf("    --size %" PRIu64 "  %s, from %" PRIu64 " to %" PRIu64, workload->size.value,
           workload->size.name, workload->size.min, workload->size.max);
    print_values("; a run adds ", workload->sweep);
    putchar('\n');
    for (size_t i = 0; i < parameter_count(workload); i++) {
        const lb_parameter *parameter = &workload->parameters[i];
        printf("    --set %s=%" PRIu64 "  %s, from %" PRIu64 " to %" PRIu64 "\n", parameter->name,
               parameter->value, parameter->meaning, parameter->min, parameter->max);
    }
    for (size_t i = 0; i < sweep_count(workload); i++)
        print_sweep(&workload->sweeps[i]);
}

enum status command_list(char **arguments)
{
    g_auto(GStrv) names = NULL;
    const GOptionEntry options[] = {WORKLOAD_OPTION(names), G_OPTION_ENTRY_NULL};
    g_strfreev(cli_parse(arguments, "list [--workload W]...",
                         "Lists each workload's operation, default size and parameters.\n\n"
                         "  loopbench list\n"
                         "  loopbench list --workload pool --workload ./chat.so",
                         options, 0, 0));
    g_autoptr(GPtrArray) entries = catalog_choose(names);
    for (guint i = 0; i < entries->len; i++)
        print_workload(((const struct entry *)entries->pdata[i])->workload);
    return STATUS_OK;
}

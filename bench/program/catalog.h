/* The workloads: those that are built in, and those in a user's files. */
#ifndef BENCH_CATALOG_H
#define BENCH_CATALOG_H

#include <glib.h>
#include <loopcheck/workload.h>

/* Each lasts as long as the program. */
struct entry {
    const lb_workload *workload;
    char *file;
    bool built_in;
};

/* A new array of the struct entry that `names` stand for, in order of name and each once. A name is
 * a built-in workload, or the path of a file for all that it holds; NULL is every built-in one. A
 * user's workload takes the place of a built-in one of its name. Wrong input ends the program. */
GPtrArray *catalog_choose(char *const *names);

/* The names of the built-in workloads that are echo servers, in a new array. */
char **catalog_echo_servers(void);

/* Why a workload cannot have this name, such as "must be ...", or else NULL. */
const char *workload_name_problem(const char *name);

size_t parameter_count(const lb_workload *workload);
size_t sweep_count(const lb_workload *workload);

/* The parameter that every workload has: how many cores a sample may use. */
extern const lb_parameter cores_parameter;

/* One of the workload's parameters, or cores_parameter, or NULL. */
const lb_parameter *parameter_named(const lb_workload *workload, const char *name);

/* The same for a sweep, which may also be of the size. */
const lb_parameter *swept_parameter(const lb_workload *workload, const lb_sweep *sweep);

#endif

/* A loop as the user names it: finding its adapter, and asking that what it is. */
#ifndef PARENT_TARGET_H
#define PARENT_TARGET_H

#include "adapters/harness/parent/supervisor.h"
#include "spec/conditions.h"
#include "spec/description.h"

#define EXEC_PREFIX "exec:"

/* [LABEL=]NAME[@PATH]. The name of exec:COMMAND is all of that, and it has no path. */
struct loop_spec {
    char *label; /* the label, or else the whole as it was typed */
    char *loop;  /* NAME[@PATH] */
    char *name;
    char *path; /* or NULL */
};

struct target {
    struct loop_spec spec;
    struct child_setup setup;
    char **driver;     /* the command of a driver, or NULL for an adapter */
    char **statements; /* of a driver: the optional ones that it has */
    struct description description;
    enum clock_choice clock; /* it overrides what a case asks for */
    /* The adapter is the same loop without the wrapper, so trials need not wait for that. */
    bool wrapper_is_optional;
};

extern const char *const default_loops[];
extern const char *const built_in_loops[];

void loop_spec_parse(const char *text, struct loop_spec *spec);
void loop_spec_clear(struct loop_spec *spec);

/* Of a built-in loop: whether its library was missing at the build. */
bool adapter_is_left_out(const char *name);

/* Each adapter that is opened from now on is loaded, and runs, under this command. */
bool targets_wrap(const char *command, GError **error);

/* `child` names the child executable there. `names` are the loops that can be given by name. */
struct target *target_open(const char *text, const char *child, const char *const *names,
                           GError **error);
void target_free(struct target *target);

typedef struct target *target_open_fn(const char *text, GError **error);

/* Opens the targets that `loops` names, into a new array. Given `default_loops`, it leaves out
 * those that were not built, and says so on standard error. It is an error if a loop cannot be
 * created. */
GPtrArray *targets_open(const char *const *loops, target_open_fn *open, GError **error);

#endif

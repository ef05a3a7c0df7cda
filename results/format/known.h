/* Known deviations: failures that are understood, and so do not fail a run. */
#ifndef RESULTS_KNOWN_H
#define RESULTS_KNOWN_H

#include "results/format/results.h"

struct deviation {
    char *loop;     /* the adapter's own name, not a label */
    char *versions; /* such as ">=1.45 <1.48"; NULL is all */
    char *backend;  /* NULL is all */
    char *name;     /* a glob for CASE or SUITE/CASE; its key is "case" */
    /* As in struct failure. Each that is given must match, and "crash" matches any death. An entry
     * with a rule covers a crash only if it names the ending too. */
    char *rule, *ending, *call;
    char *reason, *link;
    bool by_design; /* the link is then to the library's manual */
};

struct known {
    int64_t format;
    GPtrArray *deviations;
};

/* The project's own list. */
struct known *known_new(void);
struct known *known_empty(void);
void known_free(struct known *known);

/* Adds those in a deviations file's text. An error starts with `name`. */
bool known_add(struct known *known, const char *name, const char *text, GError **error);

/* Marks each of the result's failures that is listed, and the result as known once all of them are.
 * Until then its rule and message are those of a failure that is not. A listed case that passes
 * gets only the reason. */
void known_apply(const struct known *known, const struct description *loop,
                 struct case_result *result);

/* The entry that covers one failure of the result, or NULL. */
const struct deviation *known_find(const struct known *known, const struct description *loop,
                                   const struct case_result *result, const struct failure *failure);

/* Adds an entry, in every version, for each failure of the result that is not marked as known. */
void known_record(struct known *known, const struct description *loop,
                  const struct case_result *result);

char *known_to_json(const struct known *known);

bool version_in_range(const char *version, const char *range);

/* Whether a glob matches CASE or SUITE/CASE. */
bool case_matches(const char *glob, const char *suite, const char *name);

#endif

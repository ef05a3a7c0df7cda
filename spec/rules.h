/* The rules, as spec/rules.ini states them. */
#ifndef SPEC_RULES_H
#define SPEC_RULES_H

#include <glib.h>
#include <loopcheck/adapter.h>

struct rule {
    char *id;
    lc_profile profile;
    bool hardening; /* it asks for more than manuals and POSIX promise */
    char *text, *reason, *source;
    char *split_from; /* the rule that it was part of, which deviations files may name; or NULL */
};

/* Of struct rule, in the file's order. They last as long as the program. */
const GPtrArray *rules_all(void);

/* NULL if there is none. */
const struct rule *rule_find(const char *id);

#endif

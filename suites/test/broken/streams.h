/* For faults in streams and processes. They leave the sound adapter's handles as they are, and step
 * in by replacing a member of its tables, or the function that its notices go to. */
#ifndef BROKEN_STREAMS_H
#define BROKEN_STREAMS_H

#include "suites/test/broken/wrap.h"

/* Copies of the sound tables, which the host uses once `alter_tables` has run. */
extern lc_streams faulty_streams;
extern lc_signals faulty_signals;
extern lc_children faulty_children;

extern void *only_loop;

/* Unless it is NULL, `filter` gets every notice, and calls `pass_on` for those that it lets
 * through.
 */
void alter_tables(lc_adapter *table, lc_report_fn *filter);
lc_report_fn pass_on;

/* What `faulty_signals.start` is at first. */
int start_filtered(void *loop, void *watcher, int number);

/* The parameters of a filter. */
#define NOTICE_PARAMETERS void *handle, lc_notice notice, int64_t result, const void *bytes

/* Defines a fault with a filter, or NULL, and statements that change `table` or the copies. */
#define STREAM_FAULT(id, rules, filter, ...)                                                       \
    static void alter_##id(lc_adapter *table)                                                      \
    {                                                                                              \
        alter_tables(table, filter);                                                               \
        __VA_ARGS__;                                                                               \
    }                                                                                              \
    FAULT(id, rules, .escapes_fuzzer = true, .alter = alter_##id)

#endif

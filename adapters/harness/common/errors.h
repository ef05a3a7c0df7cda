/* Errors, as GErrors. Only the command line (cli.h) turns one into an exit status. */
#ifndef COMMON_ERRORS_H
#define COMMON_ERRORS_H

#include <glib.h>
#include <stdbool.h>

#define LOOPCHECK_ERROR g_quark_from_static_string("loopcheck-error")

enum error_kind {
    ERROR_INPUT,  /* what the user typed or wrote is wrong */
    ERROR_SYSTEM, /* something could not be run, measured or written */
};

/* Sets an error in the domain LOOPCHECK_ERROR, unless `error` is NULL. Returns false. */
bool error_set(GError **error, enum error_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif

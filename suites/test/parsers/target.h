/* A libFuzzer target for one of the parsers. `make fuzz-parsers` builds and runs them all. */
#ifndef PARSERS_TARGET_H
#define PARSERS_TARGET_H

#include <stdint.h>
#include <string.h>

#include "adapters/harness/common/errors.h"

/* Each target has one. It aborts if the parser breaks a promise. */
static void try_text(const char *text);

/* A refusal is wrong input, and names the file. */
static inline void check_refusal(const GError *error)
{
    g_assert(g_error_matches(error, LOOPCHECK_ERROR, ERROR_INPUT));
    g_assert(g_str_has_prefix(error->message, "input:"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* files_read_text lets nothing but UTF-8 reach a parser. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) // NOLINT(misc-definitions-in-headers)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    try_text(text);
    return 0;
}

#endif

#include "adapters/harness/common/errors.h"

bool error_set(GError **error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(LOOPCHECK_ERROR, (int)kind, format, arguments));
    va_end(arguments);
    return false;
}

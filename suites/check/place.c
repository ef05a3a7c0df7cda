/* The loop under test can have overwritten the observations, so no name or index is trusted. */
#include "suites/check/place.h"

#include <glib.h>
#include <string.h>

bool place_is_wait(const struct observations *observations)
{
    return (observations->current.type == CALL_WAIT || observations->current.type == CALL_NONE) &&
           observations->other_thread.type == CALL_NONE;
}

char *place_describe(const struct observations *observations)
{
    const struct call *call = &observations->current;
    if (observations->other_thread.type != CALL_NONE && call->type != CALL_MEMBER)
        call = &observations->other_thread;
    if (call->type == CALL_NONE)
        return NULL;
    if (call->type == CALL_CALLBACK)
        return g_strdup_printf("in the callback of %s %u",
                               call->kind < KIND_COUNT ? kind_info[call->kind].name : "handle",
                               call->handle);
    g_autofree char *name =
        g_utf8_make_valid(call->member, (gssize)strnlen(call->member, sizeof call->member));
    return g_strdup_printf("in the adapter's `%s`", name);
}

#include "spec/capability.h"

static capabilities native_in(const lc_adapter *adapter)
{
#define IS_NATIVE(id, name, members, test) (test),
    const bool has[] = {CAPABILITIES(IS_NATIVE)};
    capabilities native = 0;
    for (unsigned capability = 0; capability < CAP_COUNT; capability++)
        native |= (capabilities)has[capability] << capability;
    return native;
}

struct support_table support_table_of(const lc_adapter *adapter)
{
    return support_table_for(native_in(adapter));
}

struct support_table support_table_for(capabilities native)
{
    const capabilities hooks = NEEDS(IDLE) | NEEDS(CHECK);

    capabilities possible = NEEDS(TICK) | NEEDS(MICROTASK) | NEEDS(UNREF) | NEEDS(UNREF_INPUT) |
                            NEEDS(EXIT) | NEEDS(STOP);
    if ((native & NEEDS(TURN)) || (native & hooks) == hooks)
        possible |= NEEDS(IMMEDIATE) | NEEDS(CLOSE);
    if (native & (NEEDS(IO) | NEEDS(WAKE)))
        possible |= NEEDS(WAKE) | NEEDS(JOB) | (native & NEEDS(JOB) ? 0 : NEEDS(JOB_CANCEL));
    return (struct support_table){.native = native, .layered = possible & ~native};
}

enum support support_for(struct support_table table, capabilities needs)
{
    if (needs & ~(table.native | table.layered))
        return SUPPORT_ABSENT;
    return needs & table.layered ? SUPPORT_LAYERED : SUPPORT_NATIVE;
}

#define TEXTS(id, name, members, test) {name, members},
static const struct {
    const char *name, *members;
} texts[] = {CAPABILITIES(TEXTS)};

const char *capability_name(enum capability capability)
{
    return texts[capability].name;
}

const char *capability_members(enum capability capability)
{
    return texts[capability].members;
}

const char *const support_names[] = {"native", "layered", "absent", NULL};

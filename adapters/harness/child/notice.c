#include "adapters/harness/child/notice.h"

#include <errno.h>

#include "adapters/harness/child/layer.h"

notice_fn *notice_observer;

/* How many notices, and calls made by this file's users, are under way on this thread. */
static _Thread_local unsigned depth;

void reporter_enter(const char *member)
{
    depth++;
    call_enter(member, NULL, 0);
}

int reporter_leave(int result)
{
    depth--;
    return call_leave(result);
}

void reporter_await(struct reporter *reporter, unsigned notices)
{
    const size_t step = (size_t)(notices != 0) - (size_t)(reporter->awaited != 0);
    reporter->loop->live += step;
    reporter->loop->referenced += step;
    reporter->awaited = notices;
}

/* Which notices are no longer awaited once this one has come. */
static unsigned ended_by(const struct notice *notice)
{
    switch (notice->kind) {
    case LC_CONNECTION:
    case LC_SIGNALLED:
        return 0;
    case LC_READ:
        return notice->result > 0 ? 0 : NOTICE(READ);
    case LC_ACCEPT_STOPPED:
        return NOTICE(CONNECTION) | NOTICE(ACCEPT_STOPPED);
    case LC_EXITED:
    case LC_KILLED:
        return NOTICE(EXITED) | NOTICE(KILLED);
    default:
        return 1U << notice->kind;
    }
}

static void deliver(struct reporter *reporter, const struct notice *notice)
{
    if (notice_observer != NULL)
        notice_observer(reporter, notice);
    if (reporter->callback != NULL)
        reporter->callback(reporter, notice);
}

static void on_report(void *native, lc_notice kind, int64_t result, const void *bytes)
{
    char *header = (char *)native - sizeof(lc_report_header);
    struct reporter *reporter = (void *)(header - offsetof(struct reporter, header));
    struct loop *loop = reporter->loop;
    if ((unsigned)kind > LC_KILLED)
        host_require_of_loop(-EPROTO, "lc_report");
    const struct notice notice = {
        .kind = kind,
        .result = result,
        .bytes = bytes,
        .is_expected = ((reporter->awaited | reporter->tolerated) >> kind & 1) != 0,
        .is_nested = depth > 0 || loop->running != NULL,
    };
    if (!pthread_equal(pthread_self(), loop->thread)) {
        deliver(reporter, &notice);
        return;
    }

    loop->callbacks++;
    reporter->tolerated &= kind == LC_CLOSED ? 0 : ~ended_by(&notice);
    reporter_await(reporter, reporter->awaited & ~ended_by(&notice));
    reporter_enter(CALL_CALLBACK);
    deliver(reporter, &notice);
    reporter_leave(0);
    queues_checkpoint(loop);
    loop_after_callback(loop);
}

struct reporter *reporter_new(struct loop *loop, size_t native_size, notice_fn *callback,
                              void *data)
{
    /* The list is only there so that a leak checker finds every handle. */
    static struct reporter *newest;
    struct reporter *reporter = host_allocate(sizeof *reporter + native_size);
    reporter->loop = loop;
    reporter->older = newest;
    reporter->callback = callback;
    reporter->data = data;
    reporter->header.report = on_report;
    newest = reporter;
    return reporter;
}

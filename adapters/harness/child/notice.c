#include "adapters/harness/child/notice.h"

#include <errno.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/host.h"

void notice_begin(struct handle *handle, lc_report_fn *on_report, const struct handle *related)
{
    handle->report_header.report = on_report;
    handle_record_schedule(handle, related);
    handle_set_state(handle, HANDLE_IDLE);
}

static unsigned outcome_of(int64_t result)
{
    return result < 0 ? GOT_ERROR : GOT_SUCCESS;
}

void notice_result(struct handle *handle, int64_t result, unsigned more)
{
    handle->value = (uint64_t)(result < 0 ? -result : result);
    handle_call_back(handle, outcome_of(result) | more, NULL);
}

void notice_answered(struct handle *handle, int result, unsigned more)
{
    handle->value = (uint64_t)-result;
    record(EVENT_ANSWERED, &handle->id, handle->value, outcome_of(result) | more);
}

void notice_closed(struct handle *handle)
{
    record(EVENT_CLOSED, &handle->id, 0, 0);
    if (handle->state == HANDLE_STOPPING)
        handle_set_state(handle, HANDLE_GONE);
}

bool notice_set_ref(struct handle *handle)
{
    const struct loop *loop = handle->loop;
    const lc_input_kind kind = handle->id.kind == KIND_SIGNAL  ? LC_INPUT_SIGNAL
                               : handle->id.kind == KIND_CHILD ? LC_INPUT_CHILD
                                                               : LC_INPUT_STREAM;
    int answer = -ENOTSUP;
    if (loop->adapter->set_input_ref != NULL)
        answer = CALL("set_input_ref",
                      loop->adapter->set_input_ref(loop->native, native_of(handle), kind,
                                                   handle->reference == REFERENCED));
    if (answer == -ENOTSUP)
        calls_note_layered(CAP_UNREF_INPUT);
    else
        host_require_of_loop(answer, "set_input_ref");
    return answer != -ENOTSUP;
}

#include "adapters/harness/child/recorder.h"

#include <sched.h>
#include <stdatomic.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/common/clock.h"

bool is_recording;
_Thread_local uint32_t current_statement;

static struct event *history;
static uint32_t handle_count, current_loop;
static bool is_program_running; /* the script or a callback */

void recorder_start(struct event *events)
{
    history = events;
    is_recording = true;
    record_event(EVENT_BEGIN, NULL, 0, 0);
}

void recorder_identify(struct identity *handle)
{
    handle->number = is_recording ? ++handle_count : 0;
    handle->statement = current_statement;
}

static void append(enum event_type type, struct identity handle, uint64_t value, uint64_t argument)
{
    const uint32_t index = observations->event_count++;
    if (index >= EVENT_LIMIT)
        host_fail(0, "record more than the limit of %d events", EVENT_LIMIT);
    history[index] = (struct event){
        .time = clock_now(),
        .value = value,
        .argument = argument,
        .handle = handle.number & 0xFFFFFF,
        .kind = handle.kind,
        .statement = current_statement & 0xFFFFFF,
        .is_from_thread = !calls_on_loop_thread(),
    };
    /* The type goes last, so that a child that is killed leaves no half event. */
    atomic_signal_fence(memory_order_seq_cst);
    history[index].type = type & 0x7F;
}

/* Another thread may be half-way through an earlier event, and a history ends at its first gap. */
static void wait_for_gaps(void)
{
    for (uint32_t count = observations->event_count, i = 0; i < count && i < EVENT_LIMIT; i++)
        while (((const volatile struct event *)history)[i].type == EVENT_NONE)
            sched_yield();
}

void record_event(enum event_type type, const struct identity *handle, uint64_t value,
                  uint64_t argument)
{
    if (handle != NULL && handle->number == 0)
        return;
    append(type, handle != NULL ? *handle : (struct identity){0}, value, argument);
    if (type == EVENT_EXIT || type == EVENT_QUIT)
        wait_for_gaps();
    if (type == EVENT_BEGIN && is_program_running)
        recorder_cut();
    if (type == EVENT_BEGIN || type == EVENT_RETURN || type == EVENT_END || type == EVENT_RUN)
        is_program_running = type == EVENT_BEGIN || type == EVENT_RETURN;
}

void recorder_switch_to(uint32_t loop)
{
    if (!is_recording || loop == current_loop)
        return;
    current_loop = loop;
    record_event(EVENT_SWITCH, NULL, loop, 0);
}

void recorder_cut(void)
{
    if (is_recording)
        append(EVENT_CUT, (struct identity){0}, 0, 0);
    wait_for_gaps();
    host_complete();
}

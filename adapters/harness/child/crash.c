#include "adapters/harness/child/crash.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum {
    STACK_SIZE = 64 << 10
};

static struct stack_frame *destination;
static size_t frame_count;
static bool is_past_handler;
static pid_t own_pid;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unused)
{
    /* The interrupted frame has its exact address. The others have a return address, which may
     * already belong to the next line. */
    int is_interrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted) - !is_interrupted;
    is_past_handler |= is_interrupted != 0;

    Dl_info symbol;
    struct link_map *object;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers */
    if (!is_past_handler || !dladdr1((void *)address, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return _URC_NO_REASON;
    struct stack_frame *frame = &destination[frame_count++];
    frame->offset = address - object->l_addr;
    strncpy(frame->object, symbol.dli_fname, sizeof frame->object - 1);
    if (symbol.dli_sname != NULL)
        strncpy(frame->symbol, symbol.dli_sname, sizeof frame->symbol - 1);
    return frame_count < RECORD_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* backtrace(3) would load a library here, with a heap that may be corrupt. */
void crash_record_stack(void)
{
    if (getpid() == own_pid)
        _Unwind_Backtrace(add_frame, NULL);
}

static void on_crash(int number)
{
    crash_record_stack();
    raise(number);
}

void crash_record_in(struct stack_frame frames[RECORD_FRAMES])
{
    destination = frames;
    own_pid = getpid();
}

void crash_install_handlers(struct stack_frame frames[RECORD_FRAMES])
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    static char stack[STACK_SIZE]; /* for a crash that is a stack overflow */
    crash_record_in(frames);
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);

    const struct sigaction action = {.sa_handler = on_crash,
                                     .sa_flags = (int)(SA_ONSTACK | SA_RESETHAND | SA_NODEFER)};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

#include "adapters/harness/child/scheduler/trap.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/scheduler/code.h"
#include "adapters/harness/child/scheduler/instruction.h"
#include "adapters/harness/child/threads.h"

#ifdef __x86_64__

/* NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses as integers */

enum {
    TRAP_FLAG = 0x100,
    INT3 = 0xCC,
    NO_SIDE = -1,
    STEP_LIMIT = 30000,        /* in one run */
    STEPS_INTO_LIBRARY = 200,  /* from the layer's note of a call */
    RETURN_LIMIT = 64,         /* that one thread has outstanding */
    LARGEST_FRAME = 256 << 10, /* within which rbp counts as a frame pointer */
};

static struct race_record *race;
static void (*on_breakpoint)(void);
static struct sigaction earlier_action;
static _Atomic int recorded_side = NO_SIDE;
static atomic_uint steps;

static enum side own_side(void)
{
    return calls_on_loop_thread() ? SIDE_LOOP : SIDE_OTHER;
}

/* ---- Stepping ---- */

static _Thread_local struct {
    enum {
        NOT_STEPPING,
        ENTERING,
        IN_LIBRARY,
    } state;
    unsigned steps_left; /* while it is entering */
    greg_t last_stack_pointer;
    struct {
        greg_t *slot, address;
    } returns[RETURN_LIMIT]; /* the innermost is last */
    unsigned return_count;
} self;

void return_trap(void);
__asm__(".pushsection .text\nreturn_trap: int3\n.popsection");

static void set_trap_flag(void)
{
    /* The red zone lies below the stack pointer. */
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; orq %0, (%%rsp); popfq; lea 128(%%rsp), %%rsp"
                     :
                     : "i"(TRAP_FLAG)
                     : "memory", "cc");
}

static void step_into_library(void)
{
    if (recorded_side != (int)own_side())
        return;
    self.state = ENTERING;
    self.steps_left = STEPS_INTO_LIBRARY;
    set_trap_flag();
}

/* An entry stays until the stack has shrunk past it, since vfork returns twice. */
static void forget_returns_below(const greg_t *slot)
{
    while (self.return_count > 0 && self.returns[self.return_count - 1].slot < slot)
        self.return_count--;
}

static void divert_return(greg_t *slot)
{
    forget_returns_below(slot + 1);
    if (code_object_at((uintptr_t)*slot) == NULL || self.return_count == RETURN_LIMIT)
        return;
    self.returns[self.return_count].slot = slot;
    self.returns[self.return_count++].address = *slot;
    *slot = (greg_t)return_trap;
}

static void record_point(const struct code_object *object, const greg_t *registers)
{
    const uintptr_t address = (uintptr_t)registers[REG_RIP];
    const uintptr_t frame = (uintptr_t)registers[REG_RBP] - (uintptr_t)registers[REG_RSP];
    if (!instruction_may_be_seen((const uint8_t *)address, frame < LARGEST_FRAME))
        return;
    const uint32_t index = race->point_count++;
    if (index < RECORDED_POINT_LIMIT)
        race->points[index] = (struct recorded_point){(uint32_t)(object - code_objects),
                                                      (uint32_t)(address - object->base)};
}

/* Returns whether the next instruction is to be stepped too. */
static bool take_step(greg_t *registers)
{
    const struct code_object *object = code_object_at((uintptr_t)registers[REG_RIP]);
    if (self.state == NOT_STEPPING || recorded_side != (int)own_side() || ++steps > STEP_LIMIT)
        return false;
    if (object != NULL) {
        self.state = IN_LIBRARY;
        self.last_stack_pointer = registers[REG_RSP];
        record_point(object, registers);
        return true;
    }
    if (self.state == ENTERING)
        return --self.steps_left > 0;
    if (registers[REG_RSP] <= self.last_stack_pointer) /* a call or a jump, and not a return */
        divert_return((greg_t *)registers[REG_RSP]);
    return false;
}

static void take_return(greg_t *registers)
{
    forget_returns_below((const greg_t *)registers[REG_RSP] - 1);
    registers[REG_RIP] = self.returns[self.return_count - 1].address;
    self.state = IN_LIBRARY;
}

/* ---- The breakpoint ---- */

static struct {
    atomic_flag lock;
    uint8_t *address; /* NULL if none is set */
    uint8_t original;
    enum side side;
    uint32_t passes_left;
} breakpoint;

/* It has taken the breakpoint out, to execute the instruction there. */
static _Thread_local bool is_passing;

static void lock_breakpoint(void)
{
    while (atomic_flag_test_and_set(&breakpoint.lock))
        sched_yield();
}

static void unlock_breakpoint(void)
{
    atomic_flag_clear(&breakpoint.lock);
}

static void remove_breakpoint(void)
{
    if (breakpoint.address != NULL)
        *breakpoint.address = breakpoint.original;
    breakpoint.address = NULL;
}

static void finish_passing(void)
{
    is_passing = false;
    lock_breakpoint();
    if (breakpoint.address != NULL)
        *breakpoint.address = INT3;
    unlock_breakpoint();
}

/* Returns false if the trap is one that the library has in its own code. */
static bool take_breakpoint(uint8_t *address)
{
    lock_breakpoint();
    const bool is_set = address == breakpoint.address;
    const bool is_ours = is_set || *address != INT3; /* Another thread may have removed it. */
    const bool is_reached =
        is_set && breakpoint.side == own_side() && breakpoint.passes_left-- == 0;
    if (is_reached)
        remove_breakpoint();
    else if (is_set)
        *address = breakpoint.original;
    is_passing |= is_set && !is_reached;
    unlock_breakpoint();
    if (is_reached)
        on_breakpoint();
    return is_ours;
}

void trap_stop(void)
{
    recorded_side = NO_SIDE;
    lock_breakpoint();
    remove_breakpoint();
    unlock_breakpoint();
}

void trap_record_points(enum side side)
{
    trap_stop();
    recorded_side = (int)side;
}

void trap_set_breakpoint(enum side side, uintptr_t address, uint32_t occurrence)
{
    trap_stop();
    const uintptr_t page = address - address % (uintptr_t)getpagesize();
    if (mprotect((void *)page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        host_unsupported("this machine allows no breakpoint in a library: %s", strerror(errno));
    lock_breakpoint();
    breakpoint.address = (uint8_t *)address;
    breakpoint.original = *breakpoint.address;
    breakpoint.side = side;
    breakpoint.passes_left = occurrence - 1;
    *breakpoint.address = INT3;
    unlock_breakpoint();
}

/* ---- The handler ---- */

static volatile sig_atomic_t has_trapped;

static void on_trap(int number, siginfo_t *info, void *context)
{
    const int error = errno;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    has_trapped = true;
    if (info->si_code == TRAP_TRACE) {
        if (is_passing)
            finish_passing();
    } else if (registers[REG_RIP] - 1 == (greg_t)return_trap) {
        take_return(registers);
    } else if (info->si_code == SI_KERNEL && take_breakpoint((uint8_t *)registers[REG_RIP] - 1)) {
        registers[REG_RIP]--;
    } else {
        sigaction(SIGTRAP, &earlier_action, NULL);
        raise(SIGTRAP);
    }
    if (!take_step(registers))
        self.state = NOT_STEPPING;
    const bool steps_on = is_passing || self.state != NOT_STEPPING;
    registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | (steps_on ? TRAP_FLAG : 0);
    errno = error;
}

/* NOLINTEND(performance-no-int-to-ptr) */

/* A new process may give SIGTRAP its default action, and it has no record. */
static void stop_in_fork(void)
{
    recorded_side = NO_SIDE;
    remove_breakpoint();
    unlock_breakpoint();
}

void trap_install(struct race_record *new_race, void (*new_on_breakpoint)(void))
{
    race = new_race;
    on_breakpoint = new_on_breakpoint;
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGTRAP, &action, &earlier_action);
    pthread_atfork(NULL, NULL, stop_in_fork);
    calls_on_entering_library = step_into_library;
    if (race->schedule.count > 0)
        return; /* A run without preemptions has come before this one. */
    if (thread_is_traced(gettid()))
        host_unsupported("threads cannot be stepped under a debugger");
    set_trap_flag();
    if (!has_trapped)
        host_unsupported("this machine cannot step a thread");
}

#else

void trap_install(struct race_record *race, void (*on_breakpoint)(void))
{
    host_unsupported("threads can be stepped only on x86-64");
}

void trap_record_points(enum side side)
{
}

void trap_set_breakpoint(enum side side, uintptr_t address, uint32_t occurrence)
{
}

void trap_stop(void)
{
}

#endif

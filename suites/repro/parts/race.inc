/* Holding one side of a race before each of its instructions in turn. It needs x86-64. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

#define HOLD_MS 20

static _Atomic long steps_left;

static volatile bool *was_held;

static sem_t second_side;

static _Thread_local int stepped_process;

static bool is_in_libc(greg_t address)
{
    Dl_info object;
    return dladdr((void *)address, &object) == 0 || strstr(object.dli_fname, "/libc.so") ||
           strstr(object.dli_fname, "ld-linux") || strstr(object.dli_fname, "vdso");
}

static void on_step(int number, siginfo_t *info, void *context)
{
    static _Thread_local unsigned long mask;
    static _Thread_local greg_t last_page, is_counted;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (stepped_process != getpid() || steps_left <= 0) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        return;
    }
    // A thread that blocked SIGTRAP would die of its next step.
    if (memcmp((void *)registers[REG_RIP], "\x0F\x05", 2) == 0 &&
        registers[REG_RAX] == SYS_rt_sigprocmask && registers[REG_RSI] != 0) {
        mask = *(unsigned long *)registers[REG_RSI] & ~(1UL << (SIGTRAP - 1));
        registers[REG_RSI] = (greg_t)&mask;
    }
    if (registers[REG_RIP] / 4096 != last_page)
        is_counted = !is_in_libc(registers[REG_RIP]);
    last_page = registers[REG_RIP] / 4096;
    if (!is_counted || --steps_left > 0)
        return;
    const int error = errno;
    *was_held = true;
    sem_post(&second_side);
    usleep(HOLD_MS * 1000);
    errno = error;
}

static void start_stepping(void)
{
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_UNBLOCK, &trap, NULL);
    stepped_process = getpid();
    __asm__ volatile("sub $128, %rsp; pushfq; orq $0x100, (%rsp); popfq; add $128, %rsp");
}

// One side is stepped, and the other waits until that is held, or has surely come to rest.
static void take_side(bool is_loop)
{
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec++;
    if (is_loop == HOLDS_THE_LOOP)
        return start_stepping();
    while (sem_timedwait(&second_side, &soon) != 0 && errno == EINTR)
        continue;
    steps_left = 0;
}

static void *racing_function;

static void *run_race(void *unused)
{
    take_side(false);
    return ((void *(*)(void *))racing_function)(NULL);
}

static void start_race(void *(*body)(void *))
{
    usleep(HOLD_MS * 1000); // The library's threads come to rest.
    racing_function = body;
    start_thread(run_race);
    take_side(true);
}

static void after_work(void)
{
    if (!HOLDS_THE_LOOP && racing_function != NULL)
        start_stepping();
}

// It returns in a new process for each instruction.
static void try_each_instruction(void)
{
    was_held = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(SIGTRAP, &action, NULL);
    sem_init(&second_side, 0, 0);
    do {
        int status;
        *was_held = false;
        steps_left++;
        if (fork() == 0)
            return (void)freopen("/dev/null", "w", stdout);
        if (waitpid(-1, &status, 0) > 0 && status != 0) {
            printf("It crashes, hangs or writes to freed memory when %s is held before instruction "
                   "%ld.\n",
                   HOLDS_THE_LOOP ? "the loop's thread" : "the other thread", steps_left);
            conclude(true);
        }
    } while (*was_held);
    conclude(false);
}

static const unsigned char *freed;

static const unsigned char *freed_end;

static void note_freed(const void *start, size_t count)
{
    freed = start;
    freed_end = freed + count;
}

static void check_end(void)
{
    join_threads();
    for (; freed < freed_end; freed++)
        if (*freed != 0xAB)
            conclude(true);
}

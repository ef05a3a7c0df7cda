#include "adapters/harness/child/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* ---- The machine's. The child is about to end, so nothing that is taken is given back. ---- */

enum {
    DESCRIPTORS_TRIED = 16,
    BYTES_TRIED = 64 << 20,
};

static bool can_watch_descriptors(void)
{
    const int epoll = epoll_create1(0);
    for (int i = 0; i < DESCRIPTORS_TRIED; i++)
        if (epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(0, 0), &(struct epoll_event){0}) != 0)
            return false;
    return true;
}

static bool can_allocate(void)
{
    return mmap(NULL, BYTES_TRIED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static bool can_start_a_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) == 0;
}

bool shortage_explains(int error)
{
    switch (-error) {
    case ENOSYS:
        return true;
    case EMFILE:
    case ENFILE:
    case ENOSPC:
    case ENOMEM:
    case EAGAIN:
        return !can_watch_descriptors() || !can_allocate() || !can_start_a_thread();
    default:
        return false;
    }
}

/* ---- One that a case asks for ---- */

static struct rlimit usual_limit, lowered_limit;
static bool is_limited;
/* It spins, as to the simulated clock a thread that blocked would seem to have nothing to do. */
static atomic_flag is_lifted = ATOMIC_FLAG_INIT;

void shortage_limit_descriptors(unsigned free_count)
{
    int limit = 0;
    for (unsigned passed = 0; fcntl(limit, F_GETFD) >= 0 || passed++ < free_count;)
        limit++;
    getrlimit(RLIMIT_NOFILE, &usual_limit);
    lowered_limit = (struct rlimit){(rlim_t)limit, usual_limit.rlim_max};
    is_limited = setrlimit(RLIMIT_NOFILE, &lowered_limit) == 0;
}

void shortage_lift(void)
{
    if (!is_limited)
        return;
    while (atomic_flag_test_and_set(&is_lifted))
        sched_yield();
    setrlimit(RLIMIT_NOFILE, &usual_limit);
}

/* The limit moves past what was opened meanwhile, which frees no number. poll would refuse to watch
 * more descriptors than the limit, and no process at a real limit has that many. */
void shortage_restore(void)
{
    if (!is_limited)
        return;
    while (lowered_limit.rlim_cur < usual_limit.rlim_cur &&
           fcntl((int)lowered_limit.rlim_cur, F_GETFD) >= 0)
        lowered_limit.rlim_cur++;
    setrlimit(RLIMIT_NOFILE, &lowered_limit);
    atomic_flag_clear(&is_lifted);
}

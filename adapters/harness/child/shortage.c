#include "adapters/harness/child/shortage.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

/* The caller is about to end the child, so none of these gives back what it takes. */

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

#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

#include <pthread.h>
#include <signal.h>

/* The thread has signals blocked, and so takes none that a library waits for with signalfd. Gives 0
 * or a negative errno. */
static inline int thread_start_without_signals(pthread_t *thread, void *(*body)(void *),
                                               void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* whose handler tells a use of freed memory from another crash */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}

#endif

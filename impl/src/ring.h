/*
 * An io_uring that polls an epoll set, so that a loop can see in shared memory that nothing is
 * ready. It only skips empty calls of epoll_wait, and does no I/O. If it fails, epoll is asked.
 *
 * The descriptors themselves stay with epoll. A poll of the ring's would hold its file open, so a
 * socket would outlive its close, and a refusal would come only after the start had returned.
 *
 * A ring belongs to a thread and lasts as long as that thread, because the kernel interrupts a
 * thread, with EINTR, when a ring that it has used is destroyed. It watches one set at a time.
 * `set` is a number other than 0 that no other epoll set of the process has ever had.
 */
#ifndef PL_RING_H
#define PL_RING_H

#include <stdbool.h>
#include <stdint.h>

/* Opens the calling thread's ring, unless it is open. Returns 0 or a negative errno. */
int pl_ring_open(void);

/* Starts to watch a set, until something in it is next ready. It takes up to two system calls. */
void pl_ring_arm(uint64_t set, int epoll_fd);

/* True only if the ring watches the set and nothing in it is ready. It makes no system call. */
bool pl_ring_is_quiet(uint64_t set);

/* Makes the ring drop its reference to a set that is about to be closed. */
void pl_ring_forget(uint64_t set);

#endif

#ifndef LIBC_TRANSFERS_H
#define LIBC_TRANSFERS_H

/* epoll(7) lets the user of such a descriptor take a short read or write to mean that no more is
 * possible, so none of its calls is cut short. */
void transfers_note_edge_triggered(int fd);

#endif

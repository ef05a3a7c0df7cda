/*
 * The far ends of streams and watchers. The parent runs them for a driver, so no call here ends the
 * process: each gives a negative errno. Any thread may call these.
 *
 * Byte N of each direction is N % PATTERN_PERIOD, so a byte that is lost, doubled or moved shows at
 * once. A peer never waits: what does not fit yet is queued, and a pump sends it later.
 */
#ifndef CHILD_PEER_H
#define CHILD_PEER_H

#include <pthread.h>

#include "spec/lang/statement.h"

enum {
    PATTERN_PERIOD = 251
};

struct peer {
    struct peer *older_busy;
    int fd; /* -1 once it has been closed or given away */
    bool is_busy, is_tcp, is_reading, is_shut_down;
    /* In a send. The kernel reports a reset only once, and a read then gives 0 as at an end. */
    bool has_met_reset;
    enum {
        THEN_NOTHING,
        THEN_SHUT_DOWN,
        THEN_CLOSE,
    } then; /* when the queue is empty */
    uint64_t queued, sent, received;
    uint64_t descriptor_at; /* one more than the offset of the byte that takes some along, or 0 */
    unsigned descriptors_to_send;
    unsigned got;         /* bits of enum outcome_bit */
    unsigned descriptors; /* that it has received */
};

/* The peers of one run. It starts as PEERS_INIT. */
struct peers {
    pthread_mutex_t lock;
    struct peer *newest_busy; /* those that have been left with something to do */
    bool pumps_by_hand;       /* peers_pump is called before each wait, so it needs no thread */
    bool has_thread;
    pthread_t thread;
    int epoll, stop;
};

#define PEERS_INIT                                                                                 \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

void pattern_fill(unsigned char *bytes, size_t from, size_t to);
bool pattern_matches(uint64_t offset, const void *bytes, size_t count);

/* Makes a connection with small buffers, and gives its near end. For a pipe, that is written to. */
int peer_open(struct peer *peer, enum channel channel);

/* Keeps the kernel from taking much of what is written to the socket. */
void shrink_send_buffer(int fd);

/* A new socket that is fit to be passed. */
int descriptor_to_pass(void);

/* Whether the peer can still be made to send. */
bool peer_can_send(const struct peer *peer);

/* The second sends one byte with descriptors. Only one such byte can be queued. */
int peer_write(struct peers *peers, struct peer *peer, uint64_t count);
int peer_pass(struct peers *peers, struct peer *peer, unsigned descriptors);
bool peer_has_descriptor_queued(struct peers *peers, const struct peer *peer);

int peer_read(struct peers *peers, struct peer *peer);

/* What a `hang-up`, a `peer-shutdown` or a `peer-reset` means for it. Only TCP can be reset. */
enum hang_up hang_up_of(enum op op, const struct peer *peer);

/* A reset drops what is queued. The other two come after that. */
int peer_hang_up(struct peers *peers, struct peer *peer, enum hang_up how);

/* Gives its descriptor, and ends the peer. */
int peer_give_away(struct peers *peers, struct peer *peer);

/* How much of what the peer has sent has been read from `near`, a Unix socket. */
uint64_t peer_count_taken(struct peers *peers, const struct peer *peer, int near);

void peers_pump(struct peers *peers);

/* Ends the thread. The rest is for afterwards. */
void peers_stop(struct peers *peers);

/* Reads what has come. If the end is due, it gives TCP time to bring that. The result is the
 * `argument` of an EVENT_PEER_GOT. */
uint64_t peer_finish_reading(struct peer *peer, bool is_end_due);

void peer_close(struct peer *peer);

#endif

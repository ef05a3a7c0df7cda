/* SPDX-License-Identifier: MIT */
/*
 * The contract between loopcheck and an event loop.
 *
 * An adapter is a shared object that defines loopcheck_adapter(). It translates, and never repairs
 * its library: it does not sort timers, pad delays or refresh a stale clock unasked. Leave out what
 * the library lacks. The host then layers it on the rest, or reports its cases as unsupported.
 *
 * Handles. For each timer, watcher or task the host allocates as many zeroed bytes as the table
 * asks for, aligned for any type, and passes them as `handle`. They stay in place until `destroy`
 * has returned, or until `release` lets them go. When the library calls back, pass the same pointer
 * to lc_notify.
 *
 * Times are in nanoseconds. A function that returns int gives 0 or a negative errno, unless it says
 * otherwise. Any start may fail; -ENOTSUP says that the library has no way to express the request.
 * The host calls everything on the loop's thread, except `wake_send`.
 */
#ifndef LOOPCHECK_ADAPTER_H
#define LOOPCHECK_ADAPTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised only by a change of meaning. New members go at the end of the table, and may be zero. */
#define LC_CONTRACT 1

#define LC_US UINT64_C(1000)
#define LC_MS UINT64_C(1000000)
#define LC_SECOND UINT64_C(1000000000)

typedef enum lc_profile {
    LC_PROFILE_CORE, /* what every event loop is held to */
    LC_PROFILE_NODE, /* that, and the phased order of Node 24 */
} lc_profile;

enum lc_trait {
    /* `run` returns, and `turn` gives 0, once nothing is left. Otherwise the host counts. */
    LC_EXITS_WHEN_IDLE = 1,
    /* A process may have several loops at once. */
    LC_MANY_LOOPS = 2,
    /* A watcher stops by itself when it calls back, and the host starts it again only after that
     * callback has returned. Otherwise it is level-triggered. */
    LC_ONE_SHOT_IO = 4,
    /* `timer_restart` may be given a timer that has been cancelled, and the library then does
     * nothing, as Node's refresh does. `timer_cancel` may then also be given a timer that has
     * fired. Otherwise the host keeps such calls to itself. */
    LC_RESTART_IGNORES_CANCELLED = 8,
    /* Any number of a process's loops may have children. Otherwise one at most does. */
    LC_CHILDREN_ON_MANY_LOOPS = 16,
};

/* What the host is about to do with a new loop. Ignore those that cost the library nothing. */
enum lc_create_flag {
    LC_NEEDS_THREADS = 1,      /* use a wake-up or the pool */
    LC_NEEDS_PRECISION = 2,    /* judge when timers fire: use the library's finest clock */
    LC_ALLOWS_CACHED_TIME = 4, /* where the library has a choice, count delays from `now` */
    LC_FEW_DELAYS = 8,         /* start many timers that share a few delays */
    LC_NEEDS_CHILDREN = 16,    /* start or watch child processes */
};

enum lc_event {
    LC_READABLE = 1,
    LC_WRITABLE = 2,
    LC_HANGUP = 4,
    LC_ERROR = 8,
    LC_WORK = 16,      /* on a pool thread: do the job now */
    LC_CANCELLED = 32, /* a cancel that answered LC_LATER has succeeded */
    LC_RELEASED = 64,  /* a release that answered LC_LATER has finished */
};

/* What a stop or a cancel of any kind of handle may answer, besides a negative errno. After the
 * last two, the host does not start that handle again until the notice has come. */
enum lc_answer {
    LC_STOPPED = 0,  /* no callback will come */
    LC_TOO_LATE = 1, /* the callback was already on its way, and will come */
    LC_LATER = 2,    /* one more notice will come: LC_CANCELLED, or the callback if too late */
};

/* The host keeps this just ahead of each handle. Use the two functions below. */
typedef struct lc_header {
    void (*notify)(void *handle, unsigned events);
    uint64_t scratch;
} lc_header;

/* `events` is 0, except for a watcher, a job's work, a cancellation and a release. */
static inline void lc_notify(void *handle, unsigned events)
{
    ((lc_header *)handle - 1)->notify(handle, events);
}

/* A word of the adapter's own, at first 0, that does not add to the handle's size. */
static inline uint64_t *lc_scratch(void *handle)
{
    return &((lc_header *)handle - 1)->scratch;
}

/* For a library whose only slow jobs are lookups of host names. When it passes this name to
 * getaddrinfo, the host notifies LC_WORK to the job in its place, and the lookup fails. */
#define LC_JOB_HOST_NAME "loopcheck-job-%p"

/* A source of callbacks that takes no argument. Each handle is stopped only while it is
 * active, and started once at most; but that of a tick, a microtask or an immediate may be started
 * again once its callback has returned. */
typedef struct lc_source {
    size_t size;
    int (*start)(void *loop, void *handle);
    int (*stop)(void *loop, void *handle);
} lc_source;

/* How the adapter uses its library, in a few words for the report. The topics are "options",
 * "backend", "timer", "restart", "few-delays", "turn", "idle", "io", "wake", "pool", "tick",
 * "immediate" and "stream". The text of "unmapped" lists the capabilities that the library has and
 * the adapter does not supply, by the names of `loopcheck list loops` with spaces between, or is
 * "none". A report can then tell the rest as lacking in the library itself. */
typedef struct lc_note {
    const char *topic;
    const char *text;
} lc_note;

typedef enum lc_ref_kind {
    LC_REF_TIMER,
    LC_REF_IO,
    LC_REF_IMMEDIATE,
    LC_REF_WAKE,
} lc_ref_kind;

typedef enum lc_handle_kind {
    LC_HANDLE_TIMER,
    LC_HANDLE_IO,
    LC_HANDLE_IMMEDIATE,
    LC_HANDLE_WAKE,
    LC_HANDLE_JOB,
    LC_HANDLE_IDLE,
} lc_handle_kind;

/* ---- Streams, signals and child processes ---- */

/* These handles are told results, so they call lc_report or lc_report_bytes and not lc_notify. In
 * each notice, a negative result is an errno. */
typedef enum lc_notice {
    LC_CONNECTION, /* to a listener: a token for `accept`, or an error that it carries on after */
    LC_ACCEPT_STOPPED, /* to a listener: an error, after which it waits for `accept_resume` */
    LC_CONNECTED,      /* to a stream: 0 */
    LC_READ,       /* to a stream: a count, or 0 at the end; the end or an error stops reading */
    LC_WRITTEN,    /* to a write request: 0, once the kernel has all of its bytes */
    LC_SHUT_DOWN,  /* to a stream: 0 */
    LC_CLOSED,     /* to a stream or a listener: 0 */
    LC_SIGNALLED,  /* to a signal watcher: the signal's number */
    LC_EXITED,     /* to a child: its exit status, or why it could not be started */
    LC_KILLED,     /* to a child: the number of the signal that ended it */
    LC_DESCRIPTOR, /* to a stream: a descriptor that has come, which is now the host's */
} lc_notice;

typedef void lc_report_fn(void *handle, lc_notice notice, int64_t result, const void *bytes);

/* The host keeps this ahead of such a handle, in place of lc_header. lc_scratch works on both. */
typedef struct lc_report_header {
    lc_report_fn *report;
    uint64_t scratch;
} lc_report_header;

static inline void lc_report(void *handle, lc_notice notice, int64_t result)
{
    ((lc_report_header *)handle - 1)->report(handle, notice, result, NULL);
}

/* LC_READ with data. The buffer is the adapter's, and need only last until this returns. */
static inline void lc_report_bytes(void *stream, const void *bytes, size_t count)
{
    ((lc_report_header *)stream - 1)->report(stream, LC_READ, (int64_t)count, bytes);
}

struct iovec;
struct sockaddr;

/*
 * TCP and Unix stream sockets, and pipes, through the library's own stream API. Leave this out if
 * the library has only watchers: the host never layers streams.
 *
 * A call that gives an error sends no notice. The host may make any call from within a notice, and
 * ignores SIGPIPE. A listener, a stream that reads and an outstanding operation each keep the loop
 * alive. Set TCP_NODELAY and its kin only if the library does so by itself.
 */
typedef struct lc_streams {
    size_t stream_size; /* of a listener too */
    size_t write_size;

    /* Whether a write, or the shutdown, may start while earlier writes are outstanding. If the
     * library leaves that queue to its users, say false and keep none. */
    bool queues_writes;

    /* Each of these four begins a handle, which the host ends with `close` even if the call failed.
     * A descriptor is non-blocking, and belongs to the handle once the call has succeeded.
     * `open` takes a connected socket or one end of a pipe, and `listen` a socket that already
     * listens with this backlog. The address of `connect` lasts only for the call. `accept` is
     * called once within each LC_CONNECTION that has a token, which may be any number from 0 up. */
    int (*open)(void *loop, void *stream, int fd);
    int (*listen)(void *loop, void *listener, int fd, int backlog);
    int (*connect)(void *loop, void *stream, const struct sockaddr *address, size_t length);
    int (*accept)(void *loop, void *listener, void *stream, int64_t token);

    /* Needed only by an adapter that reports LC_ACCEPT_STOPPED. */
    int (*accept_resume)(void *loop, void *listener);

    /* The socket of a stream that is connected, or of a listener from `stream_bind`. */
    int (*descriptor)(void *loop, void *stream);

    /* `read_stop` answers LC_STOPPED, or LC_TOO_LATE if a read that was under way may still report.
     * After either answer, `read_start` may be called again at once. After the end or an error
     * it may be called too, and may then fail. */
    int (*read_start)(void *loop, void *stream);
    int (*read_stop)(void *loop, void *stream);

    /* Writes 1 to LC_MAX_PARTS parts, none of them empty. The array and its bytes last until the
     * request's LC_WRITTEN. From within that notice on, the request may be used again as it is. */
    int (*write)(void *loop, void *stream, void *request, const struct iovec *parts, size_t count);

    /* Optional. Takes bytes with no request and no notice, by sending or by copying them, in order
     * with the writes. Gives how many it took, or -EAGAIN for none. */
    int64_t (*try_write)(void *loop, void *stream, const void *bytes, size_t count);

    /* Optional. Ends the sending side. Answers LC_STOPPED if that is done, or else LC_LATER, and
     * then reports LC_SHUT_DOWN. */
    int (*shutdown)(void *loop, void *stream);

    /* Ends reading and accepting at once. Answers LC_LATER if each outstanding connect, write and
     * shutdown will still get its notice, followed by LC_CLOSED. Answers LC_STOPPED if no notice
     * will come at all. After that answer, or from within LC_CLOSED on, the host may zero the
     * handle and use it again. */
    int (*close)(void *loop, void *stream);
} lc_streams;

#define LC_MAX_PARTS 16

/* As the `listen` of lc_streams, but the library makes the socket and binds it. The address may be
 * abstract or have the port 0, and lasts only for the call. */
typedef int lc_bind_fn(void *loop, void *listener, const struct sockaddr *address, size_t length,
                       int backlog);

enum {
    LC_MAX_DESCRIPTORS = 12
};

/* Passing descriptors over a Unix socket. Each that is passed is itself a Unix stream socket. */
typedef struct lc_passing {
    size_t write_size;
    /* As the `open` of lc_streams. While the stream reads, it reports LC_DESCRIPTOR for each
     * descriptor, no later than just after the bytes that it came with. A `read_stop` between the
     * two answers LC_TOO_LATE. */
    int (*open)(void *loop, void *stream, int fd);
    /* As `write`, with one part, and with the descriptor, which stays the host's. */
    int (*write)(void *loop, void *stream, void *request, const struct iovec *part, int fd);
    /* Whether it takes up to LC_MAX_DESCRIPTORS that come with one byte, and not only the first. */
    bool takes_many;
} lc_passing;

typedef enum lc_input_kind {
    LC_INPUT_STREAM, /* or a listener */
    LC_INPUT_SIGNAL,
    LC_INPUT_CHILD,
} lc_input_kind;

/* Signal watchers. One reports LC_SIGNALLED, and keeps the loop alive, until it is stopped. */
typedef struct lc_signals {
    size_t size;
    /* Whether the library needs a watched signal to be blocked in every thread, as signalfd(2)
     * does. `start` then blocks it in its own thread, and the host in all others. The `stop` of its
     * last watcher unblocks it again, and the host first takes any that is still pending. */
    bool needs_blocking;
    /* Each handle is started once. -EBUSY refuses a second watcher for one signal. */
    int (*start)(void *loop, void *watcher, int number);
    int (*stop)(void *loop, void *watcher); /* gives an lc_answer; LC_LATER ends with LC_CLOSED */
} lc_signals;

typedef struct lc_command {
    const char *const *arguments; /* the program's path, then its arguments, then NULL */
    int input, output; /* the child's descriptors 0 and 1, or -1 to inherit; they stay the host's */
} lc_command;

/* Child processes. A child keeps the loop alive until its one notice, LC_EXITED or LC_KILLED, and
 * the library reaps it. Supply `spawn` if the library starts programs, and otherwise `watch`. */
typedef struct lc_children {
    size_t size;
    /* Gives the child's process ID. If only a notice will tell that the start failed, it may give
     * 0. The command lasts only for the call. */
    int (*spawn)(void *loop, void *child, const lc_command *command);
    /* For a child that the host has started since the loop last polled. It may have ended. */
    int (*watch)(void *loop, void *child, int pid);
} lc_children;

typedef enum lc_fork_stage {
    LC_BEFORE_FORK,
    LC_IN_PARENT,
    LC_IN_CHILD,
} lc_fork_stage;

/* ---- The table ---- */

typedef struct lc_adapter {
    /* ---- Required ---- */

    uint32_t contract; /* LC_CONTRACT */
    uint32_t size;     /* sizeof(lc_adapter) */
    const char *name;
    const char *(*version)(void); /* of the library that is loaded, such as "1.44.2" */

    int (*create)(void **loop, unsigned flags);
    /* The host has stopped every handle that can be stopped. Do not call back. */
    void (*destroy)(void *loop);

    /* Starts a one-shot timer that is not active; it may have been used before. The delay is as the
     * scenario gives it, 0 too. Cut off what is finer than the library's unit. */
    size_t timer_size;
    int (*timer_start)(void *loop, void *timer, uint64_t delay);
    int (*timer_cancel)(void *loop, void *timer); /* of an active timer; gives an lc_answer */

    /* Either `turn`, or `run` with `stop`. Supply all three if the library has them.
     * `turn` makes one turn, which may sleep if `block`, and gives 1. It gives 0 instead when
     * nothing is left, and -ENOTSUP if it must not sleep and the library cannot promise that.
     * `stop` is called from a callback, and makes `run` return soon. One case also calls it before
     * `run`, to see what the library makes of that. */
    int (*turn)(void *loop, bool block);
    int (*run)(void *loop);
    void (*stop)(void *loop);

    /* ---- Optional: facts ---- */

    lc_profile profile;
    unsigned traits;
    const lc_note *notes;         /* ends with a null topic */
    void (*library_symbol)(void); /* any function of the library, to find which file was loaded */
    uint64_t timer_resolution;    /* a timer may be early by less than this */
    uint64_t min_delay;           /* cases with a shorter delay are unsupported */
    size_t max_timers;            /* and so are those with more at once; 0 is no limit */

    /* ---- Optional: time ---- */

    /* The clock that delays count from, with any epoch. Without it they count from the call. */
    uint64_t (*now)(void *loop);
    void (*update_time)(void *loop);
    int (*interval_start)(void *loop, void *timer, uint64_t period);
    /* Restarts a timer that is active or has fired. An interval is given its own period. */
    int (*timer_restart)(void *loop, void *timer, uint64_t delay);

    /* ---- Optional: descriptors ---- */

    /* `events` is LC_READABLE, LC_WRITABLE or both. A stopped watcher may be started again, but
     * only on the same descriptor. A watcher may now and then call back though nothing is ready. */
    size_t io_size;
    int (*io_start)(void *loop, void *io, int fd, unsigned events);
    int (*io_stop)(void *loop, void *io); /* gives an lc_answer */

    /* ---- Optional: liveness ---- */

    /* Says whether a handle that has been started keeps the loop alive. The setting lasts, also
     * when the handle is started again. It is not called to repeat the current setting. */
    void (*set_ref)(void *loop, void *handle, lc_ref_kind kind, bool referenced);

    /* ---- Optional: other threads ---- */

    /* Calls back after each `wake_send`, from any thread, until it is stopped. Sends may merge.
     * The host stops it while a send has not returned only from the callback for that send. */
    lc_source wake;
    void (*wake_send)(void *loop, void *wake);

    /* A job notifies LC_WORK on a pool thread, and then 0 on the loop's. The handle may be queued
     * again from then on. `job_cancel` answers LC_LATER or LC_TOO_LATE. */
    size_t job_size;
    int (*job_queue)(void *loop, void *job);
    int (*slow_job_queue)(void *loop, void *job); /* one that may block for long */
    int (*job_cancel)(void *loop, void *job);
    /* The host sizes the pool through UV_THREADPOOL_SIZE. A library that is told in another way is
     * told here, before `create`. 0 asks for its default. */
    void (*pool_configure)(unsigned threads);

    /* ---- Optional: queues, which call back once ---- */

    lc_source tick, microtask;      /* both or neither; no `stop` */
    void (*checkpoint)(void *loop); /* runs those two now; called after each layered callback */
    lc_source pending;              /* no `stop` */
    lc_source immediate; /* without `stop`, the host drops the callback of one that is cleared */
    lc_source close;     /* opens a handle and closes it; no `stop` */

    /* ---- Optional: hooks, which call back each time until they are stopped ---- */

    lc_source idle;        /* keeps the loop alive, and poll from sleeping */
    lc_source prepare;     /* before poll; this and the next two never keep the loop alive */
    lc_source check;       /* after poll's callbacks */
    lc_source before_exit; /* when `run` has nothing left */

    /* ---- Optional: more facts ---- */

    /* The mechanism that a new loop waits in, such as "epoll". It is called in a process of its
     * own, so it may create a loop to find out. It takes the place of the note on "backend". */
    const char *(*backend)(void);
    /* Descriptors from this number on cannot be watched, and cases that need one are unsupported.
     * 0 is no limit. */
    uint64_t descriptor_limit;

    /* ---- Optional: streams and processes ---- */

    const lc_streams *streams;
    const lc_signals *signals;
    const lc_children *children;

    /* Supply this if a loop can carry on in both processes after fork(2), with its timers and its
     * watchers of descriptors and signals. The host calls it just before the fork and just after it
     * on each side, between runs or within a callback. Most libraries need only LC_IN_CHILD. */
    int (*on_fork)(void *loop, lc_fork_stage stage);

    /* ---- Optional: the end of a handle ---- */

    /* The host has finished with a handle that was started and is no longer active, and would free
     * it as a user of the library would. It may call this from any callback, the handle's own too.
     * Answer LC_STOPPED if the memory may go now, or -ENOTSUP to keep it until `destroy`. Answer
     * LC_LATER if LC_RELEASED will say when; the loop stays alive until then. Any later access to
     * the handle or its header faults, so do not touch one after lc_notify has returned. */
    int (*release)(void *loop, void *handle, lc_handle_kind kind);

    /* ---- Optional: the largest delay ---- */

    /* As `timer_start`, with the largest delay that the library's own call can be given, which
     * nanoseconds in 64 bits may not reach. Leave it out if the library's manual lets a timer
     * with that delay run within 24 days. */
    int (*timer_start_largest)(void *loop, void *timer);

    /* ---- Optional: more of streams, processes and the pool ---- */

    lc_bind_fn *stream_bind;
    const lc_passing *passing;

    /* As `set_ref`, for a handle that has not been closed, stopped or reported as ended. It may
     * answer -ENOTSUP for a kind. The connect, writes, shutdown and close of a stream keep the loop
     * alive in any case. */
    int (*set_input_ref)(void *loop, void *handle, lc_input_kind kind, bool referenced);

    size_t slow_job_size; /* if it is not `job_size` */
} lc_adapter;

/* The one symbol that an adapter exports. The host copies the table. */
__attribute__((visibility("default"))) const lc_adapter *loopcheck_adapter(void);

#ifdef __cplusplus
}
#endif

#endif

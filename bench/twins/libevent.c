#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/listener.h>

typedef struct event direct_timer, direct_watcher;
#define HAS_STREAMS

#include "bench/twins/twin.h"

static struct event_base *base;

static inline void direct_open(void)
{
    base = event_base_new();
    lb_require(bench, base != NULL ? 0 : -ENOMEM, "create a loop");
}

static inline void direct_run(void)
{
    event_base_dispatch(base);
}

static inline void direct_stop(void)
{
    event_base_loopbreak(base);
}

static inline void direct_turn(void)
{
    event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static inline void direct_start_idle(void)
{
    (void)handle_turn;
    bench->unsupported("libevent has no idle hook");
}

static inline void direct_start_chain(void)
{
    bench->unsupported("libevent has no hook after poll");
}

static void on_timer(evutil_socket_t fd, short what, void *timer)
{
    handle_timer(timer);
}

static inline void direct_start_timer(direct_timer *timer, uint64_t ms)
{
    event_assign(timer, base, -1, 0, on_timer, timer);
    direct_restart_timer(timer, ms);
}

static inline void direct_restart_timer(direct_timer *timer, uint64_t ms)
{
    event_add(timer, &(struct timeval){(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)});
}

static void on_readable(evutil_socket_t fd, short what, void *watcher)
{
    handle_readable(watcher);
}

static inline void direct_watch(direct_watcher *watcher, int fd)
{
    event_assign(watcher, base, fd, EV_READ | EV_PERSIST, on_readable, watcher);
    lb_require(bench, event_add(watcher, NULL) == 0 ? 0 : -EIO, "watch a descriptor");
}

static void on_read(struct bufferevent *stream, void *unused)
{
    bufferevent_write_buffer(stream, bufferevent_get_input(stream));
}

static void on_end(struct bufferevent *stream, short what, void *unused)
{
    bufferevent_free(stream);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *peer, int length, void *unused)
{
    struct bufferevent *stream = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    lb_require(bench, stream != NULL ? 0 : -ENOMEM, "open a stream");
    bufferevent_setcb(stream, on_read, NULL, on_end, NULL);
    bufferevent_enable(stream, EV_READ);
}

static inline void direct_serve(int listener)
{
    lb_require(bench,
               evconnlistener_new(base, on_connection, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, listener) !=
                       NULL
                   ? 0
                   : -ENOMEM,
               "listen");
}

/* The statements on libevent's API. */
#include <event2/buffer.h>      //@ evbuffer_drain evbuffer_get_length
#include <event2/bufferevent.h> //@ bufferevent
#include <event2/event.h>
#include <event2/listener.h> //@ evconnlistener
#include <event2/thread.h>   //@ evthread_use_pthreads
#include <limits.h>          //@ LONG_MAX

union native {
    struct event *event;             //@
    struct bufferevent *buffered;    //@
    struct evconnlistener *acceptor; //@
};

static struct event_base *loop;

static void open_loop(void)
{
    evthread_use_pthreads(); //@ start_wake
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER); //@ NEEDS_PRECISION
    loop = event_base_new_with_config(config);
    require(loop != NULL ? 0 : -1);
}

static void run_loop(void)
{
    require(event_base_dispatch(loop));
}

static void turn_loop(bool may_block)
{
    require(event_base_loop(loop, EVLOOP_ONCE | (may_block ? 0 : EVLOOP_NONBLOCK)));
}

static void stop_loop(void)
{
    event_base_loopbreak(loop);
}

static void after_fork(void)
{
    require(event_reinit(loop));
}

static double loop_ms(void)
{
    struct timeval time;
    event_base_gettimeofday_cached(loop, &time);
    return time.tv_sec * 1e3 + time.tv_usec / 1e3;
}

static void update_time(void)
{
    event_base_update_cache_time(loop);
}

static void add_event(struct handle *h, int fd, short what, event_callback_fn callback,
                      const struct timeval *delay)
{
    activate(h);
    h->native.event = event_new(loop, fd, what, callback, h);
    is_refused(h, event_add(h->native.event, delay));
}

static void delete_event(struct handle *h)
{
    event_del(h->native.event);
    h->state = ENDED;
}

static void on_timer(evutil_socket_t fd, short what, void *data)
{
    const struct handle *h = data;
    call_back(data, "called", h->period > 0);
}

static void start_timer(struct handle *h)
{
    const long long us = h->delay * 1e3 + 0.5;
    add_event(h, -1, h->period > 0 ? EV_PERSIST : 0, on_timer,
              &(struct timeval){us / 1000000, us % 1000000});
}

static void start_longest_timer(struct handle *h)
{
    add_event(h, -1, 0, on_timer, &(struct timeval){LONG_MAX, 0});
}

#define clear_timer delete_event

static void start_pending(struct handle *h)
{
    activate(h);
    event_active(event_new(loop, -1, 0, on_timer, h), EV_TIMEOUT, 0);
}

static void on_io(evutil_socket_t fd, short what, void *h)
{
    on_ready(h, what >> 1);
}

static void start_watcher(struct handle *h)
{
    add_event(h, h->fd, (h->events ?: 1) << 1 | EV_PERSIST, on_io, NULL);
}

static void pause_watcher(struct handle *h)
{
    if (h->state == ACTIVE) {
        event_del(h->native.event);
        h->state = IDLE;
    }
}

static void on_activated(evutil_socket_t fd, short what, void *h)
{
    on_sent(h);
}

// Without a descriptor EV_READ never comes, but it makes the event count as added.
static void start_wake(struct handle *h)
{
    add_event(h, -1, EV_READ | EV_PERSIST, on_activated, NULL);
}

static void send_wake(struct handle *h)
{
    if (h->state == ACTIVE) {
        h->sent++;
        event_active(h->native.event, EV_READ, 0);
    }
}

#define clear_wake delete_event

static void start_signal(struct handle *h)
{
    add_event(h, h->number, EV_SIGNAL | EV_PERSIST, on_activated, NULL);
}

#define clear_signal delete_event

/* ---- Streams ---- */

static void on_read(struct bufferevent *buffered, void *h)
{
    const size_t count = evbuffer_get_length(bufferevent_get_input(buffered));
    evbuffer_drain(bufferevent_get_input(buffered), count);
    on_bytes(h, count);
}

// A bufferevent queues bytes and not requests. A write's `delay` is where its bytes end.
static void complete_writes(struct handle *h, bool has_failed)
{
    for (struct handle *request; h->state != ENDED && (request = h->next_task) != NULL;) {
        const size_t left = evbuffer_get_length(bufferevent_get_output(h->native.buffered));
        const bool is_sent = request->delay <= h->delay - left;
        if (!is_sent && !has_failed)
            return;
        h->next_task = request->next_task;
        on_result(request, is_sent ? 0 : -1);
    }
}

static void on_written(struct bufferevent *buffered, void *h)
{
    complete_writes(h, false); //@ write_stream
}

static void on_event(struct bufferevent *buffered, short what, void *data)
{
    struct handle *h = data;
    const int result = what & BEV_EVENT_ERROR ? -1 : 0;
    if (h->number != 0) // It was connecting.
        h->number = 0, on_result(h, result);
    else if (what & BEV_EVENT_WRITING) //@ write_stream
        complete_writes(h, true);      //@ write_stream
    else
        on_bytes(h, result);
}

static struct handle *open_stream(struct handle *h)
{
    h->native.buffered = bufferevent_socket_new(loop, h->fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(h->native.buffered, on_read, on_written, on_event, h);
    bufferevent_setwatermark(h->native.buffered, EV_WRITE, EV_SIZE_MAX, 0); //@ write_stream
    return h;
}

static void clear_stream(struct handle *h)
{
    if (h->state != ENDED && h->events != 0)                       //@ adopt_listener
        evconnlistener_free(h->native.acceptor), h->state = ENDED; //@ adopt_listener
    if (h->state != ENDED)
        bufferevent_free(h->native.buffered);
    h->state = ENDED;
}

static void accept_stream(struct handle *h, struct handle *listener)
{
    open_stream(with_descriptor(h, listener->number));
    listener->number = 0;
}

static void on_connection(struct evconnlistener *acceptor, evutil_socket_t fd,
                          struct sockaddr *from, int length, void *data)
{
    struct handle *h = data;
    h->number = fd; // until it is accepted
    h->count++;
    call_back(h, "success", true);
    if (h->number != 0)
        close(fd);
}

static void adopt_listener(struct handle *h, struct evconnlistener *acceptor)
{
    require(acceptor != NULL ? 0 : -1);
    h->native.acceptor = acceptor;
    h->events = 1;
    activate(h);
}

static void listen_stream(struct handle *h)
{
    adopt_listener(h, evconnlistener_new(loop, on_connection, h, LEV_OPT_CLOSE_ON_FREE, 0, h->fd));
}

static void bind_tcp(struct handle *h)
{
    adopt_listener(h, evconnlistener_new_bind(loop, on_connection, h, LEV_OPT_CLOSE_ON_FREE, 1024,
                                              (struct sockaddr *)&h->address, h->address_length));
    learn_address(h, evconnlistener_get_fd(h->native.acceptor));
}

#define bind_abstract bind_tcp

static void connect_stream(struct handle *h)
{
    activate(open_stream(with_descriptor(h, -1)));
    h->number = 1;
    if (bufferevent_socket_connect(h->native.buffered, (struct sockaddr *)&h->address,
                                   h->address_length) != 0)
        run_body(h, "error", false);
}

static void resume_stream(struct handle *h)
{
    if (h->state != IDLE)
        return;
    activate(h);
    require(bufferevent_enable(h->native.buffered, EV_READ));
}

static void pause_stream(struct handle *h)
{
    if (h->state == ACTIVE) {
        bufferevent_disable(h->native.buffered, EV_READ);
        h->state = IDLE;
    }
}

static void try_write_stream(struct handle *h, size_t size)
{
    h->delay += size;
    require(bufferevent_write(h->native.buffered, bytes, size));
}

static void write_stream(struct handle *h, size_t size, bool passes)
{
    struct handle **end = &h->owner->next_task;
    while (*end != NULL)
        end = &(*end)->next_task;
    try_write_stream(h->owner, size);
    (*end = h)->delay = h->owner->delay;
}

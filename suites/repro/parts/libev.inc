/* The statements on libev's API. */
#include <ev.h>

union native {
    ev_watcher base;          //@
    ev_timer timer;           //@
    ev_io io;                 //@
    ev_idle idle;             //@
    ev_prepare prepare;       //@
    ev_check check;           //@
    ev_async async;           //@
    ev_signal signal_watcher; //@
    ev_child child;           //@
};

static struct ev_loop *loop;

// Only the default loop can watch children.
static void open_loop(void)
{
    loop = HAS_CHILDREN ? ev_default_loop(EVFLAG_AUTO) : ev_loop_new(EVFLAG_AUTO);
    require(loop != NULL ? 0 : -1);
}

static void run_loop(void)
{
    ev_run(loop, 0);
}

static void turn_loop(bool may_block)
{
    ev_run(loop, may_block ? EVRUN_ONCE : EVRUN_NOWAIT);
}

static void stop_loop(void)
{
    ev_break(loop, EVBREAK_ONE);
}

static void after_fork(void)
{
    ev_loop_fork(loop);
}

static double loop_ms(void)
{
    return ev_now(loop) * 1e3;
}

static void update_time(void)
{
    ev_now_update(loop);
}

static void on_once(struct ev_loop *unused, ev_watcher *watcher, int events)
{
    call_back(watcher, "called", false);
}

static void on_timer(struct ev_loop *unused, ev_timer *timer, int events)
{
    call_back(timer, "called", timer->repeat > 0);
}

static void start_timer(struct handle *h)
{
    activate(h);
    ev_timer_init(&h->native.timer, on_timer, h->delay / 1e3, h->period / 1e3);
    ev_timer_start(loop, &h->native.timer);
}

static void clear_timer(struct handle *h)
{
    ev_timer_stop(loop, &h->native.timer);
    h->state = ENDED;
}

static void start_pending(struct handle *h)
{
    activate(h);
    ev_init(&h->native.base, on_once);
    ev_feed_event(loop, &h->native.base, EV_CUSTOM);
}

static void on_io(struct ev_loop *unused, ev_io *io, int events)
{
    on_ready((struct handle *)io, events);
}

static void start_watcher(struct handle *h)
{
    activate(h);
    ev_io_init(&h->native.io, on_io, h->fd, h->events ?: EV_READ);
    ev_io_start(loop, &h->native.io);
}

static void pause_watcher(struct handle *h)
{
    if (h->state == ACTIVE) {
        ev_io_stop(loop, &h->native.io);
        h->state = IDLE;
    }
}

static void on_async(struct ev_loop *unused, ev_async *async, int events)
{
    on_sent(async);
}

static void start_wake(struct handle *h)
{
    activate(h);
    ev_async_init(&h->native.async, on_async);
    ev_async_start(loop, &h->native.async);
}

static void send_wake(struct handle *h)
{
    if (h->state == ACTIVE) {
        h->sent++;
        ev_async_send(loop, &h->native.async);
    }
}

static void clear_wake(struct handle *h)
{
    ev_async_stop(loop, &h->native.async);
    h->state = ENDED;
}

static void on_signal(struct ev_loop *unused, ev_signal *watcher, int events)
{
    on_sent(watcher);
}

static void start_signal(struct handle *h)
{
    activate(h);
    ev_signal_init(&h->native.signal_watcher, on_signal, h->number);
    ev_signal_start(loop, &h->native.signal_watcher);
}

static void clear_signal(struct handle *h)
{
    ev_signal_stop(loop, &h->native.signal_watcher);
    h->state = ENDED;
}

static void on_child_exit(struct ev_loop *unused, ev_child *child, int events)
{
    const int status = child->rstatus;
    ev_child_stop(loop, child);
    on_status(child, WIFSIGNALED(status) ? 256 + WTERMSIG(status) : WEXITSTATUS(status));
}

static void start_child(struct handle *h, const char *program, const char *script)
{
    activate(h);
    h->number = spawn_child(h, program, script);
    ev_child_init(&h->native.child, on_child_exit, h->number, 0);
    ev_child_start(loop, &h->native.child);
}

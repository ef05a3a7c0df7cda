/* The statements as calls on any adapter. */
#include <loopcheck/adapter.h>
#include <sys/uio.h> //@ iovec

// The adapter's handle follows its header.
union native {
    struct {
        union {
            lc_header header;
            lc_report_header report_header; //@
        };
        max_align_t own[2048];
    };
};

#define OWN(h) ((void *)(h)->native.own)

#define HANDLE_OF(own) ((struct handle *)((lc_header *)(own)-1))

static lc_adapter adapter;

static void *loop;

static bool counts_handles;

static bool is_running;

static void open_loop(void)
{
    const lc_adapter *table = loopcheck_adapter();
    memcpy(&adapter, table, table->size < sizeof adapter ? table->size : sizeof adapter);
    counts_handles = !(adapter.traits & LC_EXITS_WHEN_IDLE);
    if (adapter.pool_configure != NULL)    //@ start_job
        adapter.pool_configure(POOL_SIZE); //@ start_job
    require(adapter.create(&loop, CREATE_FLAGS));
}

static bool has_work(void)
{
    for (const struct handle *h = newest; h != NULL; h = h->older)
        if (h->state == ACTIVE && !h->is_unreferenced)
            return true;
    return !counts_handles;
}

static void after_callback(void)
{
    if (is_running && !has_work())
        adapter.stop(loop);
}

static void run_loop(void)
{
    is_running = adapter.run != NULL;
    if (is_running && has_work())
        require(adapter.run(loop));
    for (int more = !is_running; more && has_work();)
        require(more = adapter.turn(loop, true));
    is_running = false;
}

static void turn_loop(bool may_block)
{
    require(adapter.turn(loop, may_block));
}

static void stop_loop(void)
{
    adapter.stop(loop);
}

static void after_fork(void)
{
    require(adapter.on_fork(loop, LC_IN_CHILD));
}

static double loop_ms(void)
{
    return adapter.now != NULL ? adapter.now(loop) / 1e6 : now_ms();
}

static void update_time(void)
{
    if (adapter.update_time != NULL)
        adapter.update_time(loop);
}

static void *begin(struct handle *h, void (*notify)(void *own, unsigned events))
{
    h->native.header.notify = notify;
    activate(h);
    return OWN(h);
}

// A stop may answer that one more notice will come.
static void end(struct handle *h, int answer)
{
    require(answer);
    h->state = answer == LC_TOO_LATE ? ACTIVE : ENDED;
}

static void on_once(void *own, unsigned events)
{
    if (!(events & LC_CANCELLED))
        call_back(HANDLE_OF(own), "called", false);
}

static void on_hook(void *own, unsigned events)
{
    call_back(HANDLE_OF(own), "called", true);
}

static void set_ref_of(struct handle *h, lc_ref_kind kind, bool is_referenced)
{
    if (adapter.set_ref != NULL && h->is_unreferenced == is_referenced)
        adapter.set_ref(loop, OWN(h), kind, is_referenced);
    counts_handles |= adapter.set_ref == NULL;
    h->is_unreferenced = !is_referenced;
}

static void set_input_ref_of(struct handle *h, lc_input_kind kind, bool is_referenced)
{
    if (h->state != ENDED && h->is_unreferenced == is_referenced)
        require(adapter.set_input_ref(loop, OWN(h), kind, is_referenced));
    h->is_unreferenced = !is_referenced;
}

/* ---- Timers, queues and hooks ---- */

static void on_timer(void *own, unsigned events)
{
    struct handle *h = HANDLE_OF(own);
    if (events & LC_CANCELLED)
        return;
    if (h->period > 0 && h->state == ACTIVE && adapter.interval_start == NULL)
        require(adapter.timer_start(loop, own, h->period * 1e6));
    call_back(h, "called", h->period > 0);
}

static void start_timer(struct handle *h)
{
    const bool repeats = h->period > 0 && adapter.interval_start != NULL;
    require((repeats ? adapter.interval_start : adapter.timer_start)(loop, begin(h, on_timer),
                                                                     h->delay * 1e6 + 0.5));
}

static void start_longest_timer(struct handle *h)
{
    require(adapter.timer_start_largest(loop, begin(h, on_timer)));
}

static void clear_timer(struct handle *h)
{
    end(h, h->state == ACTIVE ? adapter.timer_cancel(loop, OWN(h)) : LC_STOPPED);
}

static void restart_timer(struct handle *h, double delay)
{
    if (h->state == ENDED)
        return;
    if (adapter.timer_restart == NULL)
        clear_timer(h);
    if (adapter.timer_restart == NULL)
        start_timer(with_delay(h, delay, h->period));
    else
        require(adapter.timer_restart(loop, begin(with_delay(h, delay, h->period), on_timer),
                                      delay * 1e6 + 0.5));
}

static void start_tick(struct handle *h)
{
    require(adapter.tick.start(loop, begin(h, on_once)));
}

static void start_microtask(struct handle *h)
{
    require(adapter.microtask.start(loop, begin(h, on_once)));
}

static void start_pending(struct handle *h)
{
    require(adapter.pending.start(loop, begin(h, on_once)));
}

static void start_close(struct handle *h)
{
    require(adapter.close.start(loop, begin(h, on_once)));
}

static void start_immediate(struct handle *h)
{
    require(adapter.immediate.start(loop, begin(h, on_once)));
}

static void clear_immediate(struct handle *h)
{
    end(h, h->state == ACTIVE ? adapter.immediate.stop(loop, OWN(h)) : LC_STOPPED);
}

static const lc_source *const hooks[] = {&adapter.idle, &adapter.prepare, &adapter.check,
                                         &adapter.before_exit};

static void start_hook(struct handle *h, int which)
{
    h->number = which;
    h->is_unreferenced = hooks[which] != &adapter.idle;
    require(hooks[which]->start(loop, begin(h, on_hook)));
}

#define start_idle(h) start_hook(h, 0)

#define start_prepare(h) start_hook(h, 1)

#define start_check(h) start_hook(h, 2)

#define start_before_exit(h) start_hook(h, 3)

static void clear_hook(struct handle *h)
{
    end(h, h->state == ACTIVE ? hooks[h->number]->stop(loop, OWN(h)) : LC_STOPPED);
}

/* ---- Watchers, wake-ups and jobs ---- */

static void on_io(void *own, unsigned events)
{
    struct handle *h = HANDLE_OF(own);
    if (events & LC_CANCELLED)
        return;
    h->number = (adapter.traits & LC_ONE_SHOT_IO) != 0; // whether it has stopped by itself
    on_ready(h, events);
    if (h->number != 0 && h->state == ACTIVE)
        start_watcher(h);
}

static void start_watcher(struct handle *h)
{
    h->number = 0;
    is_refused(h, adapter.io_start(loop, begin(h, on_io), h->fd, h->events ?: LC_READABLE));
}

static void pause_watcher(struct handle *h)
{
    if (h->state == ACTIVE && h->number == 0)
        require(adapter.io_stop(loop, OWN(h)));
    if (h->state == ACTIVE)
        h->state = IDLE;
}

static void on_wake(void *own, unsigned events)
{
    if (!(events & LC_CANCELLED))
        on_sent(HANDLE_OF(own));
}

static void start_wake(struct handle *h)
{
    require(adapter.wake.start(loop, begin(h, on_wake)));
}

static void send_wake(struct handle *h)
{
    if (h->state == ACTIVE) {
        h->sent++;
        adapter.wake_send(loop, OWN(h));
    }
}

static void clear_wake(struct handle *h)
{
    end(h, h->state == ACTIVE ? adapter.wake.stop(loop, OWN(h)) : LC_STOPPED);
}

// What is freed is overwritten, so that a later use of it crashes.
static void free_wake(struct handle *h)
{
    clear_wake(h);
    if (adapter.release(loop, OWN(h), LC_HANDLE_WAKE) != LC_STOPPED)
        return;
    note_freed(OWN(h), adapter.wake.size); //@ start_race
    memset(OWN(h), 0xAB, adapter.wake.size);
}

static void on_job(void *own, unsigned events)
{
    if (events & LC_WORK)
        do_work(HANDLE_OF(own));
    else
        call_back(HANDLE_OF(own), events & LC_CANCELLED ? "cancelled" : "success", false);
}

static void start_job(struct handle *h)
{
    require(adapter.job_queue(loop, begin(h, on_job)));
}

static void clear_job(struct handle *h)
{
    if (h->state == ACTIVE)
        require(adapter.job_cancel(loop, OWN(h)));
}

/* ---- Streams, signals and children ---- */

static void accept_stream(struct handle *h, struct handle *listener)
{
    require(adapter.streams->accept(loop, OWN(listener), reporting(h), listener->number - 1));
    listener->number = 0;
}

static void clear_stream(struct handle *h)
{
    if (h->state != ENDED) {
        h->state = ENDED;
        require(adapter.streams->close(loop, OWN(h)));
    }
}

static void on_connection(struct handle *h, int64_t token)
{
    h->number = token + 1; // until it is accepted
    h->count += token >= 0;
    call_back(h, token < 0 ? "error" : "success", true);
    if (h->number > 0 && h->state == ACTIVE) {
        struct handle *unwanted = new_handle("", NULL);
        accept_stream(unwanted, h);
        clear_stream(unwanted);
    }
}

static void on_report(void *own, lc_notice notice, int64_t result, const void *data)
{
    struct handle *h = HANDLE_OF(own);
    if (notice == LC_CONNECTED || notice == LC_WRITTEN || (notice == LC_EXITED && result < 0))
        return on_result(h, result);
    if (notice == LC_CONNECTION)                                   //@ listen_stream bind_tcp
        on_connection(h, result);                                  //@ listen_stream bind_tcp
    if (notice == LC_READ)                                         //@ resume_stream
        on_bytes(h, result);                                       //@ resume_stream
    if (notice == LC_DESCRIPTOR)                                   //@ with_passing_peer
        call_back(h, "descriptor", true);                          //@ with_passing_peer
    if (notice == LC_SHUT_DOWN)                                    //@ shutdown_stream
        on_result(h->next_task, result);                           //@ shutdown_stream
    if (notice == LC_SIGNALLED)                                    //@ start_signal
        on_sent(h);                                                //@ start_signal
    if (notice == LC_EXITED || notice == LC_KILLED)                //@ start_child
        on_status(h, notice == LC_KILLED ? 256 + result : result); //@ start_child
}

static void *reporting(struct handle *h)
{
    h->native.report_header.report = on_report;
    return OWN(h);
}

static struct handle *open_stream(struct handle *h)
{
    require(
        (h->is_passing ? adapter.passing->open : adapter.streams->open)(loop, reporting(h), h->fd));
    return h;
}

static void listen_stream(struct handle *h)
{
    activate(h);
    require(adapter.streams->listen(loop, reporting(h), h->fd, 1024));
}

static void bind_tcp(struct handle *h)
{
    activate(h);
    require(adapter.stream_bind(loop, reporting(h), (struct sockaddr *)&h->address,
                                h->address_length, 1024));
    learn_address(h, adapter.streams->descriptor(loop, OWN(h)));
}

#define bind_abstract bind_tcp

static void connect_stream(struct handle *h)
{
    activate(h);
    if (adapter.streams->connect(loop, reporting(h), (struct sockaddr *)&h->address,
                                 h->address_length) < 0)
        run_body(h, "error", false);
}

static void resume_stream(struct handle *h)
{
    if (h->state != IDLE)
        return;
    activate(h);
    require(adapter.streams->read_start(loop, OWN(h)));
}

static void pause_stream(struct handle *h)
{
    if (h->state == ACTIVE) {
        h->state = IDLE;
        require(adapter.streams->read_stop(loop, OWN(h)));
    }
}

static void write_stream(struct handle *h, size_t size, bool passes)
{
    struct iovec *part = malloc(sizeof *part);
    *part = (struct iovec){bytes, size};
    void *own = OWN(h->owner);
    if ((passes ? adapter.passing->write(loop, own, reporting(h), part,
                                         socket(AF_UNIX, SOCK_STREAM, 0))
                : adapter.streams->write(loop, own, reporting(h), part, 1)) < 0)
        run_body(h, "error", false);
}

static void try_write_stream(struct handle *h, size_t size)
{
    adapter.streams->try_write(loop, OWN(h), bytes, size);
}

static void shutdown_stream(struct handle *h)
{
    h->owner->next_task = h;
    const int answer = adapter.streams->shutdown(loop, OWN(h->owner));
    if (answer != LC_LATER)
        run_body(h, answer < 0 ? "error" : "success", false);
}

static void start_signal(struct handle *h)
{
    activate(h);
    is_refused(h, adapter.signals->start(loop, reporting(h), h->number));
}

static void clear_signal(struct handle *h)
{
    end(h, h->state == ACTIVE ? adapter.signals->stop(loop, OWN(h)) : LC_STOPPED);
}

static void start_child(struct handle *h, const char *program, const char *script)
{
    const lc_command command = {(const char *[]){program, "-c", script, NULL}, h->fd, h->fd};
    activate(h);
    if (adapter.children->spawn == NULL)
        require(adapter.children->watch(loop, reporting(h),
                                        h->number = spawn_child(h, program, script)));
    else if ((h->number = adapter.children->spawn(loop, reporting(h), &command)) < 0)
        run_body(h, "error", false);
    if (h->fd != 0)
        close(h->fd);
}

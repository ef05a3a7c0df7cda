#include "suites/test/broken/wrap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

const lc_adapter *sound;
const struct shadow *running;
bool in_run, is_stopping;
unsigned referenced_count;

static const struct fault *fault;
static size_t shadow_size;
static unsigned callbacks;
static TAILQ_HEAD(, shadow) waiting[KINDS];

static void *inner(struct shadow *shadow)
{
    return &shadow->header + 1;
}

static const lc_source *source_of(enum kind kind)
{
    const lc_source *const sources[KINDS] = {
        [WAKE] = &sound->wake,           [TICK] = &sound->tick,
        [MICROTASK] = &sound->microtask, [PENDING] = &sound->pending,
        [IMMEDIATE] = &sound->immediate, [CLOSE] = &sound->close,
        [IDLE] = &sound->idle,           [PREPARE] = &sound->prepare,
        [CHECK] = &sound->check,         [BEFORE_EXIT] = &sound->before_exit,
    };
    return sources[kind];
}

static bool keeps_alive(const struct shadow *shadow)
{
    return shadow->waits && !shadow->unreferenced && shadow->kind < PREPARE;
}

static void set_waiting(struct shadow *shadow, bool waits)
{
    referenced_count -= keeps_alive(shadow);
    if (shadow->waits)
        TAILQ_REMOVE(&waiting[shadow->kind], shadow, link);
    if (waits)
        TAILQ_INSERT_TAIL(&waiting[shadow->kind], shadow, link);
    shadow->waits = waits;
    referenced_count += keeps_alive(shadow);
}

struct shadow *oldest(enum kind kind)
{
    return TAILQ_FIRST(&waiting[kind]);
}

struct shadow *sibling_of(const struct shadow *shadow)
{
    struct shadow *next = TAILQ_NEXT(shadow, link);
    return next != NULL && next->origin == shadow->origin ? next : NULL;
}

const struct shadow *lone_timer(void)
{
    const struct shadow *timer = oldest(TIMER);
    bool is_alone = timer != NULL && TAILQ_NEXT(timer, link) == NULL;
    for (enum kind kind = INTERVAL; kind < KINDS; kind++)
        is_alone &= oldest(kind) == NULL;
    return is_alone && keeps_alive(timer) && in_run && !is_stopping ? timer : NULL;
}

/* ---- From the sound loop to the host ---- */

void do_work(struct shadow *job)
{
    lc_notify(job, LC_WORK);
    job->worked = true;
}

void call_back(struct shadow *shadow, unsigned events)
{
    enum kind kind = shadow->kind;
    if (kind != INTERVAL && kind != IO && kind != WAKE && kind < IDLE)
        set_waiting(shadow, false);
    const struct shadow *outer = running;
    running = shadow;
    callbacks++;
    lc_notify(shadow, events);
    running = outer;
}

void call_ahead(struct shadow *shadow)
{
    if (shadow->kind == TIMER || shadow->kind == IMMEDIATE)
        stop_soundly(shadow);
    else
        shadow->muted = true;
    call_back(shadow, 0);
}

void run_ahead(struct shadow *shadow)
{
    call_ahead(shadow);
    sound->checkpoint(shadow->loop);
}

static void on_notify(void *handle, unsigned events)
{
    char *header = (char *)handle - sizeof(lc_header);
    struct shadow *shadow = (struct shadow *)(void *)(header - offsetof(struct shadow, header));
    if (shadow->own != NULL)
        shadow->own(shadow->loop);
    else if (events & LC_WORK)
        (fault->work != NULL ? fault->work : do_work)(shadow);
    else if (!shadow->muted)
        (fault->deliver != NULL ? fault->deliver : call_back)(shadow, events);
}

/* ---- From the host to the sound loop ---- */

int start_as(struct shadow *shadow, enum kind kind)
{
    shadow->started_as = kind;
    shadow->header.notify = on_notify;
    switch (kind) {
    case TIMER:
        if (shadow->delay == UINT64_MAX)
            return sound->timer_start_largest(shadow->loop, inner(shadow));
        return sound->timer_start(shadow->loop, inner(shadow), shadow->delay);
    case INTERVAL:
        return sound->interval_start(shadow->loop, inner(shadow), shadow->delay);
    case IO:
        return sound->io_start(shadow->loop, inner(shadow), shadow->fd, shadow->events);
    case JOB:
        return sound->job_queue(shadow->loop, inner(shadow));
    case SLOW_JOB:
        return sound->slow_job_queue(shadow->loop, inner(shadow));
    default:
        return source_of(kind)->start(shadow->loop, inner(shadow));
    }
}

/* A timer that still has its `notify` is being restarted. */
int start_soundly(struct shadow *shadow)
{
    if (shadow->kind <= INTERVAL && shadow->header.notify != NULL)
        return sound->timer_restart(shadow->loop, inner(shadow), shadow->delay);
    return start_as(shadow, shadow->kind);
}

int stop_soundly(struct shadow *shadow)
{
    enum kind kind = shadow->started_as;
    int (*stop)(void *, void *) = kind <= INTERVAL   ? sound->timer_cancel
                                  : kind == IO       ? sound->io_stop
                                  : kind <= SLOW_JOB ? sound->job_cancel
                                                     : source_of(kind)->stop;
    return stop(shadow->loop, inner(shadow));
}

void set_ref_soundly(struct shadow *shadow, bool referenced)
{
    enum kind kind = shadow->started_as;
    lc_ref_kind ref_kind = kind <= INTERVAL ? LC_REF_TIMER
                           : kind == IO     ? LC_REF_IO
                           : kind == WAKE   ? LC_REF_WAKE
                                            : LC_REF_IMMEDIATE;
    sound->set_ref(shadow->loop, inner(shadow), ref_kind, referenced);
}

void send_soundly(struct shadow *wake)
{
    sound->wake_send(wake->loop, inner(wake));
}

static void do_nothing(void *loop)
{
}

struct shadow *start_own(void *loop, enum kind kind, void (*callback)(void *loop))
{
    /* It is never freed, so it is not taken from malloc, where it would count as a leak. */
    struct shadow *shadow =
        mmap(NULL, shadow_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (shadow == MAP_FAILED)
        abort();
    shadow->loop = loop;
    shadow->own = callback != NULL ? callback : do_nothing;
    start_as(shadow, kind);
    return shadow;
}

static int start(void *loop, struct shadow *shadow, enum kind kind)
{
    shadow->loop = loop;
    shadow->kind = kind;
    shadow->origin = callbacks;
    shadow->worked = false;
    int result = (fault->start != NULL ? fault->start : start_soundly)(shadow);
    set_waiting(shadow, result == 0);
    return result;
}

static int start_timer_as(void *loop, struct shadow *timer, uint64_t delay, enum kind kind)
{
    timer->delay = delay;
    int result = start(loop, timer, kind);
    if (__builtin_add_overflow(clock_now(), MAX(delay, LC_MS), &timer->due))
        timer->due = UINT64_MAX;
    return result;
}

static int timer_start(void *loop, void *timer, uint64_t delay)
{
    ((struct shadow *)timer)->header.notify = NULL;
    return start_timer_as(loop, timer, delay, TIMER);
}

static int timer_start_largest(void *loop, void *timer)
{
    return start_timer_as(loop, timer, UINT64_MAX, TIMER);
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    return start_timer_as(loop, timer, period, INTERVAL);
}

static int timer_restart(void *loop, void *timer, uint64_t delay)
{
    return start_timer_as(loop, timer, delay, ((struct shadow *)timer)->kind);
}

static int io_start(void *loop, void *handle, int fd, unsigned events)
{
    struct shadow *io = handle;
    io->fd = fd;
    io->events = events;
    return start(loop, io, IO);
}

#define STARTER(kind)                                                                              \
    static int start_##kind(void *loop, void *handle)                                              \
    {                                                                                              \
        return start(loop, handle, kind);                                                          \
    }
STARTER(JOB)
STARTER(SLOW_JOB)
STARTER(WAKE)
STARTER(TICK)
STARTER(MICROTASK)
STARTER(PENDING)
STARTER(IMMEDIATE)
STARTER(CLOSE)
STARTER(IDLE)
STARTER(PREPARE)
STARTER(CHECK)
STARTER(BEFORE_EXIT)

static int stop_handle(void *loop, void *handle)
{
    int answer = (fault->stop != NULL ? fault->stop : stop_soundly)(handle);
    if (answer == LC_STOPPED)
        set_waiting(handle, false);
    return answer;
}

static void set_ref(void *loop, void *handle, lc_ref_kind kind, bool referenced)
{
    struct shadow *shadow = handle;
    referenced_count -= keeps_alive(shadow);
    shadow->unreferenced = !referenced;
    referenced_count += keeps_alive(shadow);
    if (fault->calls.set_ref != NULL)
        fault->calls.set_ref(loop, handle, kind, referenced);
    else
        set_ref_soundly(shadow, referenced);
}

static void wake_send(void *loop, void *wake)
{
    send_soundly(wake);
}

#define CALL(name) (fault->calls.name != NULL ? fault->calls.name : sound->name)

static int create(void **loop, unsigned flags)
{
    int error = CALL(create)(loop, flags);
    if (error == 0 && fault->before_poll != NULL)
        start_own(*loop, PREPARE, fault->before_poll);
    if (error == 0 && fault->after_check != NULL)
        start_own(*loop, CHECK, fault->after_check);
    return error;
}

static int run(void *loop)
{
    in_run = true;
    int result = CALL(run)(loop);
    in_run = is_stopping = false;
    return result;
}

static void stop(void *loop)
{
    is_stopping = true;
    CALL(stop)(loop);
}

static void wrap_sources(lc_adapter *table)
{
    size_t size = shadow_size;
    table->timer_size = table->io_size = table->job_size = size;
    table->timer_start = timer_start;
    table->timer_start_largest = timer_start_largest;
    table->interval_start = interval_start;
    table->timer_restart = timer_restart;
    table->io_start = io_start;
    table->job_queue = start_JOB;
    table->slow_job_queue = start_SLOW_JOB;
    table->timer_cancel = table->io_stop = table->job_cancel = stop_handle;
    table->wake = (lc_source){size, start_WAKE, stop_handle};
    table->tick = (lc_source){size, start_TICK, NULL};
    table->microtask = (lc_source){size, start_MICROTASK, NULL};
    table->pending = (lc_source){size, start_PENDING, NULL};
    table->immediate = (lc_source){size, start_IMMEDIATE, stop_handle};
    table->close = (lc_source){size, start_CLOSE, NULL};
    table->idle = (lc_source){size, start_IDLE, stop_handle};
    table->prepare = (lc_source){size, start_PREPARE, stop_handle};
    table->check = (lc_source){size, start_CHECK, stop_handle};
    table->before_exit = (lc_source){size, start_BEFORE_EXIT, stop_handle};
}

static const struct fault *fault_named(const char *name)
{
    static const struct fault none = {.name = "none"};
    for (const struct fault *const *entry = faults_begin; entry < faults_end; entry++)
        if (strcmp((*entry)->name, name) == 0)
            return *entry;
    return strcmp(name, none.name) == 0 ? &none : NULL;
}

static const char *release(void)
{
    return getenv("BROKEN_RELEASE");
}

const lc_adapter *loopcheck_adapter(void)
{
    static lc_adapter table;
    const char *name = getenv("BROKEN_LOOP");
    if (name == NULL || (fault = fault_named(name)) == NULL)
        return NULL;
    sound = sound_adapter();
    shadow_size = MAX(sound->timer_size, MAX(sound->io_size, sound->job_size));
    for (enum kind kind = 0; kind < KINDS; kind++) {
        TAILQ_INIT(&waiting[kind]);
        shadow_size = MAX(shadow_size, kind >= WAKE ? source_of(kind)->size : 0);
    }
    shadow_size += sizeof(struct shadow);

    table = *sound;
    wrap_sources(&table);
    if (release() != NULL)
        table.version = release;
    else
        table.name = fault->name;
    table.traits &= ~(unsigned)LC_RESTART_IGNORES_CANCELLED;
    if (fault->rules != NULL && !fault->releases)
        table.release = NULL;
    table.create = create;
    table.destroy = CALL(destroy);
    table.run = run;
    table.stop = stop;
    table.set_ref = set_ref;
    table.turn = CALL(turn);
    table.pool_configure = CALL(pool_configure);
    table.wake_send = fault->calls.wake_send != NULL ? fault->calls.wake_send : wake_send;
    if (fault->alter != NULL)
        fault->alter(&table);
    return &table;
}

/* Handles, and what needs no library. ../parts.h explains these files. */
#include <arpa/inet.h> //@ socket socketpair sockaddr_storage
#include <errno.h>     //@ errno
#include <fcntl.h>     //@ O_PATH O_NONBLOCK fcntl
#include <pthread.h>   //@ pthread_t
#include <semaphore.h> //@ sem_t
#include <signal.h>    //@ signal kill
#include <spawn.h>     //@ posix_spawn
#include <stdbool.h>   //@ bool true false
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h> //@ eventfd
#include <sys/time.h>    //@ setitimer
#include <sys/un.h>      //@ sockaddr_un
#include <sys/wait.h>    //@ waitpid WIFSIGNALED
#include <time.h>        //@ clock clock_gettime
#include <unistd.h>

struct handle {
    union native native; // It comes first, so a pointer to it is a pointer to the handle.
    const char *name;
    void (*body)(const char *outcome);
    /* clang-format off */
    enum { IDLE, ACTIVE, ENDED } state;
    /* clang-format on */
    int fd;                          //@
    int peer;                        //@
    bool is_tcp;                     //@
    bool is_passing;                 //@
    bool is_unreferenced;            //@
    bool is_held;                    //@
    int events;                      //@
    int number;                      //@
    long count;                      // bytes or connections so far, or an exit status
    _Atomic long sent;               //@
    double delay;                    //@
    double period;                   //@
    double started;                  //@
    double started_on_loop;          //@
    long link;                       //@
    sem_t released;                  //@
    struct sockaddr_storage address; //@
    socklen_t address_length;        //@
    struct handle *owner;            //@
    struct handle *next_task;        //@
    struct handle *older;            //@
};

static struct handle *newest;

static struct handle *running;

static struct handle *new_handle(const char *name, void (*body)(const char *outcome))
{
    struct handle *h = calloc(1, sizeof *h);
    h->name = name;
    h->body = body;
    h->older = newest; //@ newest
    newest = h;        //@ newest
    return h;
}

static void conclude(bool is_faulty)
{
    puts(is_faulty ? FAULT_LINE : "The fault did not show.");
    _exit(is_faulty);
}

static void require(int result)
{
    if (result >= 0)
        return;
    printf("A call has failed with %d.\n", result);
    conclude(FAILED_CALL_IS_THE_FAULT);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void activate(struct handle *h)
{
    h->state = ACTIVE;
    check_start(h); //@ check_start
}

static void run_body(struct handle *h, const char *outcome, bool goes_on)
{
    check_call(h, outcome); //@ check_call
    if (!goes_on && h->state == ACTIVE)
        h->state = IDLE;
    running = h; //@ running
    if (h->body != NULL)
        h->body(outcome);
}

static void call_back(void *native, const char *outcome, bool goes_on)
{
    struct handle *h = native;
    run_body(h, outcome, goes_on);
    run_checkpoint(); //@ queue_task
    after_callback(); //@ after_callback
    join_fork();      //@ fork_process
}

// For a start that a library may refuse.
static bool is_refused(struct handle *h, int result)
{
    if (result >= 0)
        return false;
    require(FAILED_CALL_IS_THE_FAULT ? result : 0);
    h->state = ENDED;
    run_body(h, "error", false);
    return true;
}

static struct handle *with_delay(struct handle *h, double delay, double period)
{
    h->delay = delay;
    h->period = period;
    return h;
}

static void restart_timer(struct handle *h, double delay)
{
    if (h->state == ENDED)
        return;
    clear_timer(h);
    start_timer(with_delay(h, delay, h->period));
}

/* ---- Ticks and microtasks, where the library has none ---- */

static struct handle *tasks[2];

static void queue_task(struct handle *h, int queue)
{
    struct handle **end = &tasks[queue];
    while (*end != NULL)
        end = &(*end)->next_task;
    activate(*end = h);
}

static void run_checkpoint(void)
{
    while (tasks[0] != NULL || tasks[1] != NULL)
        for (int queue = 0; queue < 2; queue++)
            for (; tasks[queue] != NULL; tasks[queue] = tasks[queue]->next_task)
                run_body(tasks[queue], "called", false);
}

/* ---- Jobs ---- */

// A job that is held keeps its thread until its semaphore is posted.
static struct handle *with_hold(struct handle *h)
{
    h->is_held = true;
    sem_init(&h->released, 0, 0);
    return h;
}

static void do_work(struct handle *h)
{
    if (h->is_held) {
        sem_wait(&h->released);
        sem_post(&h->released);
    }
    after_work(); //@ start_race
}

static void release_job(struct handle *h)
{
    if (h->is_held)
        sem_post(&h->released);
}

static void release_all(void)
{
    for (struct handle *h = newest; h != NULL; h = h->older)
        release_job(h);
}

/* ---- Descriptors and their peers ---- */

static struct handle *with_ready_descriptor(struct handle *h)
{
    h->fd = eventfd(1, EFD_NONBLOCK);
    return h;
}

static struct handle *with_regular_file(struct handle *h)
{
    h->fd = fileno(tmpfile());
    return h;
}

static struct handle *with_descriptor(struct handle *h, int fd)
{
    h->fd = fd;
    return h;
}

static struct handle *with_unix_peer(struct handle *h)
{
    int fds[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds);
    h->fd = fds[0];
    h->peer = fds[1];
    setsockopt(h->fd, SOL_SOCKET, SO_SNDBUF, &(int){32768}, sizeof(int)); //@ write_stream
    return h;
}

static struct handle *with_passing_peer(struct handle *h)
{
    h->is_passing = true;
    return with_unix_peer(h);
}

static struct handle *with_full_socket(struct handle *h)
{
    static const char block[4096];
    for (with_unix_peer(h); write(h->fd, block, sizeof block) > 0;)
        continue;
    return h;
}

static struct handle *with_pipe(struct handle *h, bool is_reader)
{
    int fds[2];
    pipe2(fds, O_NONBLOCK | O_CLOEXEC);
    h->fd = fds[!is_reader];
    h->peer = fds[is_reader];
    return h;
}

static struct handle *with_peer_of(struct handle *h, struct handle *other)
{
    h->fd = other->peer;
    h->is_tcp = other->is_tcp;
    other->peer = -1;
    return h;
}

// The descriptor of `old`, which is no longer watched, becomes that of a new socket.
static struct handle *with_number_of(struct handle *h, struct handle *old)
{
    clear_watcher(old);
    const int fresh = with_unix_peer(h)->fd;
    h->fd = dup2(fresh, old->fd);
    close(fresh);
    return h;
}

static struct handle *with_tcp_peer(struct handle *h)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){32768}, sizeof(int)); //@ write_stream
    bind(listener, (struct sockaddr *)&address, sizeof address);
    listen(listener, 1);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    h->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    setsockopt(h->fd, SOL_SOCKET, SO_SNDBUF, &(int){32768}, sizeof(int)); //@ write_stream
    connect(h->fd, (struct sockaddr *)&address, sizeof address);
    h->peer = accept(listener, NULL, NULL);
    h->is_tcp = true;
    return h;
}

static struct handle *with_tcp_address(struct handle *h)
{
    *(struct sockaddr_in *)&h->address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    h->address_length = sizeof(struct sockaddr_in);
    h->is_tcp = true;
    return h;
}

static struct handle *with_abstract_address(struct handle *h)
{
    struct sockaddr_un *address = (struct sockaddr_un *)&h->address;
    address->sun_family = AF_UNIX;
    h->address_length = sizeof address->sun_family + 1 +
                        sprintf(address->sun_path + 1, "repro-%d-%p", getpid(), (void *)h);
    return h;
}

static void learn_address(struct handle *h, int fd)
{
    getsockname(fd, (struct sockaddr *)&h->address, &h->address_length);
}

static struct handle *with_bound_socket(struct handle *h)
{
    h->fd = socket(h->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    bind(h->fd, (struct sockaddr *)&h->address, h->address_length);
    learn_address(h, h->fd);
    return h;
}

// Its file is removed at once, and stays reachable through /proc.
static struct handle *with_unix_socket(struct handle *h)
{
    struct sockaddr_un *address = (struct sockaddr_un *)&h->address;
    address->sun_family = AF_UNIX;
    h->address_length = sizeof *address;
    sprintf(address->sun_path, "/tmp/repro-%d", getpid());
    with_bound_socket(h);
    const int file = open(address->sun_path, O_PATH);
    unlink(address->sun_path);
    sprintf(address->sun_path, "/proc/self/fd/%d", file);
    h->address_length = sizeof *address;
    return h;
}

static struct handle *with_backlog(struct handle *h)
{
    listen(h->fd, 1024);
    return h;
}

static void peer_connect(struct handle *listener)
{
    const int fd = socket(listener->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    const int result = connect(fd, (struct sockaddr *)&listener->address, listener->address_length);
    listener->sent += result == 0 || errno == EINPROGRESS;
    close(fd);
}

static struct handle *with_full_backlog(struct handle *h)
{
    listen(with_unix_socket(h)->fd, 0);
    peer_connect(h);
    return h;
}

static struct handle *with_address_of(struct handle *h, const struct handle *listener)
{
    h->address = listener->address;
    h->address_length = listener->address_length;
    h->is_tcp = listener->is_tcp;
    return h;
}

static void peer_write(struct handle *h, long count)
{
    h->sent += count; //@ WAITS_FOR_INPUT await_call
    write(h->peer, bytes, count);
}

static void peer_pass(struct handle *h, int count)
{
    union {
        struct cmsghdr header;
        int words[32];
    } control = {{CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    for (int i = 0; i < count; i++)
        ((int *)CMSG_DATA(&control.header))[i] = socket(AF_UNIX, SOCK_STREAM, 0);
    const struct msghdr message = {.msg_iov = &(struct iovec){bytes, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    h->sent += sendmsg(h->peer, &message, 0) > 0;
}

static void peer_shutdown(struct handle *h)
{
    shutdown(h->peer, SHUT_WR);
}

static void hang_up(struct handle *h)
{
    close(h->peer);
    h->peer = -1;
}

static void peer_reset(struct handle *h)
{
    setsockopt(h->peer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    hang_up(h);
}

static void *drain(void *fd)
{
    static char block[65536];
    while (read((int)(long)fd, block, sizeof block) > 0 || (errno == EAGAIN && usleep(100) == 0))
        errno = 0;
    return NULL;
}

static void peer_read(struct handle *h)
{
    pthread_create(&(pthread_t){0}, NULL, drain, (void *)(long)h->peer);
}

/* ---- Peers that write more than the kernel takes at once ---- */

struct peer_task {
    struct handle *h;
    long count;
    void (*then)(struct handle *h);
    pthread_t earlier;
};

static void *run_peer_task(void *data)
{
    struct peer_task *task = data;
    if (task->earlier != 0)
        pthread_join(task->earlier, NULL);
    for (ssize_t done; task->count > 0; task->count -= done > 0 ? done : 0)
        if ((done = write(task->h->peer, bytes, task->count)) < 0 &&
            (errno != EAGAIN || usleep(100)))
            break;
    if (task->then != NULL)
        task->then(task->h);
    return NULL;
}

// Each such task waits for the one before it.
static void peer_in_turn(struct handle *h, long count, void (*then)(struct handle *h))
{
    static pthread_t last;
    struct peer_task *task = malloc(sizeof *task);
    *task = (struct peer_task){h, count, then, last};
    h->sent += count;
    pthread_create(&last, NULL, run_peer_task, task);
}

/* ---- Watchers ---- */

static struct handle *with_events(struct handle *h, int events)
{
    h->events = events;
    return h;
}

static void want_events(struct handle *h, int events)
{
    if (h->state == ENDED)
        return;
    pause_watcher(h);
    start_watcher(with_events(h, events));
}

static void clear_watcher(struct handle *h)
{
    pause_watcher(h);
    h->state = ENDED;
}

// `events` has 1 for readable and 2 for writable. A watcher with a peer reads one byte in each
// call, and one with no events of its own is for one call.
static void on_ready(struct handle *h, int events)
{
    char byte;
    const ssize_t got = h->peer != 0 && (h->events & 1) ? read(h->fd, &byte, 1) : -1;
    const bool was_active = h->state == ACTIVE;
    h->count += got > 0;
    if (was_active && (got == 0 || h->events == 0)) {
        pause_watcher(h);
        h->state = ACTIVE;
    }
    call_back(h,
              got > 0      ? "data"
              : got == 0   ? "end"
              : events & 2 ? "writable"
                           : "called",
              got != 0 && h->events != 0);
}

/* ---- Streams ---- */

static struct handle *request_of(struct handle *h, struct handle *stream)
{
    h->owner = stream;
    activate(h);
    return h;
}

static void on_bytes(struct handle *h, long count)
{
    h->count += count > 0 ? count : 0;
    call_back(h, count > 0 ? "data" : count == 0 ? "end" : "error", count > 0);
}

static void on_result(void *h, long result)
{
    call_back(h, result < 0 ? "error" : "success", false);
}

/* ---- Signals, children and threads ---- */

static struct handle *with_signal(struct handle *h, int number)
{
    h->number = number;
    return h;
}

static const int *unused_signals = (const int[]){SIGUSR2, SIGHUP, SIGTERM, SIGWINCH};

static void send_signal(struct handle *h)
{
    if (h->state == ACTIVE || h->number == SIGWINCH) {
        h->sent++;
        kill(getpid(), h->number);
    }
}

static void on_sent(void *data)
{
    struct handle *h = data;
    h->sent = ++h->count;
    call_back(h, "data", true);
}

static struct handle *with_input(struct handle *h)
{
    fcntl(with_unix_peer(h)->fd, F_SETFL, 0);
    return h;
}

static int spawn_child(const struct handle *h, const char *program, const char *script)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, h->fd, 0);
    posix_spawn_file_actions_adddup2(&actions, h->fd, 1);
    int pid;
    char *arguments[] = {(char *)program, "-c", (char *)script, NULL};
    require(-posix_spawn(&pid, program, &actions, NULL, arguments, environ));
    return pid;
}

static void on_status(void *data, int status)
{
    struct handle *h = data;
    h->count = status;
    call_back(h, "success", false);
}

static void kill_child(struct handle *h, int number)
{
    if (h->state == ACTIVE && h->number > 0)
        kill(h->number, number);
}

static pthread_t threads[10000];

static pthread_t *threads_end = threads;

static void start_thread(void *(*body)(void *))
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(threads_end++, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void join_threads(void)
{
    while (threads_end > threads)
        pthread_join(*--threads_end, NULL);
}

static void *write_later(void *h)
{
    usleep(100000);
    peer_write(h, 1);
    return NULL;
}

static void send_later(struct handle *h)
{
    pthread_create(&(pthread_t){0}, NULL, write_later, h);
}

static void await_call(const volatile struct handle *h)
{
    while (h->count < h->sent && h->state == ACTIVE)
        usleep(10);
}

static void ignore_signal(int number)
{
}

static void interrupt_loop(void)
{
    sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    kill(getpid(), SIGURG);
}

static int forked;

static int gate[2];

// The new process starts once the old one has come to wait for it.
static bool fork_process(void)
{
    static bool is_new;
    if (is_new)
        return false;
    pipe(gate);
    if ((forked = fork()) != 0)
        return false;
    is_new = true;
    after_fork();
    read(gate[0], &(char){0}, 1);
    start_deadline();
    return true;
}

static void join_fork(void)
{
    int status;
    if (forked == 0)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    write(gate[1], "", 1);
    while (waitpid(forked, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status != 0)
        _exit(1);
    forked = 0;
    start_deadline();
}

/* ---- The time limit ---- */

static void on_deadline(int number)
{
    check_deadline(); //@ check_deadline
    conclude(false);
}

static void start_deadline(void)
{
    signal(SIGALRM, on_deadline);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = TIME_LIMIT}, NULL);
}

/* The service of http.h in several processes. Kill one, and another takes its place. */
#include <phaseloop/cluster.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "http.h"

static int serve(pl_loop *loop, pl_member *member)
{
    stop_on_signals(loop, &member->stop); /* Ctrl-C reaches the members too */
    check(pl_member_send(member, "ready", 5), "reach the primary");
    const int mode = *(const int *)member->data;
    return http_serve(loop, member->listener, (enum mode)mode, &member->stop);
}

static void on_event(pl_loop *loop, const pl_cluster_event *event, void *data)
{
    if (event->kind == PL_MEMBER_MESSAGE)
        printf("%d says %.*s\n", event->pid, (int)event->size, (const char *)event->bytes);
    else if (event->kind == PL_MEMBER_EXITED)
        printf("%d ended with status %d\n", event->pid, event->status);
    else if (event->kind == PL_MEMBER_FAILED)
        warnx("cannot start a member: %s", strerror(-event->status));
    fflush(stdout);
}

static void on_stopped(pl_loop *loop, pl_op *op, int64_t result)
{
    check(result, "stop in time");
}

int main(int argc, char **argv)
{
    int mode = argc == 4 ? parse_mode(argv[1]) : -1;
    long port = argc == 4 ? parse_number(argv[2], UINT16_MAX) : -1;
    long processes = argc == 4 ? parse_number(argv[3], PL_CLUSTER_MAX) : -1;
    if (mode < 0 || port < 0 || processes < 1)
        errx(2, "usage: cluster inline|slices|workers PORT PROCESSES");

    pl_loop *loop;
    pl_abort stop = {0};
    check(pl_loop_new(&loop), "make a loop");
    stop_on_signals(loop, &stop);
    pl_op op = {.done = on_stopped, .abort = &stop};
    pl_cluster_options options = {
        .processes = (unsigned)processes,
        .listener = http_listen((uint16_t)port),
        .grace_ms = 10000,
        .body = serve,
        .on_event = on_event,
        .data = &mode,
    };
    pl_cluster_run(loop, &op, &options);
    check(pl_run(loop), "run the loop");
    close(options.listener);
    return pl_loop_free(loop);
}

/* The service of http.h in one process. Inline, /health stalls behind /report. */
#include "check.h"
#include "http.h"

int main(int argc, char **argv)
{
    int mode = argc == 3 ? parse_mode(argv[1]) : -1;
    long port = argc == 3 ? parse_number(argv[2], UINT16_MAX) : -1;
    if (mode < 0 || port < 0)
        errx(2, "usage: server inline|slices|workers PORT");

    pl_loop *loop;
    pl_abort stop = {0};
    check(pl_loop_new(&loop), "make a loop");
    stop_on_signals(loop, &stop);
    int status = http_serve(loop, http_listen((uint16_t)port), (enum mode)mode, &stop);
    pl_loop_free(loop);
    return status;
}

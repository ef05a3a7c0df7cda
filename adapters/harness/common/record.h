/*
 * The memory that a parent shares with one child. It outlives the child, however that ends. The
 * loop under test can scribble on it, so the parent trusts no length or index in it.
 */
#ifndef COMMON_RECORD_H
#define COMMON_RECORD_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    RECORD_FD = 3, /* where the child finds it */
    SERVER_FD = 4, /* a fork server's socket */
    RECORD_FRAMES = 16,
};

enum record_state {
    RECORD_OPEN,        /* the child did not get to say how it ended */
    RECORD_COMPLETE,    /* the only state that is a result */
    RECORD_UNSUPPORTED, /* the library cannot do what was asked */
    RECORD_FAILED,      /* the work could not be done */
    RECORD_REJECTED,    /* the adapter is not valid input */
    RECORD_WRONG,       /* the child saw the loop misbehave, and could not go on */
    RECORD_BROKEN,      /* the loop gave up, though it lacked nothing */
    RECORD_STUCK,       /* the child saw that the run would never end */
    RECORD_REPORTED,    /* the loop reported a failure that had been injected */
};

struct stack_frame {
    char object[256]; /* the path of the executable or library, or empty after the last frame */
    char symbol[56];  /* if that exports one for the address */
    uint64_t offset;
};

/* A fork server sends one of these when it is ready, and one after each run. */
struct server_reply {
    int status;       /* of the run's process, as waitpid gives it */
    int error;        /* of fork, or 0 */
    int has_children; /* the run has left some behind */
};

struct record {
    int parent;         /* 0 if a wrapper stands between the two */
    _Atomic int pid;    /* of the child */
    bool serves_forks;  /* see child/fork_server.h */
    bool has_started;   /* the child has, which a wrapper such as a debugger may not let it */
    bool describe_only; /* the payload is a struct description, which the child fills in */
    enum record_state state;
    char message[1024];
    char shortage[128];   /* a call that the machine refused for lack of resources, or empty */
    char injection[96];   /* how the library's calls were made to fail, or empty */
    char failed_call[24]; /* the last call that did fail for that reason, or empty */
    struct stack_frame frames[RECORD_FRAMES]; /* of a crash, innermost first */
    alignas(64) unsigned char payload[];      /* the request and its results: each program's own */
};

#endif

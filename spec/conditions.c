#include "spec/conditions.h"

#include <stddef.h>

const char *const clock_names[] = {"real", "simulated", "prefer-simulated", NULL};
const char *const injection_names[] = {"EINTR",         "EMFILE", "ENOMEM", "ENOSPC", "io_uring",
                                       "io_uring-trap", "EAGAIN", "short",  NULL};

const char *const feature_names[] = {
    "queues", "jobs", "hooks",    "watchers", "streams",  "signals", "wake-ups", "threads", "turns",
    "free",   "many", "failures", "tcp",      "children", "fork",    "race",     NULL};

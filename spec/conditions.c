#include "spec/conditions.h"

#include <stddef.h>

const char *const clock_names[] = {"real", "simulated", "prefer-simulated", NULL};
const char *const injection_names[] = {"EINTR",    "EMFILE",        "ENOMEM", "ENOSPC",
                                       "io_uring", "io_uring-trap", NULL};

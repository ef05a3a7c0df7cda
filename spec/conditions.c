#include "spec/conditions.h"

#include <stddef.h>

const char *const clock_names[] = {"real", "simulated", NULL};
const char *const injection_names[] = {"EINTR", "EMFILE", "ENOMEM", "ENOSPC", "io_uring", NULL};

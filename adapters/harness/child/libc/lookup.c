/* The lookup of a host name, which is how some libraries are given a slow job. */
#include "adapters/harness/child/libc/replace.h"

#include <netdb.h>
#include <stdio.h>

REPLACEMENT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                            struct addrinfo **result)
{
    void *job;
    if (name == NULL || sscanf(name, LC_JOB_HOST_NAME, &job) != 1)
        return REAL(getaddrinfo)(name, service, hints, result);
    lc_notify(job, LC_WORK);
    return EAI_NONAME;
}

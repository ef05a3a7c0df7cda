#include "spec/verdict.h"

#include <stddef.h>

const char *const verdict_names[] = {"pass",    "differs", "unsupported", "fail",
                                     "timeout", "crash",   "error",       NULL};

enum verdict verdict_of(enum ending ending, enum severity severity)
{
    switch (ending) {
    case ENDING_COMPLETE:
    case ENDING_REPORTED:
        if (severity == SEVERITY_NONE)
            return VERDICT_PASS;
        return severity == SEVERITY_CLAIMED ? VERDICT_FAIL : VERDICT_DIFFERS;
    case ENDING_UNSUPPORTED:
        return VERDICT_UNSUPPORTED;
    case ENDING_FAILED:
    case ENDING_REJECTED:
        return severity == SEVERITY_CLAIMED ? VERDICT_FAIL : VERDICT_ERROR;
    case ENDING_WRONG:
        return VERDICT_FAIL;
    case ENDING_CRASHED:
        return VERDICT_CRASH;
    case ENDING_TIMED_OUT:
        return VERDICT_TIMEOUT;
    case ENDING_WAITING:
        return severity == SEVERITY_CLAIMED ? VERDICT_TIMEOUT : VERDICT_DIFFERS;
    }
    return VERDICT_ERROR;
}

bool verdict_is_failure(enum verdict verdict)
{
    return verdict == VERDICT_FAIL || verdict == VERDICT_TIMEOUT || verdict == VERDICT_CRASH;
}

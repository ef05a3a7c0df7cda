#include "spec/lang/statement.h"

#include <signal.h>

static const struct choice direction_choices[] = {
    {"read", LC_READABLE},
    {"write", LC_WRITABLE},
    {"both", LC_READABLE | LC_WRITABLE},
    {NULL, 0},
};

static const struct choice open_choices[] = {
    {"unix", CHANNEL_UNIX},
    {"tcp", CHANNEL_TCP},
    {"pipe", CHANNEL_PIPE},
    {"passing", CHANNEL_PASSING},
    {NULL, 0},
};

static const struct choice listen_choices[] = {
    {"unix", CHANNEL_UNIX},
    {"tcp", CHANNEL_TCP},
    {"abstract", CHANNEL_ABSTRACT},
    {NULL, 0},
};

static const struct choice nowhere_choices[] = {
    {"unix", CHANNEL_UNIX},
    {"tcp", CHANNEL_TCP},
    {"full", CHANNEL_FULL},
    {NULL, 0},
};

/* Every library can watch these. */
static const struct choice signal_choices[] = {
    {"usr2", SIGUSR2}, {"hup", SIGHUP}, {"term", SIGTERM}, {"winch", SIGWINCH}, {NULL, 0},
};

static const struct choice kill_choices[] = {
    {"term", SIGTERM}, {"kill", SIGKILL}, {"stop", SIGSTOP}, {"cont", SIGCONT}, {NULL, 0},
};

static const struct choice outcome_choices[] = {
    {"success", GOT_SUCCESS},    {"error", GOT_ERROR},
    {"data", GOT_DATA},          {"end", GOT_END},
    {"writable", LC_WRITABLE},   {"descriptor", GOT_DESCRIPTOR},
    {"cancelled", LC_CANCELLED}, {NULL, 0},
};

#define SYNTAX(id, name, ...) {.keyword = name, __VA_ARGS__},
const struct syntax syntax[OP_COUNT] = {STATEMENTS(SYNTAX)};

bool statement_is_tcp(const struct statement *statement)
{
    return op_makes(statement->op, SOCKET_KINDS) && syntax[statement->op].choices != NULL &&
           statement->number == CHANNEL_TCP;
}

uint64_t statement_argument(const struct statement *statement)
{
    const unsigned variant = syntax[statement->op].variant;
    switch (statement->op) {
    case OP_TIMEOUT:
    case OP_INTERVAL:
    case OP_WRITE:
    case OP_CHILD:
        return statement->number;
    case OP_TIMEOUT_LONGEST:
        return LARGEST_DELAY;
    case OP_PASS:
        return statement->number | WITH_DESCRIPTOR;
    case OP_CHILD_WAITING:
        return statement->number | WAITS_FOR_INPUT;
    case OP_CHILD_MISSING:
        return STATUS_MISSING;
    case OP_CHILD_CAT:
        return WAITS_FOR_INPUT | ECHOES;
    case OP_WATCH_SAME:
        return variant | statement->number;
    default:
        if (statement->op == OP_OPEN && statement->number == CHANNEL_PIPE)
            return IS_PIPE;
        return variant | (statement_is_tcp(statement) ? IS_TCP : 0U);
    }
}

#include "suites/child/object.h"

#include <errno.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/scheduler/scheduler.h"

struct scenario scenario = {.peers = PEERS_INIT};

__attribute__((constructor)) void scenario_reset_locks(void)
{
    scenario.senders_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    scenario.progress_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    scenario.progress = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

struct object *object_new(const struct statement *statement)
{
    struct object *object = host_allocate(sizeof *object);
    *object = (struct object){.statement = statement, .older = scenario.newest, .fd = -1};
    object->handle =
        handle_new(scenario.loop, syntax[statement->op].makes, scenario.callback, object);
    object->handle->argument = statement_argument(statement);
    scenario.newest = scenario.named[statement->word] = object;
    return object;
}

struct object *object_of(const struct handle *handle)
{
    return handle->callback == scenario.callback ? handle->data : NULL;
}

/* The callback for its only send shows that the library has that send in hand. */
static bool clear_under_last_send(struct object *object)
{
    pthread_mutex_lock(&scenario.progress_lock);
    const bool is_answered = scheduler_is_on && object->handle->id.kind == KIND_WAKE &&
                             object->sends == 1 && object->calls == 1;
    object->is_cleared |= is_answered;
    pthread_mutex_unlock(&scenario.progress_lock);
    return is_answered;
}

void object_set_cleared(struct object *object, bool is_cleared)
{
    if (is_cleared && clear_under_last_send(object))
        return;
    pthread_rwlock_wrlock(&scenario.senders_lock);
    object->is_cleared = is_cleared;
    pthread_rwlock_unlock(&scenario.senders_lock);
}

bool object_note_send(struct object *object)
{
    pthread_mutex_lock(&scenario.progress_lock);
    const bool is_open = !object->is_cleared;
    object->sends += is_open;
    pthread_mutex_unlock(&scenario.progress_lock);
    return is_open;
}

int object_connect(struct object *object, enum channel channel)
{
    object->peer = host_allocate(sizeof *object->peer);
    return host_require(peer_open(object->peer, channel), "open a connection");
}

void objects_close(void)
{
    for (struct object *object = scenario.newest; object != NULL; object = object->older) {
        if (object->fd >= 0)
            close(object->fd);
        if (object->peer != NULL)
            peer_close(object->peer);
        if (object->endpoint != NULL)
            endpoint_close(object->endpoint);
    }
    scenario.newest = NULL;
}

int require_call(int result, const char *action)
{
    return host_require(result < 0 ? -errno : result, action);
}

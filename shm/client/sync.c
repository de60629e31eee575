/* The commit point for durable timers: take a ticket, ring the journal, and see it served. */
#include <string.h>

#include "shm/client/client.h"
#include "shm/segment/futex.h"

/* A daemon that has been silent for this long is worth asking the kernel about. */
#define SILENCE_NS (20 * MILLISECOND)

static int check_sync(const due_client *client)
{
    int status = client_check(client, CAN_ARM);
    if (status == 0 && !LOAD(client->holder.segment.pulse->durable))
        return fail(DUE_ENOSTATE, "the daemon was started without --state-dir");
    return status;
}

int due_sync_start(due_client *client, uint64_t *ticket)
{
    if (!ticket)
        return fail(DUE_EINVAL, "`ticket` is NULL");
    *ticket = 0;
    int status = check_sync(client);
    if (status < 0)
        return status;
    struct sync_requests *requests = client->holder.segment.sync;
    /* Pairs with the acquire in the journal's commit, which then sees our marks. */
    *ticket = FETCH_ADD(requests->tickets, 1) + 1;
    if (!client->host)
        futex_ring(&requests->bell);
    return 0;
}

/* A standby takes the serving lock before it drops its own, so we ask in the other order. */
static bool nobody_will_serve(const due_client *client)
{
    int64_t heartbeat = LOAD(client->holder.segment.pulse->heartbeat);
    return nanos_sub(client_now(client, DUE_MONOTONIC), heartbeat) > SILENCE_NS &&
           !instance_is_locked(&client->instance, LOCK_STANDBY) &&
           !instance_is_locked(&client->instance, LOCK_SERVING);
}

int due_sync_poll(due_client *client, uint64_t ticket)
{
    int status = check_sync(client);
    if (status < 0)
        return status;
    const struct journal_status *journal = client->holder.segment.journal;
    if (!ticket || ticket > LOAD(client->holder.segment.sync->tickets))
        return fail(DUE_EINVAL, "the ticket did not come from due_sync_start");
    bool abandoned = !client->host && nobody_will_serve(client);
    /* Both pair with the releases in the journal's report. */
    bool refused = LOAD_ACQUIRE(journal->refused) >= ticket;
    int error = LOAD(journal->error);
    if (client->host || LOAD_ACQUIRE(journal->synced) >= ticket)
        return 1;
    if (refused)
        return failf(DUE_EIO, "the journal could not be written: %s", strerror(error));
    return abandoned ? fail(DUE_ENODAEMON, "the daemon has died or stopped: nothing reaches the "
                                           "disk until one serves again")
                     : 0;
}

int due_sync(due_client *client, int64_t timeout_ns)
{
    uint64_t ticket;
    int status = due_sync_start(client, &ticket);
    if (status < 0)
        return status;
    const uint32_t *progress = &client->holder.segment.journal->progress;
    int64_t until = timeout_ns < 0 ? NEVER : nanos_add(due_now(client), timeout_ns);
    for (;;) {
        uint32_t seen = LOAD_ACQUIRE(*progress); /* pairs with futex_ring */
        if ((status = due_sync_poll(client, ticket)))
            return status < 0 ? status : 0;
        int64_t left = nanos_sub(until, due_now(client));
        if (left <= 0)
            return fail(DUE_ETIMEDOUT, "the changes are not yet known to be on disk");
        futex_await(progress, seen, earlier(left, SILENCE_NS));
    }
}

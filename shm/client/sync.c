/* The commit point for durable timers. */
#include "shm/client/client.h"

int due_sync_start(due_client *client, uint64_t *ticket)
{
    int status = client_check(client, CAN_ARM);
    if (status < 0 || !ticket)
        return status < 0 ? status : fail(DUE_EINVAL, "`ticket` is NULL");
    *ticket = 0;
    return client->host ? 0 : fail(DUE_ENOSTATE, "the daemon was started without --state-dir");
}

int due_sync_poll(due_client *client, uint64_t ticket)
{
    int status = due_sync_start(client, &ticket);
    return status < 0 ? status : 1;
}

int due_sync(due_client *client, int64_t timeout_ns)
{
    (void)timeout_ns;
    return due_sync_start(client, &(uint64_t){0});
}

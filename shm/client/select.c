/* The calls that pick timers by key or by group, and not by id. */
#include "shm/client/announce.h"
#include "shm/client/change.h"
#include "shm/client/record.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"

static int check_key(due_client *client, uint32_t ability, due_channel *channel, uint64_t key)
{
    int status = client_check(client, ability);
    if (status < 0 || (status = client_resolve_channel(client, channel)) < 0)
        return status;
    return key ? 0 : fail(DUE_EINVAL, "0 is not a key");
}

static int no_such_key(void)
{
    return fail(DUE_ENOTPENDING, "the channel has no pending timer with this key");
}

int due_find_key(due_client *client, due_channel channel, uint64_t key, due_timer *out)
{
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    *out = 0;
    int status = check_key(client, CAN_LOOK, &channel, key);
    if (status < 0)
        return status;
    *out = key_find(&client->holder.segment, channel, key);
    return *out ? 0 : no_such_key();
}

int due_cancel_key(due_client *client, due_channel channel, uint64_t key)
{
    int status = check_key(client, CAN_ARM, &channel, key);
    if (status < 0)
        return status;
    for (due_timer id; (id = key_contest(&client->holder, channel, key, NO_SLOT));) {
        client->recording.cancel_cause = CANCEL_BY_KEY;
        status = due_cancel(client, id);
        client->recording.cancel_cause = CANCEL_BY_ID;
        if (status != DUE_ENOTPENDING)
            return status;
    }
    return no_such_key();
}

static int check_group(const due_client *client, uint64_t group)
{
    int status = client_check(client, CAN_ARM);
    return status < 0 || group ? status : fail(DUE_EINVAL, "0 is not a group");
}

/* The group's next timer at or after `*index`, or 0. */
static due_timer next_member(const struct segment *segment, uint64_t group, uint32_t *index)
{
    struct timer timer;
    while (*index < segment->geometry.timers) {
        uint32_t each = (*index)++;
        if (LOAD(segment->slots[each].shape) & SHAPE_SERIES && timer_read(segment, each, &timer) &&
            timer.series.group == group)
            return make_id(timer.control, each);
    }
    return 0;
}

static bool void_group(due_client *client, uint64_t group, bool close)
{
    RECORDED_CALL(client);
    record_moment(client, NULL);
    intend(client, TOUCHING_GROUP);
    bool done = group_cancel(&client->holder.segment, group, close);
    /* A simulation sweeps old records away far less often than a daemon. */
    if (!done && client->host && client->host->catch_up(client, CATCH_UP_AND_SWEEP))
        done = group_cancel(&client->holder.segment, group, close);
    intend(client, NO_SLOT);
    if (done)
        record_group(client, group, close ? GROUP_BY_CLOSE : GROUP_BY_CANCEL);
    return done;
}

static int cancel_group(due_client *client, uint64_t group, bool close)
{
    int status = check_group(client, group);
    if (status < 0)
        return status;
    if (void_group(client, group, close))
        return 0;
    /* No room for its record. A kill switch has to work all the same, however slowly. */
    uint32_t index = 0;
    for (due_timer id; (id = next_member(&client->holder.segment, group, &index));)
        due_cancel(client, id);
    return close ? fail(DUE_EFULL, "the group's timers are cancelled, but it is still open: "
                                   "too many groups are closed")
                 : 0;
}

int due_cancel_group(due_client *client, uint64_t group)
{
    return cancel_group(client, group, false);
}

int due_close_group(due_client *client, uint64_t group)
{
    return cancel_group(client, group, true);
}

int due_reopen_group(due_client *client, uint64_t group)
{
    int status = check_group(client, group);
    if (status < 0)
        return status;
    RECORDED_CALL(client);
    record_moment(client, NULL);
    intend(client, TOUCHING_GROUP);
    group_reopen(&client->holder.segment, group);
    intend(client, NO_SLOT);
    record_group(client, group, GROUP_BY_REOPEN);
    return 0;
}

int due_set_group_urgent(due_client *client, uint64_t group, int urgent)
{
    int count = check_group(client, group);
    uint32_t index = 0;
    for (due_timer id; count >= 0 && (id = next_member(&client->holder.segment, group, &index));)
        count += due_set_urgent(client, id, urgent) == 0;
    return count;
}

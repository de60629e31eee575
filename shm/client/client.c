/* A client's life cycle, and the calls that only ask about the instance. */
#include "shm/client/client.h"

#include <string.h>
#include <sys/timex.h>
#include <unistd.h>

#include "shm/segment/carver.h"

static void lay_out(due_client *client, struct carver *carver, uint32_t timers, bool reads)
{
    carve(carver, 1, sizeof *client);
    client->info_bytes = carve(carver, 1, INFO_BYTES);
    if (reads)
        reader_lay_out(&client->reader, carver, timers);
}

due_client *client_create(const struct segment *segment, struct client_host *host, bool reads)
{
    size_t page = (size_t)getpagesize();
    due_client measured;
    struct carver carver = {0};
    lay_out(&measured, &carver, segment->geometry.timers, reads);
    char *memory = map_private(page + carver.used);
    if (!memory)
        return NULL;
    due_client *client = (due_client *)(memory + page);
    lay_out(client, &(struct carver){memory + page, 0}, segment->geometry.timers, reads);
    client->memory_size = page + carver.used;
    client->host = host;
    client->holder.segment = *segment;
    client->wake = client->instance.directory = -1;
    client->sleeper = (struct sleeper){.bell = -1, .timer = -1, .epoll = -1};
    /* A simulation is private memory, so a forked child has a sound copy of its own. */
    if (!host && madvise(memory, page, MADV_WIPEONFORK) < 0) {
        client_free(client);
        return NULL;
    }
    *client_abilities(client) = CAN_LOOK;
    return client;
}

void client_join(due_client *client, uint32_t place, uint32_t channel)
{
    struct segment segment = client->holder.segment;
    holder_init(&client->holder, &segment, place);
    client->place = &segment.places[place];
    client->order = client->holder.born;
    client->channel = channel;
    client->channels_seen = segment_channel_count(&segment);
    *client_abilities(client) |= CAN_ARM | CAN_ARM_PLAINLY;
    if (!channel)
        return;
    reader_join(client);
    *client_abilities(client) |= client->host ? CAN_READ : CAN_READ | CAN_POLL_LIVE;
}

void client_leave(due_client *client)
{
    holder_empty_cache(&client->holder);
    STORE_RELEASE(client->place->client.closed, 1); /* pairs with engine_depart */
    /* The daemon may have seen `closed`, and given the place to another. */
    SWAP(client->holder.segment.born[client->holder.place], client->holder.born, UINT64_MAX);
}

void client_free(due_client *client)
{
    munmap((char *)client - getpagesize(), client->memory_size);
}

int client_refusal(const due_client *client)
{
    if (!client)
        return fail(DUE_EINVAL, "the client is NULL");
    if (!*client_abilities(client))
        return fail(DUE_EFORKED,
                    "the client belongs to the parent process: open one after the fork");
    if (LOAD(client->holder.segment.pulse->destroyed))
        return fail(DUE_EDESTROYED, "the instance was destroyed: close the client, and open again");
    if (!(*client_abilities(client) & CAN_ARM))
        return fail(DUE_EINVAL, "the client was opened with DUE_OPEN_INSPECT, and can only look");
    return fail(DUE_EINVAL, "the client was opened without a channel, and has nothing to read");
}

int client_resolve_channel(due_client *client, due_channel *channel)
{
    if (!*channel && !(*channel = client->channel))
        return fail(DUE_EINVAL, "the client has no channel of its own, so it must name one");
    if (*channel > client->channels_seen)
        client->channels_seen = segment_channel_count(&client->holder.segment);
    if (*channel > client->channels_seen)
        return fail(DUE_EINVAL, "no channel has this id: get one from due_find_channel");
    return 0;
}

int due_find_channel(due_client *client, const char *name, due_channel *out)
{
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    *out = DUE_NO_CHANNEL;
    int status = client_check(client, CAN_LOOK);
    if (status < 0 || (status = check_name("channel", name)) < 0)
        return status;
    uint32_t channel = segment_find_channel(&client->holder.segment, name);
    if (!channel)
        return failf(DUE_ENOCHANNEL, "there is no channel named %s", name);
    *out = channel;
    return 0;
}

int due_channel_name(due_client *client, due_channel channel, char out[DUE_NAME_MAX + 1])
{
    int status = client_check(client, CAN_LOOK);
    if (status < 0 || (status = client_resolve_channel(client, &channel)) < 0)
        return status;
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    segment_channel_name(&client->holder.segment, channel, out);
    return 0;
}

int due_health(due_client *client, due_health_report *out)
{
    int status = client_check(client, CAN_LOOK);
    if (status < 0 || !out)
        return status < 0 ? status : fail(DUE_EINVAL, "`out` is NULL");
    *out = (due_health_report){.backlog = client->channel ? reader_backlog(client) : 0};
    if (!client->host) {
        int64_t heartbeat = LOAD(client->holder.segment.pulse->heartbeat);
        out->heartbeat_age_ns = later(nanos_sub(client_now(client, DUE_MONOTONIC), heartbeat), 0);
    }
    return 0;
}

int64_t due_now(due_client *client)
{
    return client ? client_now(client, DUE_MONOTONIC) : read_clock(CLOCK_MONOTONIC);
}

int64_t due_now_on(due_client *client, uint32_t clock)
{
    static const due_client on_real_clock;
    if (clock > DUE_TAI)
        return fail(DUE_EINVAL, "the clock is not DUE_MONOTONIC, DUE_UTC or DUE_TAI");
    return client_now(client ? client : &on_real_clock, clock);
}

int due_clock_status(due_client *client, due_clock_report *out)
{
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    if (client && client->host) {
        int64_t leap_ns = client_now(client, DUE_TAI) - client_now(client, DUE_UTC);
        *out = (due_clock_report){.tai_offset_s = (int32_t)(leap_ns / SECOND), .synchronised = 1};
        return 0;
    }
    struct timex kernel = {0};
    int state = adjtimex(&kernel);
    if (state < 0)
        return fail_errno("reading the kernel's clock state");
    *out = (due_clock_report){kernel.esterror * MICROSECOND, kernel.maxerror * MICROSECOND,
                              kernel.tai, state != TIME_ERROR};
    return 0;
}

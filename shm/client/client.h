/* A client's private state. Only the thread that is using the client touches it. */
#pragma once

#include "shm/client/reader.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"
#include "shm/segment/instance.h"
#include "shm/segment/record_writer.h"
#include "shm/segment/timer.h"

enum { CAN_LOOK = 1, CAN_ARM = 2, CAN_READ = 4, CAN_POLL_LIVE = 8 };
enum { CAN_ARM_PLAINLY = 16, CAN_RECORD = 32 }; /* with CAN_ARM, one or the other */

enum catch_up { CATCH_UP_IF_WANTED, CATCH_UP_NOW, CATCH_UP_AND_SWEEP };

/* Stands in for the clock and the daemon in a simulation. */
struct client_host {
    int64_t now;
    bool (*catch_up)(due_client *client, enum catch_up how); /* true if the engine ran */
    int (*sleep)(due_client *client, int64_t until);         /* or until it has an event */
    int (*declare)(due_client *client, const char *name, due_channel *out);
    void (*leave)(due_client *client);
};

struct sleeper {
    int bell, timer, epoll;
    int64_t spin_ns;
    int64_t timer_at; /* what `timer` is set to */
    bool daemon_is_dead, death_is_reported;
};

struct client_recording {
    struct record_writer writer;
    uint64_t control; /* of the timer that is being changed, before the change */
    int64_t at, due;
    uint32_t cancel_cause;
};

struct due_client {
    struct client_host *host; /* NULL on the real clock */
    struct place *place;
    uint64_t order;         /* of the last arm */
    uint32_t channel;       /* that it reads, or 0 */
    uint32_t channels_seen; /* the instance has at least this many */
    struct holder holder;
    struct reader reader;
    struct sleeper sleeper;
    int wake;           /* the daemon's FIFO */
    uint32_t woken_nap; /* one write is enough for each of its naps */
    struct instance instance;
    int64_t patience_ns; /* for the daemon's answer to a request */
    char *info_bytes;    /* for the payloads of due_lookup and due_list */
    struct due_client *next_in_process;
    size_t memory_size;
    bool polled_since_sim_stop;
    bool in_sim_handler; /* like a thread that is busy, it gets no further event meanwhile */
    struct client_recording recording;
};

enum { INFO_BYTES = 4 * DUE_PAYLOAD_MAX };

/* CAN_* bits, kept just before the client in a page that a forked child sees as zeros. */
static inline uint32_t *client_abilities(const due_client *client)
{
    return (uint32_t *)client - 1;
}

HOT_INLINE bool client_can(const due_client *client, uint32_t ability)
{
    return client && *client_abilities(client) & ability &&
           !LOAD(client->holder.segment.pulse->destroyed);
}

/* Why client_can is false. */
int client_refusal(const due_client *client);

HOT_INLINE int client_check(const due_client *client, uint32_t ability)
{
    return LIKELY(client_can(client, ability)) ? 0 : client_refusal(client);
}

HOT_INLINE int64_t client_now(const due_client *client, uint32_t clock)
{
    if (UNLIKELY(client->host))
        return nanos_add(client->host->now, LOAD(client->holder.segment.pulse->offsets[clock]));
    return read_clock(clock == DUE_MONOTONIC ? CLOCK_MONOTONIC
                      : clock == DUE_UTC     ? CLOCK_REALTIME
                                             : CLOCK_TAI);
}

/* Turns 0 into the client's own channel, and checks that the channel exists. */
int client_resolve_channel(due_client *client, due_channel *channel);

/* The life cycle, shared by due_open and the simulations. NULL if there is no memory. */
due_client *client_create(const struct segment *segment, struct client_host *host, bool reads);
void client_join(due_client *client, uint32_t place, uint32_t channel);
void client_leave(due_client *client);
void client_free(due_client *client);

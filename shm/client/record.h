/*
 * What a client tells the recorder. A client that records lacks CAN_ARM_PLAINLY and CAN_POLL_LIVE,
 * so all its calls take the general functions, and the plain hot paths know nothing of recording.
 */
#pragma once

#include "shm/client/client.h"
#include "shm/segment/record_ring.h"

/* After client_join. Does nothing unless the instance records. */
int record_join(due_client *client);

/* Before client_leave, after which the ring may be another client's. */
void record_leave(due_client *client);

void record_call_ends(due_client *const *client);

static inline due_client *record_call_begins(due_client *client)
{
    if (LIKELY(!client_can(client, CAN_RECORD)))
        return NULL;
    record_writer_begin(&client->recording.writer);
    return client;
}

/* Lasts to the end of the block, which must hold no other. */
#define RECORDED_CALL(client)                                                        \
    __attribute__((cleanup(record_call_ends), unused)) due_client *const recorded_ = \
        record_call_begins(client)

/* Between reading a timer and the swap that changes it. NULL if there is no timer yet. */
static inline void record_moment(due_client *client, const struct timer *before)
{
    struct client_recording *recording = &client->recording;
    if (LIKELY(!recording->writer.ring))
        return;
    recording->writer.time = read_clock(CLOCK_MONOTONIC);
    recording->control = before ? before->control : 0;
    recording->at = before ? before->at : 0;
    recording->due = before ? timer_own_due(before) : 0;
}

/* After a change has succeeded and been announced. Each does nothing unless the client records. */
void record_arm(due_client *client, const struct timer *timer, const void *calendar);
void record_change(due_client *client, enum record_kind kind, const struct timer *after);
void record_delivery(due_client *client, const struct timer *after, const due_event *event,
                     int64_t now);
void record_group(due_client *client, uint64_t group, uint32_t cause);

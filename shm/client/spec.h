/* Checks a caller's spec, and turns it into a timer. Nothing shared changes here. */
#pragma once

#include "shm/client/client.h"

#define TWENTY_YEARS_NS (SECOND * 3600 * 24 * 7305)
#define EARLIEST_WALL_TIME_NS (TWENTY_YEARS_NS / 4) /* 1975: before it, an uptime by mistake */

/* Such a deadline is a time of another clock, given by mistake. */
HOT_INLINE bool is_far_from_monotonic(const due_client *client, int64_t at)
{
    uint64_t offset = (uint64_t)at - (uint64_t)LOAD(client->holder.segment.pulse->heartbeat);
    return offset + TWENTY_YEARS_NS > 2 * TWENTY_YEARS_NS;
}

int check_deadline(const due_client *client, uint32_t clock, int64_t at);

/* Fills in all but the slot, the control word and the order. `calendar` has CALENDAR_MAX_SIZE. */
int timer_from_spec(due_client *client, const due_spec *spec, struct timer *timer, void *calendar);

/* Fails as due_arm would, but for the channel, the key and room in the table. Arms nothing. */
int rehearse_arm(const due_client *client, const due_spec *spec);

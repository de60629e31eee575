/* What claiming an event and acknowledging it have in common. */
#pragma once

#include "core/recurrence.h"
#include "shm/client/client.h"

/* `calendar` is the timer's, from timer_read_bytes. A one-shot timer has no next. */
struct recurrence_step timer_step(const struct timer *timer, const void *calendar, int64_t now);

/* Moves a timer past its event: to its next occurrence, or to its end. False if it has changed. */
bool timer_pass(due_client *client, struct timer *timer, struct recurrence_step step, int64_t now);

int not_pending(void);

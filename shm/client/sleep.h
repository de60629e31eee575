/* A reader sleeps on one epoll descriptor, over its bell and a timer of its own. */
#pragma once

#include "shm/client/client.h"

int sleeper_open(struct sleeper *sleeper);

/*
 * Tells the daemon to ring for anything due before `until`. False if the doorbell has rung since
 * reader_upcoming, and the reader must look again instead of sleeping.
 */
bool reader_fall_asleep(due_client *client, int64_t until);

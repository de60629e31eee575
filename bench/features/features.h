/* Benchmarks of what only duering does, written straight against duering.h. */
#pragma once

#include "bench/harness/instance.h"

#define BATCH 64
#define HOUR (3600 * SECOND)

/* Arms `count` timers one to two hours off, and returns the last. */
due_timer arm_distant(due_client *client, int64_t count, uint32_t flags);

/* Starts a daemon with the `pending` setting's timers and `extra` free slots, and opens "reader".
 */
due_client *open_loaded(int64_t extra, unsigned how, pid_t *daemon);

/* Opens a client that only arms, and finds the channel "reader". */
due_client *open_sender(due_channel *reader);

/* Spins for the next event, which must have this tag. Returns the time of its arrival. */
int64_t await_event(due_client *client, uint64_t tag, due_event *event);

int64_t count_timers(due_client *client);

void run_repeating(void);
void run_neighbour(void);
void run_hop(void);
void run_takeover(void);
void run_dead_man(void);
void run_idle(void);
void run_memory(void);
void run_durable(void);
void run_cold_start(void);
void run_redis(void);
void run_simulation(void);
void run_command_line(void);

/*
 * A simulated instance for one test, with a client that reads the channel "desk" and another that
 * only arms. A suite starts with
 *
 *     TestSuite(name, .init = simulation_open, .fini = simulation_close, .timeout = 60);
 */
#pragma once

#include "core/nanos.h"
#include "tests/support/expect.h"

#define SIMULATED_UTC (1800000000 * SECOND) /* at time 0 */

enum { SIMULATED_TIMERS = 4096, SIMULATED_QUOTA = SIMULATED_TIMERS * 9 / 10 };

extern due_sim *simulation;
extern due_client *desk, *sender;
extern due_channel desk_channel;

void simulation_open(void);
void simulation_open_sized(uint32_t timers);
void simulation_close(void);

/* Closes the reader, and attaches a new one. */
void restart_desk(void);

/* Moves the clock, without polling. */
void advance_to(int64_t time);

/* Polls once. There must be an event. */
due_event take_event(void);

/* Arms to the desk's channel, unless the spec names another. It must succeed. */
due_timer arm_spec(due_client *client, due_spec spec);
#define arm(client, ...) arm_spec(client, (due_spec){__VA_ARGS__})

#define expect_no_event() cr_assert_eq(due_poll(desk, &(due_event){0}, 1), 0)

/* Arms until the table is full, cancels them all, and returns how many there were. */
int count_free_slots(due_client *client);

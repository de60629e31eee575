#include "tests/support/simulation.h"

due_sim *simulation;
due_client *desk, *sender;
due_channel desk_channel;

void simulation_open_sized(uint32_t timers)
{
    due_sim_options options = {.utc = SIMULATED_UTC, .timers = timers, .tai_offset_s = 37};
    expect_code(due_sim_open(&options, &simulation), 0);
    expect_code(due_sim_attach(simulation, "desk", &desk), 0);
    expect_code(due_sim_attach(simulation, NULL, &sender), 0);
    expect_code(due_find_channel(sender, "desk", &desk_channel), 0);
}

void simulation_open(void)
{
    simulation_open_sized(SIMULATED_TIMERS);
}

void simulation_close(void)
{
    due_close(desk);
    due_close(sender);
    due_sim_close(simulation);
    desk = sender = NULL;
    simulation = NULL;
}

void restart_desk(void)
{
    due_close(desk);
    expect_code(due_sim_attach(simulation, "desk", &desk), 0);
}

void advance_to(int64_t time)
{
    int status;
    while ((status = due_sim_advance(simulation, time)) > 0)
        ;
    expect_code(status, 0);
}

due_event take_event(void)
{
    due_event event;
    expect_code(due_poll(desk, &event, 1), 1);
    return event;
}

due_timer arm_spec(due_client *client, due_spec spec)
{
    due_timer timer;
    spec.to = spec.to ? spec.to : desk_channel;
    int status = due_arm(client, &spec, &timer);
    if (status < 0) /* an assertion that holds costs a message to the runner */
        cr_assert_fail("due_arm: %s", due_explain(status));
    return timer;
}

int count_free_slots(due_client *client)
{
    static due_timer timers[SIMULATED_TIMERS];
    due_spec spec = {.at = DUE_NEVER, .to = desk_channel};
    int count = 0;
    while (count < SIMULATED_TIMERS && due_arm(client, &spec, &timers[count]) == 0)
        count++;
    expect_code(due_cancel_batch(client, timers, count, NULL), count);
    return count;
}

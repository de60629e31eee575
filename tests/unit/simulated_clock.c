/* Moving the simulated clock in awkward ways, and where it might part from a live instance. */
#include "tests/support/simulation.h"

TestSuite(simulated_clock, .init = simulation_open, .fini = simulation_close, .timeout = 60);

static void close_simulation(due_client *client, const due_event *event, void *context)
{
    (void)client, (void)event, (void)context;
    due_sim_close(simulation);
    simulation = NULL;
}

Test(simulated_clock, closing_it_in_a_handler_ends_the_advance)
{
    arm(desk, .every = MILLISECOND);
    expect_code(due_sim_set_handler(desk, close_simulation, NULL), 0);
    expect_code(due_sim_advance(simulation, SECOND), DUE_EDESTROYED);
}

static void wait_for_a_reply(due_client *client, const due_event *event, void *replies)
{
    static bool running;
    (void)client, (void)event;
    cr_assert_not(running);
    running = true;
    expect_code(due_wait(replies, &(due_event){0}, 1, 10 * MILLISECOND), 0);
    running = false;
}

Test(simulated_clock, a_handler_that_waits_is_not_entered_again)
{
    due_client *replies;
    expect_code(due_sim_attach(simulation, "replies", &replies), 0);
    arm(desk, .every = MILLISECOND);
    expect_code(due_sim_set_handler(desk, wait_for_a_reply, replies), 0);
    expect_code(due_sim_advance(simulation, 5 * MILLISECOND), 0);
    expect_code(due_now(desk), 21 * MILLISECOND); /* the events of 1 ms and 2 ms, 10 ms each */
    due_close(replies);
}

Test(simulated_clock, it_stops_again_for_an_event_that_was_put_back)
{
    arm(desk, .after = MILLISECOND, .flags = DUE_ACK);
    expect_code(due_sim_advance(simulation, SECOND), 1);
    due_event event = take_event();
    expect_code(due_rearm(desk, event.timer, event.at), 0);
    expect_code(due_sim_advance(simulation, SECOND), 1);
    expect_code(due_now(desk), MILLISECOND);
}

Test(simulated_clock, cancelled_groups_leave_room_for_a_kill_switch)
{
    for (uint64_t group = 1; group <= 10 * SIMULATED_TIMERS; group++) {
        expect_code(due_close_group(desk, group), 0);
        expect_code(due_reopen_group(desk, group), 0);
        advance_to(due_now(desk) + MILLISECOND);
    }
}

Test(simulated_clock, a_wait_goes_past_the_events_of_a_reader_that_does_not_poll)
{
    due_client *idle;
    due_event event;
    expect_code(due_sim_attach(simulation, "idle", &idle), 0);
    expect_code(due_arm(idle, &(due_spec){.after = 10 * SECOND}, NULL), 0);
    arm(desk, .after = 60 * SECOND);
    expect_code(due_wait(desk, &event, 1, -1), 1);
    expect_code(due_now(desk), 60 * SECOND);
    expect_code(due_wait(desk, &event, 1, -1), DUE_ENOTPENDING);
    expect_code(due_poll(idle, &event, 1), 1);
    due_close(idle);
}

Test(simulated_clock, a_reader_flooded_with_moves_does_not_hold_the_clock)
{
    arm(sender, .at = 900 * MILLISECOND);
    due_timer moved = arm(sender, .at = 800 * MILLISECOND);
    for (int i = 1; i <= 8 * SIMULATED_TIMERS; i++) {
        expect_code(due_rearm(sender, moved, 800 * MILLISECOND - i), 0);
        advance_to(0);
    }
    advance_to(SECOND);
    cr_assert_eq(take_event().timer, moved);
}

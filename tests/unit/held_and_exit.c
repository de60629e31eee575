/* Acknowledgements and the timers that watch their client, on the simulated clock. */
#include "tests/support/simulation.h"

TestSuite(held_and_exit, .init = simulation_open, .fini = simulation_close, .timeout = 60);

Test(held_and_exit, a_held_event_comes_again_to_the_next_reader)
{
    due_timer timer = arm(sender, .after = SECOND, .flags = DUE_ACK);
    due_info info;
    expect_code(due_ack(desk, timer), DUE_ENOTPENDING);
    advance_to(SECOND);
    cr_assert_eq(take_event().flags, DUE_EVENT_HELD);
    advance_to(1000 * SECOND);
    expect_no_event();
    expect_code(due_lookup(desk, timer, &info), 0);
    cr_assert(info.held && info.held_since == SECOND && info.deliveries == 1);
    restart_desk();
    due_event event = take_event();
    cr_assert(event.timer == timer && event.at == SECOND && event.deliveries == 2);
    expect_code(due_ack(sender, timer), 0);
    expect_code(due_ack(sender, timer), DUE_ENOTPENDING);
    restart_desk();
    expect_no_event();
}

Test(held_and_exit, a_lease_brings_it_back_until_it_is_cancelled)
{
    for (int64_t lease = MILLISECOND; lease <= 100 * SECOND; lease *= 100) {
        int64_t start = due_now(desk);
        due_timer timer = arm(desk, .lease = lease, .flags = DUE_ACK);
        for (int delivery = 1; delivery <= 300; delivery++) {
            due_event event;
            if (due_wait(desk, &event, 1, -1) != 1 || event.at != start ||
                event.deliveries != earlier(delivery, 255) ||
                due_now(desk) != start + (delivery - 1) * lease)
                cr_assert_fail("delivery %d with a lease of %ld", delivery, lease);
        }
        expect_code(due_cancel(desk, timer), 0);
    }
}

Test(held_and_exit, rearm_puts_a_held_event_off)
{
    due_timer timer = arm(desk, .flags = DUE_ACK);
    take_event();
    expect_code(due_rearm_after(desk, timer, 5 * SECOND), 0);
    advance_to(5 * SECOND);
    cr_assert_eq(take_event().deliveries, 2);
}

Test(held_and_exit, a_periodic_timer_waits_for_each_acknowledgement)
{
    due_timer timer = arm(desk, .every = SECOND, .flags = DUE_ACK);
    advance_to(2 * SECOND);
    cr_assert_eq(take_event().missed, 1);
    advance_to(5 * SECOND);
    expect_no_event();
    expect_code(due_ack(desk, timer), 0);
    due_event event = take_event();
    cr_assert(event.at == 3 * SECOND && event.missed == 2 && event.occurrence == 2);
    cr_assert_eq(event.deliveries, 1);
}

Test(held_and_exit, closing_fires_some_timers_and_cancels_others)
{
    due_timer watch = arm(sender, .at = DUE_NEVER, .flags = DUE_FIRE_ON_EXIT);
    arm(sender, .after = 10 * SECOND + 1, .flags = DUE_CANCEL_ON_EXIT);
    due_timer own = arm(desk, .after = 20 * SECOND, .flags = DUE_CANCEL_ON_EXIT);
    advance_to(10 * SECOND);
    due_close(sender);
    expect_code(due_sim_attach(simulation, NULL, &sender), 0);
    expect_code(due_rearm_after(sender, watch, SECOND), DUE_ETRIPPED);
    due_event event = take_event();
    cr_assert(event.timer == watch && event.at == 10 * SECOND && event.reason == DUE_REASON_CLOSED);
    advance_to(20 * SECOND);
    cr_assert_eq(take_event().timer, own);
    expect_no_event();
}

Test(held_and_exit, a_late_heartbeat_cannot_undo_the_trip)
{
    due_timer watch = arm(sender, .after = SECOND, .flags = DUE_FIRE_ON_EXIT);
    advance_to(SECOND - 1);
    expect_code(due_rearm(sender, watch, 2 * SECOND), 0);
    advance_to(2 * SECOND);
    expect_code(due_rearm_after(sender, watch, SECOND), DUE_ETRIPPED);
    due_event event = take_event();
    cr_assert(event.at == 2 * SECOND && event.reason == DUE_REASON_DEADLINE);
}

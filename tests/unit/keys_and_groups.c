/* Keys, groups and priorities, on the simulated clock. */
#include "tests/support/simulation.h"

TestSuite(keys_and_groups, .init = simulation_open, .fini = simulation_close, .timeout = 60);

Test(keys_and_groups, a_retried_arm_gets_the_first_id)
{
    due_timer first = arm(desk, .after = SECOND, .key = 7), again;
    restart_desk();
    expect_code(due_arm(desk, &(due_spec){.after = 2 * SECOND, .key = 7}, &again), DUE_EEXIST);
    cr_assert_eq(again, first);
    advance_to(5 * SECOND);
    cr_assert_eq(take_event().key, 7);
    expect_no_event();
    cr_assert_neq(arm(desk, .key = 7), first);
}

Test(keys_and_groups, a_key_belongs_to_its_channel)
{
    due_channel other;
    due_timer found;
    expect_code(due_declare_channel(desk, "other", &other), 1);
    due_timer here = arm(desk, .key = 7), there = arm(desk, .key = 7, .to = other);
    expect_code(due_cancel_key(sender, other, 7), 0);
    expect_code(due_cancel(desk, there), DUE_ENOTPENDING);
    expect_code(due_find_key(desk, other, 7, &found), DUE_ENOTPENDING);
    expect_code(due_find_key(desk, 0, 7, &found), 0);
    cr_assert_eq(found, here);
}

Test(keys_and_groups, replacing_is_opt_in)
{
    arm(desk, .after = SECOND, .key = 7, .tag = 1);
    arm(sender, .after = 2 * SECOND, .key = 7, .tag = 2, .flags = DUE_REPLACE);
    advance_to(5 * SECOND);
    cr_assert_eq(take_event().tag, 2);
    expect_no_event();
}

Test(keys_and_groups, a_table_full_of_keys_still_knows_each)
{
    for (uint64_t base = 0; base < 5 * SIMULATED_QUOTA; base += SIMULATED_QUOTA) {
        int known = 0;
        for (uint64_t key = 1; key <= SIMULATED_QUOTA; key++)
            arm(desk, .after = SECOND, .key = base + key);
        expect_code(due_arm(desk, &(due_spec){.key = base + 1}, NULL), DUE_EEXIST);
        for (uint64_t key = 1; key <= SIMULATED_QUOTA; key++)
            known += due_cancel_key(sender, desk_channel, base + key) == 0;
        cr_assert_eq(known, SIMULATED_QUOTA);
    }
}

Test(keys_and_groups, cancelling_a_group_takes_back_due_events_and_spares_later_arms)
{
    due_timer due = arm(desk, .group = 5, .key = 1), spared = arm(desk, .group = 6);
    due_timer repeating = arm(desk, .group = 5, .every = SECOND);
    expect_code(due_cancel_group(sender, 5), 0);
    expect_code(due_cancel(desk, due), DUE_ENOTPENDING);
    expect_code(due_rearm(desk, repeating, 1), DUE_ENOTPENDING);
    due_timer fresh = arm(desk, .group = 5, .key = 1, .after = 5000 * SECOND);
    advance_to(5000 * SECOND);
    cr_assert(take_event().timer == spared && take_event().timer == fresh);
    expect_no_event();
}

Test(keys_and_groups, a_closed_group_refuses_arms_until_it_reopens)
{
    arm(desk, .group = 5, .after = SECOND);
    expect_code(due_close_group(sender, 5), 0);
    advance_to(5000 * SECOND);
    expect_code(due_cancel_group(sender, 5), 0);
    expect_code(due_arm(desk, &(due_spec){.group = 5}, NULL), DUE_ECLOSED);
    expect_code(due_reopen_group(desk, 5), 0);
    expect_no_event();
    arm(desk, .group = 5);
    cr_assert_eq(take_event().group, 5);
}

Test(keys_and_groups, a_group_for_each_order_uses_nothing_up)
{
    for (uint64_t order = 1; order <= 20000; order++) {
        arm(desk, .group = order, .after = SECOND);
        if (due_cancel_group(desk, order) < 0)
            cr_assert_fail("order %lu", order);
    }
    advance_to(SECOND);
    expect_no_event();
    cr_assert_eq(count_free_slots(desk), SIMULATED_QUOTA);
}

Test(keys_and_groups, a_kill_switch_cancels_even_when_it_cannot_close)
{
    uint64_t group = 0;
    int status;
    do
        arm(desk, .group = ++group);
    while ((status = due_close_group(desk, group)) == 0);
    expect_code(status, DUE_EFULL);
    expect_no_event();
}

Test(keys_and_groups, an_urgent_event_overtakes_a_backlog_longer_than_the_ring)
{
    due_timer last = 0;
    for (int i = 0; i < 3000; i++)
        last = arm(sender, .at = 2 * SECOND, .tag = i);
    due_timer demoted = arm(sender, .at = 2 * SECOND, .tag = 3000, .flags = DUE_URGENT);
    arm(sender, .at = 2 * SECOND, .group = 4);
    advance_to(3 * SECOND);
    due_timer urgent = arm(sender, .flags = DUE_URGENT);
    expect_code(due_set_urgent(sender, last, 1), 0);
    expect_code(due_set_urgent(sender, demoted, 0), 0);
    expect_code(due_set_group_urgent(sender, 4, 1), 1);
    cr_assert(take_event().timer == last && take_event().group == 4);
    due_event event = take_event();
    cr_assert(event.timer == urgent && event.flags == DUE_EVENT_URGENT);
    uint64_t in_order = 0;
    while (due_poll(desk, &event, 1) == 1 && event.tag == in_order)
        in_order++;
    cr_assert(in_order == 2999 && event.timer == demoted);
}

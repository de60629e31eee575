/* Arming, cancelling, rearming and reading one-shot timers, on the simulated clock. */
#include <string.h>

#include "tests/support/simulation.h"

TestSuite(one_shot, .init = simulation_open, .fini = simulation_close, .timeout = 60);

Test(one_shot, rounding_never_fires_early)
{
    advance_to(999);
    due_timer own = arm(desk, .after = 1000), sent = arm(sender, .after = 1000);
    advance_to(1998);
    expect_no_event();
    advance_to(1999);
    cr_assert_eq(take_event().timer, own);
    cr_assert_eq(take_event().timer, sent);
    expect_no_event();
}

Test(one_shot, a_past_deadline_is_due_at_once_with_its_own_time)
{
    advance_to(5 * SECOND);
    arm(sender, .at = SECOND, .tag = UINT64_MAX);
    due_event event = take_event();
    cr_assert(event.at == SECOND && event.tag == UINT64_MAX && event.deliveries == 1);
    cr_assert_eq(event.flags, 0);
}

Test(one_shot, rearm_takes_back_an_event_that_is_already_due)
{
    due_timer timer = arm(sender, .after = MILLISECOND);
    advance_to(2 * MILLISECOND);
    expect_code(due_rearm(sender, timer, 12 * MILLISECOND), 0);
    advance_to(3 * MILLISECOND);
    expect_no_event();
    advance_to(12 * MILLISECOND);
    cr_assert_eq(take_event().at, 12 * MILLISECOND);
    expect_no_event();
}

Test(one_shot, a_failed_rearm_changes_nothing)
{
    due_timer timer = arm(desk, .after = SECOND);
    expect_code(due_rearm(desk, timer, SIMULATED_UTC), DUE_EINVAL);
    cr_assert(strstr(due_explain(DUE_EINVAL), "20 years"));
    advance_to(SECOND);
    cr_assert_eq(take_event().at, SECOND);
}

Test(one_shot, a_parked_timer_can_be_brought_forward)
{
    due_timer timer = arm(desk, .at = DUE_NEVER);
    advance_to(1000 * SECOND);
    expect_code(due_rearm_after(sender, timer, 5), 0);
    advance_to(1000 * SECOND + 5);
    cr_assert_eq(take_event().timer, timer);
}

Test(one_shot, stale_and_made_up_ids_touch_nothing)
{
    due_timer old = arm(desk, .after = SECOND);
    expect_code(due_cancel(desk, old), 0);
    due_timer first = arm(desk, .after = SECOND), second = arm(desk, .after = SECOND);
    due_timer wrong[] = {old, 0, 1, UINT64_MAX, first + 1, second - 1, first | UINT64_C(1) << 63};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        expect_code(due_cancel(desk, wrong[i]), DUE_ENOTPENDING);
        expect_code(due_rearm(desk, wrong[i], 1), DUE_ENOTPENDING);
    }
    advance_to(SECOND);
    cr_assert(take_event().timer == first && take_event().timer == second);
}

Test(one_shot, cancels_and_events_add_up_and_the_table_fills_again)
{
    static due_timer timers[SIMULATED_TIMERS];
    for (int round = 0; round < 20; round++) {
        due_client *armer = round % 2 ? desk : sender;
        due_spec spec = {.after = MILLISECOND, .to = desk_channel};
        int armed = 0, ended = 0;
        while (due_arm(armer, &spec, &timers[armed]) == 0)
            armed++;
        cr_assert_eq(armed, SIMULATED_QUOTA);
        advance_to(due_now(desk) + MILLISECOND);
        for (int i = 0; i < armed; i++)
            ended += (due_cancel(round % 3 ? desk : sender, timers[armed - 1 - i]) == 0) +
                     due_poll(desk, &(due_event){0}, 1);
        cr_assert_eq(ended, armed);
    }
}

Test(one_shot, greedy_clients_leave_others_their_reserve)
{
    due_client *second;
    due_spec spec = {.after = SECOND, .to = desk_channel};
    expect_code(due_sim_attach(simulation, NULL, &second), 0);
    while (due_arm(sender, &spec, NULL) == 0 || due_arm(second, &spec, NULL) == 0)
        ;
    expect_code(due_arm(second, &spec, NULL), DUE_EFULL);
    cr_assert_eq(count_free_slots(desk), SIMULATED_TIMERS / 20 / 16);
    due_close(second);
}

Test(one_shot, payloads_of_every_size_arrive_whole_and_leak_nothing)
{
    static char bytes[DUE_PAYLOAD_MAX];
    static const uint32_t sizes[] = {0, 1, 7, 8, 15, 16, 17, 47, 48, 49, 4097, DUE_PAYLOAD_MAX};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i * 7 + i / 251);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        arm(desk, .payload = bytes, .payload_size = sizes[i]);
        due_event event = take_event();
        /* It outlasts the reuse of its slots. */
        expect_code(due_cancel(desk, arm(desk, .payload = bytes + 1, .payload_size = sizes[i] / 2)),
                    0);
        cr_assert(event.payload_size == sizes[i] && memcmp(event.payload, bytes, sizes[i]) == 0);
    }
    due_spec huge = {.after = SECOND, .payload = bytes, .payload_size = DUE_PAYLOAD_MAX};
    due_timer fitting[] = {arm_spec(desk, huge), arm_spec(desk, huge)};
    expect_code(due_arm(desk, &huge, NULL), DUE_EFULL);
    expect_code(due_cancel_batch(desk, fitting, 2, NULL), 2);
    cr_assert_eq(count_free_slots(desk), SIMULATED_QUOTA);
}

Test(one_shot, bad_specs_name_their_fault_and_arm_nothing)
{
    static const struct {
        due_spec spec;
        const char *cause;
    } cases[] = {
        {{.flags = 1 << 20}, "unknown flags"},
        {{.reserved = {0, 1}}, "reserved"},
        {{.payload = "", .payload_size = DUE_PAYLOAD_MAX + 1}, "65536"},
        {{.payload_size = 4}, "NULL"},
        {{.at = SIMULATED_UTC}, "20 years"},
        {{.at = 5, .after = INT64_MAX - 1}, "range"},
        {{.at = SECOND, .clock = DUE_UTC}, "monotonic"},
        {{.clock = 3}, "clock"},
        {{.every = -1}, "period"},
        {{.count = 2}, "need a period"},
        {{.every = SECOND, .until = 5}, "until"},
        {{.lease = SECOND}, "DUE_ACK"},
        {{.flags = DUE_REPLACE}, "key"},
        {{.flags = DUE_FIRE_ON_EXIT | DUE_CANCEL_ON_EXIT}, "contradict"},
        {{.to = DUE_NO_CHANNEL}, "no channel"},
        {{.to = 2}, "no channel"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        due_timer timer = 1;
        expect_code(due_arm(desk, &cases[i].spec, &timer), DUE_EINVAL);
        cr_assert(!timer && strstr(due_explain(DUE_EINVAL), cases[i].cause), "case %zu", i);
    }
    expect_code(due_arm(sender, &(due_spec){.after = 1}, NULL), DUE_EINVAL);
    cr_assert_eq(count_free_slots(desk), SIMULATED_QUOTA);
}

Test(one_shot, a_misspelt_channel_is_not_created)
{
    due_channel channel = 1;
    due_client *second;
    expect_code(due_find_channel(sender, "dsek", &channel), DUE_ENOCHANNEL);
    expect_code(due_arm(sender, &(due_spec){.to = channel}, NULL), DUE_EINVAL);
    expect_code(due_declare_channel(sender, "a/b", &channel), DUE_EINVAL);
    expect_code(due_sim_attach(simulation, "desk", &second), DUE_EBUSY);
    expect_code(due_declare_channel(sender, "risk", &channel), 1);
    expect_code(due_declare_channel(desk, "risk", &channel), 0);
    due_timer early = arm(sender, .to = channel);
    expect_code(due_sim_attach(simulation, "risk", &second), 0);
    due_event event;
    expect_code(due_poll(second, &event, 1), 1);
    cr_assert_eq(event.timer, early);
    due_close(second);
}

Test(one_shot, batches_report_how_far_they_got)
{
    due_spec specs[] = {{.after = 1}, {.after = 2, .key = 9}, {.after = 3, .key = 9}, {.after = 4}};
    due_timer timers[4] = {0};
    int results[3];
    expect_code(due_arm_batch(desk, specs, 4, timers), 2);
    expect_code(due_arm_batch(desk, specs + 2, 2, timers + 2), DUE_EEXIST);
    expect_code(due_cancel_batch(desk, timers, 3, results), 2);
    cr_assert(results[0] == 0 && results[1] == 0 && results[2] == DUE_ENOTPENDING);
}

static void cancel_the_other(due_client *client, const due_event *event, void *timers)
{
    expect_code(due_cancel(client, ((due_timer *)timers)[1 - event->tag]), 0);
}

Test(one_shot, a_handlers_cancel_stops_the_next_event)
{
    due_timer timers[] = {arm(sender, .tag = 0), arm(sender, .tag = 1)};
    expect_code(due_dispatch(desk, cancel_the_other, timers, 10), 1);
}

Test(one_shot, a_new_reader_can_reconcile)
{
    due_timer soon = arm(desk, .after = 5 * SECOND),
              far = arm(desk, .after = 60 * SECOND, .tag = 7);
    due_info listed[4];
    uint64_t cursor = 0;
    advance_to(SECOND);
    due_close(desk);
    advance_to(10 * SECOND);
    expect_code(due_sim_attach(simulation, "desk", &desk), 0);
    due_event event = take_event();
    cr_assert(event.timer == soon && event.at == 5 * SECOND && event.flags == DUE_EVENT_INHERITED);
    expect_code(due_list(desk, 0, &cursor, listed, 4), 1);
    cr_assert(listed->timer == far && listed->spec.at == 60 * SECOND && listed->spec.tag == 7);
    expect_code(due_list(desk, 0, &cursor, listed, 4), 0);
    expect_code(due_lookup(sender, soon, listed), DUE_ENOTPENDING);
    arm(sender, .after = SECOND);
    expect_code(due_wait(desk, &event, 1, -1), 1);
    cr_assert_eq(event.flags, 0);
    expect_code(due_wait(desk, &event, 1, -1), 1);
    cr_assert(event.timer == far && due_now(desk) == 60 * SECOND);
    expect_code(due_wait(desk, &event, 1, -1), DUE_ENOTPENDING);
}

static void arm_again(due_client *client, const due_event *event, void *seen)
{
    ((int64_t *)seen)[event->tag] = due_now(client);
    if (!event->tag)
        arm(client, .after = 60 * SECOND, .tag = 1);
}

Test(one_shot, a_backtest_stops_for_timers_that_handlers_arm)
{
    int64_t seen[2] = {0};
    expect_code(due_sim_set_handler(desk, arm_again, seen), 0);
    arm(desk, .after = 60 * SECOND);
    expect_code(due_sim_advance(simulation, DAY), 0);
    cr_assert(seen[0] == 60 * SECOND && seen[1] == 120 * SECOND && due_now(desk) == DAY);
}

Test(one_shot, clients_of_a_closed_simulation_get_an_error)
{
    due_sim_close(simulation);
    simulation = NULL;
    expect_code(due_arm(desk, &(due_spec){0}, NULL), DUE_EDESTROYED);
}

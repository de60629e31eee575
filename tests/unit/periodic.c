/* Repeating timers and wall-clock deadlines, on the simulated clock. */
#include "core/occurrence.h"
#include "tests/support/dice.h"
#include "tests/support/simulation.h"

TestSuite(periodic, .init = simulation_open, .fini = simulation_close, .timeout = 60);

Test(periodic, the_first_event_is_one_period_away)
{
    due_event event;
    advance_to(1000 * SECOND);
    arm(desk, .every = 60 * SECOND);
    expect_code(due_wait(desk, &event, 1, -1), 1);
    cr_assert(event.at == 1060 * SECOND && event.missed == 0 && event.occurrence == 0);
}

Test(periodic, late_handling_causes_no_drift)
{
    due_event event = {0};
    arm(sender, .every = 30 * SECOND);
    for (int i = 1; i <= 1000; i++) {
        advance_to(30 * SECOND * i + 37 * MILLISECOND);
        event = take_event();
    }
    cr_assert(event.at == 30000 * SECOND && event.occurrence == 999);
}

Test(periodic, missed_periods_fold_into_one_event)
{
    arm(desk, .every = 10 * MILLISECOND);
    advance_to(105 * MILLISECOND);
    due_event event = take_event();
    cr_assert(event.at == 10 * MILLISECOND && event.missed == 9);
    advance_to(110 * MILLISECOND - 1);
    expect_no_event();
    advance_to(110 * MILLISECOND);
    cr_assert_eq(take_event().occurrence, 10);
    advance_to(100000 * SECOND); /* more periods than the slot's own counter holds */
    cr_assert_eq(take_event().occurrence, 11);
    advance_to(100000 * SECOND + 10 * MILLISECOND);
    cr_assert_eq(take_event().occurrence, 10000000);
}

Test(periodic, an_occurrence_number_is_right_before_and_after_the_swap)
{
    struct dice dice = {14};
    for (int round = 0; round < 20000; round++) {
        uint64_t number = (uint64_t)roll_magnitude(&dice, 62), cell = occurrence_cell(number);
        uint64_t turn = number & DETAIL_TURN_MASK;
        for (int step = 0; step < 8; step++) {
            uint64_t missed = (uint64_t)roll_magnitude(&dice, 60);
            if (missed > occurrence_most_missed(number))
                missed = occurrence_most_missed(number);
            struct occurrence_move move = occurrence_move(number, missed, turn);
            cell = move.needs_cell ? move.cell : cell;
            cr_assert_eq(occurrence_of(cell, turn), number);
            if (roll(&dice, 4)) { /* or the claim was cut short */
                turn = move.turn;
                number += missed + 1;
            }
            cr_assert_eq(occurrence_of(cell, turn), number);
        }
    }
}

Test(periodic, decades_of_microseconds_fold_into_one_event)
{
    int64_t first = 1 - 19LL * 365 * 86400 * SECOND;
    arm(desk, .at = 1, .after = first - 1, .every = MICROSECOND);
    advance_to(1);
    uint64_t missed = take_event().missed;
    cr_assert_eq(missed, (uint64_t)(1 - first) / MICROSECOND);
    advance_to(1 + 3600 * SECOND);
    due_event event = take_event();
    cr_assert(event.occurrence == missed + 1 && event.missed == 3600 * SECOND / MICROSECOND - 1);
}

Test(periodic, each_period_can_be_replayed_in_order_with_others)
{
    static const int64_t seconds[] = {10, 20, 25, 30};
    due_event events[8];
    arm(sender, .every = 10 * SECOND, .flags = DUE_EACH_PERIOD);
    arm(sender, .at = 25 * SECOND);
    advance_to(35 * SECOND);
    expect_code(due_poll(desk, events, 8), 4);
    for (int i = 0; i < 4; i++)
        cr_assert(events[i].at == seconds[i] * SECOND && !events[i].missed);
}

Test(periodic, a_count_or_an_end_time_marks_the_last_event)
{
    due_timer counted = arm(desk, .every = SECOND, .count = 3);
    arm(desk, .every = SECOND, .until = 5 * SECOND);
    advance_to(SECOND);
    cr_assert(take_event().flags == 0 && take_event().flags == 0);
    advance_to(100 * SECOND);
    due_event first = take_event(), second = take_event();
    cr_assert(first.missed == 1 && first.flags == DUE_EVENT_LAST);
    cr_assert(second.missed == 3 && second.flags == DUE_EVENT_LAST);
    expect_code(due_cancel(desk, counted), DUE_ENOTPENDING);
    cr_assert_eq(count_free_slots(desk), SIMULATED_QUOTA);
}

Test(periodic, rearm_moves_the_whole_grid)
{
    due_timer timer = arm(desk, .every = 10 * SECOND);
    advance_to(10 * SECOND);
    take_event();
    expect_code(due_rearm(sender, timer, 13 * SECOND), 0);
    for (int i = 0; i < 3; i++) {
        advance_to((13 + 10 * i) * SECOND);
        due_event event = take_event();
        cr_assert(event.at == due_now(desk) && event.occurrence == (uint64_t)i + 1);
    }
}

Test(periodic, a_far_timer_hides_no_near_one_at_any_level)
{
    due_timer far = arm(desk, .after = 365 * DAY * 3);
    for (int bits = 27; bits <= 56; bits++) {
        int64_t from = later((INT64_C(1) << bits) - 3 * SECOND, due_now(desk));
        advance_to(from);
        arm(sender, .every = SECOND, .count = 6);
        for (int i = 1; i <= 6; i++) {
            due_event event;
            expect_code(due_wait(desk, &event, 1, -1), 1);
            cr_assert(event.at == from + i * SECOND && due_now(desk) == event.at);
        }
    }
    expect_code(due_cancel(desk, far), 0);
}

static void step_at_one_second(int64_t by, due_timer *monotonic, due_timer *wall)
{
    *monotonic = arm(desk, .after = 30 * SECOND);
    *wall = arm(desk, .after = 60 * SECOND, .clock = DUE_UTC);
    advance_to(SECOND);
    expect_code(due_sim_step_clock(simulation, by), 0);
}

static void expect_next(due_timer timer, int64_t now)
{
    due_event event;
    expect_code(due_wait(desk, &event, 1, -1), 1);
    cr_assert(event.timer == timer && due_now(desk) == now);
}

Test(periodic, a_step_forward_fires_utc_timers_alone)
{
    due_timer monotonic, wall;
    step_at_one_second(120 * SECOND, &monotonic, &wall);
    due_event event = take_event();
    cr_assert(event.timer == wall && event.clock == DUE_UTC &&
              event.at == SIMULATED_UTC + 60 * SECOND);
    expect_next(monotonic, 30 * SECOND);
    advance_to(1000 * SECOND);
    expect_no_event();
}

Test(periodic, a_step_back_delays_utc_timers_alone)
{
    due_timer monotonic, wall;
    step_at_one_second(-120 * SECOND, &monotonic, &wall);
    expect_next(monotonic, 30 * SECOND);
    expect_next(wall, 180 * SECOND);
}

Test(periodic, a_step_moves_a_timer_that_is_already_staged)
{
    due_timer timer = arm(desk, .after = 500 * MILLISECOND, .clock = DUE_TAI);
    expect_code(due_sim_step_clock(simulation, -100 * MILLISECOND), 0);
    expect_code(due_sim_step_clock(simulation, 300 * MILLISECOND), 0);
    expect_next(timer, 300 * MILLISECOND);
    cr_assert_eq(due_now_on(desk, DUE_TAI) - due_now_on(desk, DUE_UTC), 37 * SECOND);
}

Test(periodic, a_step_back_does_not_repeat_an_hourly_event)
{
    due_timer hourly = arm(desk, .every = HOUR, .clock = DUE_UTC);
    expect_next(hourly, HOUR);
    advance_to(3601 * SECOND);
    expect_code(due_sim_step_clock(simulation, -2 * SECOND), 0);
    expect_next(hourly, 7202 * SECOND);
}

Test(periodic, an_event_past_its_limit_is_marked_expired)
{
    arm(desk, .after = SECOND, .late_limit = MILLISECOND);
    arm(desk, .after = SECOND, .late_limit = MILLISECOND - 1);
    advance_to(SECOND + MILLISECOND);
    cr_assert_eq(take_event().flags, 0);
    cr_assert_eq(take_event().flags, DUE_EVENT_EXPIRED);
}

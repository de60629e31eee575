/* Calendars as armed timers, on the simulated clock. */
#include <criterion/criterion.h>
#include <duering.h>

#include "core/nanos.h"
#include "io/cli/values.h"

static due_sim *sim;
static due_client *client;
static due_calendar *calendar;

static void close_all(void)
{
    due_calendar_close(calendar);
    due_close(client);
    due_sim_close(sim);
}

TestSuite(calendar_timers, .fini = close_all, .timeout = 60);

/* Returns `start` as UTC. */
static int64_t arm_at(const char *start, const char *cron, const char *zone, const char *holidays)
{
    due_sim_options options = {0};
    cr_assert_null(parse_time(start, &options.utc));
    cr_assert_eq(due_sim_open(&options, &sim), 0);
    cr_assert_eq(due_sim_attach(sim, "desk", &client), 0);
    cr_assert_eq(due_calendar_open(cron, zone, holidays, &calendar), 0);
    cr_assert_eq(due_arm(client, &(due_spec){.calendar = calendar}, NULL), 0);
    return options.utc;
}

static due_event next_event(void)
{
    due_event event;
    cr_assert_eq(due_wait(client, &event, 1, 20 * DAY), 1);
    return event;
}

static void expect_event(const char *at)
{
    char text[VALUE_TEXT_SIZE];
    cr_assert_str_eq(format_time(next_event().at, text), at);
}

Test(calendar_timers, a_backtest_follows_the_zones_history)
{
    int64_t at_ns =
        arm_at("1990-01-01T00:00Z", "30 1,2 * * sun", "America/New_York", "1995-04-02,2009-01-04");
    for (int firings = 0; firings < 20 * 52 * 2; firings++) {
        at_ns = due_calendar_next(calendar, at_ns);
        due_event event = next_event();
        if (event.at != at_ns || due_now_on(client, DUE_UTC) != at_ns || event.missed)
            cr_assert_fail("no event at %s", format_time(at_ns, VALUE_TEXT));
    }
}

Test(calendar_timers, a_step_back_repeats_no_firing)
{
    arm_at("2027-03-15T09:30Z", "@hourly", "UTC", NULL);
    expect_event("2027-03-15T10:00:00Z");
    cr_assert_eq(due_sim_advance(sim, due_now(client) + SECOND), 0);
    cr_assert_eq(due_sim_step_clock(sim, -2 * SECOND), 0);
    expect_event("2027-03-15T11:00:00Z");
}

Test(calendar_timers, a_step_forward_folds_what_it_skips)
{
    int64_t start_ns = arm_at("2027-03-15T09:30Z", "@hourly", "UTC", NULL);
    cr_assert_eq(due_sim_step_clock(sim, 4 * HOUR), 0);
    due_event event = next_event();
    cr_assert_eq(event.at, start_ns + 1800 * SECOND);
    cr_assert_eq(event.missed, 3);
    cr_assert_eq(next_event().at, event.at + 4 * HOUR);
}

Test(calendar_timers, a_count_holds_through_a_fold_too_long_for_one_event)
{
    arm_at("2027-01-01T00:00:00Z", "* * * * * *", "UTC", NULL);
    cr_assert_eq(due_cancel(client, next_event().timer), 0);
    cr_assert_eq(due_arm(client, &(due_spec){.calendar = calendar, .count = 150000}, NULL), 0);
    cr_assert_eq(due_sim_step_clock(sim, 200000 * SECOND), 0);
    due_event first = next_event(), second = next_event();
    cr_assert_eq(second.occurrence, first.missed + 1);
    cr_assert_eq(second.occurrence + second.missed + 1, 150000);
    cr_assert(second.flags & DUE_EVENT_LAST);
}

/* arm, and the commands that change or list what it armed. */
#include <duering.h>

#include "tests/e2e/commands.h"

TestSuite(arm_command, .init = open_with_daemon, .fini = sandbox_close, .timeout = 60);

#define IN_2100 "2100-01-01T00:00:00Z"

Test(arm_command, warns_only_of_a_new_channel)
{
    cr_assert(strstr(run_duering("arm", "--to=a", "--after=1h")->err, "created channel 'a'"));
    cr_assert_str_empty(expect_exit(run_duering("arm", "--to=a", "--after=1h"), 0, "\n")->err);
}

Test(arm_command, every_flag_reaches_the_timer)
{
    const char *id = armed("--to=a", "--at=2100-01-01T01:00:00+01:00", "--every=5s", "--count=3",
                           "--tag=18446744073709551615", "--payload=hi", "--key=7", "--group=9",
                           "--urgent", "--ack", "--lease=2s", "--late-limit=1ms", "--each-period");
    json_object *timer = json_line(pending_timers(), 0);
    const char *const expected[][2] = {
        {"timer", id},
        {"id", id},
        {"channel", "a"},
        {"time", IN_2100},
        {"clock", "utc"},
        {"at_ns", "4102444800000000000"},
        {"every_ns", "5000000000"},
        {"count", "3"},
        {"tag", "18446744073709551615"},
        {"payload", "hi"},
        {"key", "7"},
        {"group", "9"},
        {"urgent", "true"},
        {"ack", "true"},
        {"lease_ns", "2000000000"},
        {"late_limit_ns", "1000000"},
        {"each_period", "true"},
    };
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        cr_expect_str_eq(json_text(timer, expected[i][0]), expected[i][1], "%s", expected[i][0]);
}

Test(arm_command, a_schedule_keeps_its_zone_and_holidays)
{
    armed("--to=a", "--cron=30 9 * * *", "--zone=America/New_York", "--holidays=2100-01-01", "--at",
          IN_2100);
    cr_assert_str_eq(json_text(json_line(pending_timers(), 0), "time"), "2100-01-02T14:30:00Z");
}

Test(arm_command, bad_arguments_name_the_cause_and_create_nothing)
{
    const char *oversize = text_of("--payload=%*s", DUE_PAYLOAD_MAX + 1, "");
    const struct {
        const char *cause;
        const char *flags[3];
    } cases[] = {
        {"give a time", {NULL}},
        {"with a unit", {"--after=5"}},
        {"negative", {"--after=-5s"}},
        {"needs a value", {"--after"}},
        {"no offset", {"--at=2100-01-01T00:00:00"}},
        {"no such date", {"--at=2100-02-30T00:00:00Z"}},
        {"not both", {"--after=1s", "--at=" IN_2100}},
        {"unexpected argument", {"--after=1s", "extra"}},
        {"too large", {"--after=1s", "--tag=18446744073709551616"}},
        {"more than zero", {"--every=0"}},
        {"period", {"--every=1ns"}},
        {"needs --ack", {"--after=1s", "--lease=1s"}},
        {"needs --every", {"--after=1s", "--count=2"}},
        {"needs --zone", {"--cron=* * * * *"}},
        {"Mars/Olympus", {"--cron=* * * * *", "--zone=Mars/Olympus"}},
        {"20 years", {"--at=" IN_2100, "--clock=monotonic"}},
        {"payload", {"--after=1s", oversize}},
        {"name", {"--after=1s", "--to=a/b"}},
        {"name", {"--after=1s", "--name=../x"}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *const *flags = cases[i].flags;
        expect_exit(run_duering("arm", "--to=new", flags[0], flags[1], flags[2]), 2,
                    cases[i].cause);
    }
    expect_exit(run_duering("arm", "--to=new", "--after=1s", "--durable"), 1, "--state-dir");
    expect_exit(run_duering("list", "new"), 1, "channel");
    cr_assert_str_empty(pending_timers());
}

Test(arm_command, the_library_refuses_what_a_later_version_might_define)
{
    due_client *client;
    cr_assert_eq(due_open(NULL, "a", NULL, &client), 0);
    cr_expect_eq(due_arm(client, &(due_spec){.flags = 1U << 30}, NULL), DUE_EINVAL);
    cr_expect(strstr(due_explain(DUE_EINVAL), "flag"));
    cr_expect_eq(due_arm(client, &(due_spec){.reserved = {0, 1}}, NULL), DUE_EINVAL);
    cr_expect(strstr(due_explain(DUE_EINVAL), "reserved"));
    due_close(client);
    cr_assert_str_empty(pending_timers());
}

Test(arm_command, a_full_table_is_named)
{
    const char *large = text_of("--payload=%*s", DUE_PAYLOAD_MAX, "");
    armed("--to=a", "--after=1h", large);
    armed("--to=a", "--after=1h", large);
    expect_exit(run_duering("arm", "--to=a", "--after=1h", large), 1, "table is full");
    cr_assert_eq(count_lines(pending_timers()), 2);
}

Test(arm_command, a_key_is_armed_once_unless_replaced)
{
    const char *first = armed("--to=a", "--after=1h", "--key=7");
    expect_exit(run_duering("arm", "--to=a", "--after=1h", "--key=7"), 1, first);
    armed("--to=a", "--after=1h", "--key=7", "--replace");
    expect_exit(run_duering("cancel", first), 1, first);
    expect_exit(run_duering("cancel", "--key=7", "--to=a"), 0, "");
    cr_assert_str_empty(pending_timers());
}

Test(arm_command, cancel_checks_every_id_first_and_goes_on_past_a_stale_one)
{
    const char *id = armed("--to=a", "--after=1h");
    expect_exit(run_duering("cancel", id, "12x"), 2, "'12x'");
    expect_exit(run_duering("cancel", id, "--group=1"), 2, "one of");
    cr_assert_eq(count_lines(pending_timers()), 1);
    expect_exit(run_duering("cancel", "12345", id), 1, "timer 12345");
    cr_assert_str_empty(pending_timers());
}

Test(arm_command, rearm_keeps_the_id_and_the_clock)
{
    const char *wall = armed("--to=a", "--at=2099-01-01T00:00:00Z");
    expect_exit(run_duering("rearm", wall, "--at", IN_2100), 0, "");
    cr_assert_str_eq(json_text(json_line(pending_timers(), 0), "time"), IN_2100);
    expect_exit(run_duering("rearm", wall), 2, "either");

    const char *monotonic = armed("--to=a", "--after=1h");
    expect_exit(run_duering("rearm", monotonic, "--at=2020-01-01T00:00:00Z"), 0, "");
    expect_exit(run_duering("rearm", wall, "--after=1ms"), 0, "");
    const char *events = next_events("a", 2);
    cr_assert(strstr(events, monotonic) && strstr(events, wall));
}

Test(arm_command, groups)
{
    armed("--to=a", "--after=1h", "--group=5");
    expect_exit(run_duering("group", "urgent", "5"), 0, "");
    cr_assert(strstr(pending_timers(), "urgent"));
    expect_exit(run_duering("group", "normal", "5"), 0, "");
    cr_assert(!strstr(pending_timers(), "urgent"));

    expect_exit(run_duering("group", "close", "5"), 0, "");
    cr_assert_str_empty(pending_timers());
    expect_exit(run_duering("arm", "--to=a", "--after=1h", "--group=5"), 1, "closed");
    expect_exit(run_duering("arm", "--to=new", "--after=1h", "--group=5"), 1, "closed");
    expect_exit(run_duering("list", "new"), 1, "no channel");
    expect_exit(run_duering("group", "reopen", "5"), 0, "");
    armed("--to=a", "--after=1h", "--group=5");
    expect_exit(run_duering("cancel", "--group=5"), 0, "");
    cr_assert_str_empty(pending_timers());
    expect_exit(run_duering("group", "shut", "5"), 2, "close|reopen");
}

Test(arm_command, list_sorts_across_clocks_and_picks_a_channel)
{
    const char *last = armed("--to=a", "--at", IN_2100);
    const char *second = armed("--to=b", "--after=2h");
    const char *first = armed("--to=a", "--after=1h", "--clock=tai");
    const char *all = pending_timers();
    cr_assert_str_eq(json_text(json_line(all, 0), "id"), first);
    cr_assert_str_eq(json_text(json_line(all, 1), "id"), second);
    cr_assert_str_eq(json_text(json_line(all, 2), "id"), last);
    cr_assert_eq(count_lines(expect_exit(run_duering("list", "b"), 0, second)->out), 2);
}

Test(arm_command, payloads_stay_text)
{
    armed("--to=a", "--after=1h", "--payload=\033[2J\"é\\\n");
    armed("--to=a", "--after=2h", "--payload=\xff\x01");
    expect_exit(run_duering("list"), 0, "payload=\\x1b[2J\"é\\\\\\x0a\n");
    cr_assert_str_eq(json_text(json_line(pending_timers(), 0), "payload"), "\033[2J\"é\\\n");
    cr_assert_str_eq(json_text(json_line(pending_timers(), 1), "payload_hex"), "ff01");
}

Test(arm_command, json_cannot_steer_a_terminal)
{
    const char *payload = "\x7f\xc2\x9b é \xe2\x80\xa8!";
    armed("--to=a", "--after=1h", "--payload", payload);
    cr_assert(strstr(pending_timers(), "\"\\u007f\\u009b é \\u2028!\""), "%s", pending_timers());
    cr_assert_str_eq(json_text(json_line(pending_timers(), 0), "payload"), payload);
}

Test(arm_command, at_and_until_move_to_another_clock_together)
{
    armed("--to=a", "--clock=monotonic", "--at=2040-01-01T00:00:00Z", "--every=1s",
          "--until=2040-01-01T00:00:02Z");
    json_object *timer = json_line(pending_timers(), 0);
    cr_assert_eq(json_int(timer, "until_ns") - json_int(timer, "at_ns"), 2000000000);
}

Test(arm_command, clock_reads_the_monotonic_clock)
{
    int64_t before = json_int(json_line(run_duering("clock", "--json")->out, 0), "monotonic_ns");
    armed("--to=a", "--after=0");
    int64_t after = json_int(json_line(run_duering("clock", "--json")->out, 0), "monotonic_ns");
    int64_t at = json_int(json_line(pending_timers(), 0), "at_ns");
    cr_assert(before <= at && at <= after);
    expect_exit(run_duering("clock"), 0, "synchronised");
}

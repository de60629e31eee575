/* duering load against a daemon. */
#include <duering.h>
#include <signal.h>
#include <stdio.h>

#include "io/cli/values.h"
#include "tests/support/live.h"

TestSuite(load, .init = sandbox_open, .fini = live_close, .timeout = 60);

#define load(text, ...) \
    run_duering("load", sandbox_file("desk.csv", text) __VA_OPT__(, ) __VA_ARGS__)

static const char desk[] = "channel,at,cron,zone,tag,payload\n"
                           "orders,2097-03-15T13:30:00Z,,,1,a payload longer than one slot holds\n"
                           "orders,2097-03-15T13:30:00Z,,,1,a payload longer than one slot holds\n"
                           "risk,,30 9 29 2 *,America/New_York,2,\n";

/* Leaves one of them in `last`, unless that is NULL. */
static int count_pending(due_info *last)
{
    due_client *client = open_client(NULL);
    int count = 0;
    uint64_t cursor = 0;
    for (due_info info; due_list_all(client, &cursor, &info, 1) == 1; count++)
        if (last)
            *last = info;
    close_client(client);
    return count;
}

Test(load, loading_twice_adds_nothing)
{
    start_daemon();
    struct process *first = expect_exit(load(desk), 0, "3 armed, 0 already");
    cr_assert(strstr(first->err, "line 3 repeats line 2") &&
              strstr(first->err, "created the channel"));
    json_object *second = json_line(load(desk, "--json")->out, 0);
    cr_assert_eq(json_int(second, "armed"), 0);
    cr_assert_eq(json_int(second, "existing"), 3);
    expect_exit(
        load("Zone;Cron;Channel;Tag\nAmerica/New_York;0 30 9 29 FEB *;risk;2\nUTC;@yearly;risk\n"),
        0, "1 armed, 1 already");
    cr_assert_eq(count_pending(NULL), 4);
}

Test(load, rows_fire_with_their_contents)
{
    start_daemon();
    due_client *reader = open_client("orders");
    expect_exit(
        load("channel,cron,zone,tag,payload,group,urgent\norders,* * * * * *,UTC,9,tick,4,yes\n"),
        0, "1 armed");
    due_event event;
    cr_assert_eq(due_wait(reader, &event, 1, PATIENCE), 1);
    cr_assert(event.tag == 9 && event.group == 4 && event.clock == DUE_UTC);
    cr_assert(event.at % SECOND == 0 && (event.flags & DUE_EVENT_URGENT));
    cr_assert(event.payload_size == 4 && memcmp(event.payload, "tick", 4) == 0);
    close_client(reader);
}

Test(load, a_row_that_has_fired_is_not_armed_again)
{
    start_daemon();
    due_client *reader = open_client("orders");
    int64_t at_ns = due_now_on(reader, DUE_UTC) + 100000000;
    const char *sheet = text_of("channel,at\norders,%s\n", format_time(at_ns, VALUE_TEXT));
    expect_exit(load(sheet, "--past", "fire"), 0, "1 armed");
    due_event event;
    cr_assert_eq(due_wait(reader, &event, 1, PATIENCE), 1);
    cr_assert_eq(event.at, at_ns);
    cr_assert(strstr(expect_exit(load(sheet), 0, "1 past")->err, "line 2"));
    expect_exit(load(sheet, "--past", "refuse"), 1, "has passed");
    cr_assert_eq(count_pending(NULL), 0);
    close_client(reader);
}

Test(load, a_bad_row_or_a_dry_run_arms_none)
{
    expect_exit(load(desk), 1, "daemon");
    start_daemon();
    expect_exit(load(text_of("%sorders,soon\n", desk)), 1, "line 5, column 2");
    expect_exit(load(desk, "--dry-run"), 0, "3 checked");
    cr_assert_eq(count_pending(NULL), 0);
}

Test(load, a_full_table_leaves_only_what_was_there_before)
{
    start_daemon();
    expect_exit(load(desk), 0, "3 armed");
    const char *path = sandbox_file("many.csv", desk);
    FILE *file = fopen(path, "a");
    for (int tag = 0; tag < 5000; tag++)
        fprintf(file, "orders,2097-01-01T00:00Z,,,%d\n", tag);
    fclose(file);
    expect_exit(run_duering("load", path), 1, "nothing was loaded");
    cr_assert_eq(count_pending(NULL), 3);
}

Test(load, an_edited_row_with_a_key_needs_replace)
{
    start_daemon();
    expect_exit(load("channel,at,key\norders,2097-01-01T00:00Z,7\n"), 0, "1 armed");
    const char *edited = "channel,at,key\norders,2097-01-02T00:00Z,7\n";
    expect_exit(load(edited), 1, "has another time");
    expect_exit(load(edited, "--replace"), 0, "1 replaced");
    expect_exit(load(edited), 0, "1 already armed");
    due_info info;
    cr_assert_eq(count_pending(&info), 1);
    cr_assert_str_eq(format_time(info.spec.at, VALUE_TEXT), "2097-01-02T00:00:00Z");
}

Test(load, an_edited_start_or_priority_is_noticed_and_a_past_time_cancels)
{
    start_daemon();
#define DAILY(row) "channel,key,every,at,until,urgent\norders,7,1d," row "\n"
    expect_exit(load(DAILY("2097-01-01T00:00Z,,yes")), 0, "1 armed");
    expect_exit(load(DAILY("2097-01-01T00:00Z,,no")), 1, "is urgent");
    expect_exit(load(DAILY("2098-01-01T00:00Z,,yes")), 1, "has another time");
    expect_exit(load(DAILY("2020-01-01T00:00Z,,yes")), 1, "has another time");
    expect_exit(load(DAILY("2020-01-01T00:00Z,,"), "--replace"), 0, "1 replaced");
    expect_exit(load(DAILY("2020-01-01T00:00Z,,")), 0, "1 already armed");
    expect_exit(load(DAILY("2020-01-01T00:00Z,2021-01-01T00:00Z,"), "--replace"), 0, "1 replaced");
    cr_assert_eq(count_pending(NULL), 0);
}

Test(load, a_narrow_space_is_a_space_and_a_time_too_old_is_named)
{
    const char *sheet = "channel,at,zone\norders,3/16/1971 4:05\u202FPM,UTC\n";
    expect_exit(load(sheet, "--dry-run"), 0, "past");
    expect_exit(load(sheet, "--dry-run", "--past=fire"), 1, "before 1975");
}

Test(load, every_edit_of_a_keyed_calendar_is_noticed)
{
    start_daemon();
#define SHEET(row) "channel,key,cron,zone,until,holidays\norders,7," row "\n"
    const char *first = SHEET("0 0 29 2 *,Europe/London,2200-01-01T00:00Z,2020-02-29");
    expect_exit(load(first), 0, "1 armed");
    expect_exit(load(first), 0, "1 already armed");
    expect_exit(load(SHEET("0 0 29 feb *,Europe/London,2200-01-01T00:00Z,")), 0, "1 already armed");

    /* Each of these still has the pending firing. */
    const char *const edits[][2] = {
        {SHEET("0 0 29 2 *,Europe/London,2201-01-01T00:00Z,"), "another `until`"},
        {SHEET("0 0 29 2 *,Europe/London,,"), "another `until`"},
        {SHEET("0 0-1 29 2 *,Europe/London,2200-01-01T00:00Z,"), "another schedule"},
        {SHEET("0 0 29 2 *,UTC,2200-01-01T00:00Z,"), "another schedule"},
        {SHEET("0 0 29 2 *,Europe/London,2200-01-01T00:00Z,2140-02-29"), "another schedule"},
    };
    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++)
        expect_exit(load(edits[i][0]), 1, edits[i][1]);
    expect_exit(load(edits[2][0], "--replace"), 0, "1 replaced");
    expect_exit(load(edits[2][0]), 0, "1 already armed");
}

Test(load, a_refused_row_leaves_no_new_channel)
{
    start_daemon();
    const char *sheet = "channel,at,group\na,2097-01-01T00:00Z,\nb,2097-01-01T00:00Z,5\n";
    expect_exit(load(sheet, "--durable"), 1, "--state-dir");
    expect_exit(run_duering("group", "close", "5"), 0, "");
    expect_exit(load(sheet), 1, "line 3: the group is closed");
    expect_exit(run_duering("list", "a"), 1, "no channel");
}

Test(load, an_unknown_encoding_is_wrong_usage)
{
    expect_exit(load(desk, "--encoding=klingon"), 2, "unknown encoding 'klingon'");
}

Test(load, new_holidays_never_double_a_row)
{
    start_daemon();
    const char *sheet = "channel,cron,zone\norders,0 0 29 2 *,UTC\n";
    expect_exit(load(sheet), 0, "1 armed");
    due_info before, after;
    count_pending(&before);
    const char *path =
        sandbox_file("closed", text_of("%.10s\n", format_time(before.spec.at, VALUE_TEXT)));
    cr_assert(strstr(expect_exit(load(sheet, "--holidays", path), 0, "0 armed")->err, "--replace"));
    expect_exit(load(sheet, "--holidays", path, "--replace"), 0, "1 replaced");
    cr_assert_eq(count_pending(&after), 1);
    cr_assert(after.spec.at > before.spec.at);
}

Test(load, durable_rows_need_a_state_directory)
{
    start_daemon();
    expect_exit(load(desk, "--durable"), 1, "state");
    cr_assert_eq(count_pending(NULL), 0);
    expect_exit(load(desk), 0, "3 armed");
    expect_exit(load(desk, "--durable"), 1, "is not durable");
}

Test(load, durable_rows_outlive_the_shared_memory)
{
    struct process *daemon = start_daemon("--state-dir", sandbox_path("state"));
    expect_exit(load(desk, "--durable"), 0, "3 armed");
    stop_process(daemon, SIGKILL);
    expect_exit(run_duering("destroy", "--force"), 0, "");
    start_daemon("--state-dir", sandbox_path("state"));
    expect_exit(load(desk, "--durable"), 0, "0 armed, 3 already");
}

/* listen: it prints what it claims, and claims nothing else. */
#include <duering.h>
#include <signal.h>

#include "tests/e2e/commands.h"

static struct process *daemon_process;

static void set_up(void)
{
    sandbox_open();
    daemon_process = start_daemon();
}

TestSuite(listen_command, .init = set_up, .fini = sandbox_close, .timeout = 60);

static struct process *start_attached_listener(void)
{
    armed("--to=a", "--after=0", "--payload=first");
    return await_output(start_duering("listen", "a"), "payload=first\n");
}

Test(listen_command, prints_an_event_as_json)
{
    const char *id = armed("--to=a", "--after=30ms", "--tag=42", "--payload=hello");
    json_object *event = json_line(next_events("a", 1), 0);
    cr_assert_str_eq(json_text(event, "timer"), id);
    cr_assert_eq(json_int(event, "tag"), 42);
    cr_assert_str_eq(json_text(event, "payload"), "hello");
    cr_assert(json_int(event, "at_ns") > 0 && json_int(event, "late_ns") >= 0);
}

Test(listen_command, leaves_what_is_beyond_its_count)
{
    for (int tag = 1; tag <= 3; tag++)
        armed("--to=a", "--after=0", text_of("--tag=%d", tag));
    cr_assert_eq(count_lines(next_events("a", 2)), 2);
    cr_assert_eq(json_int(json_line(next_events("a", 1), 0), "tag"), 3);
}

Test(listen_command, follows_a_periodic_timer_to_its_last_event)
{
    armed("--to=a", "--every=2ms", "--count=3", "--each-period");
    const char *events = next_events("a", 3);
    json_object *last = json_line(events, 2);
    cr_assert_eq(json_int(last, "at_ns") - json_int(json_line(events, 0), "at_ns"), 4000000);
    cr_assert_str_eq(json_text(last, "last"), "true");
}

Test(listen_command, a_timeout_fails_only_if_a_count_is_not_reached)
{
    expect_exit(run_duering("listen", "a", "--timeout=20ms"), 0, "");
    expect_exit(run_duering("listen", "a", "--timeout=20ms", "--count=1"), 1, "0 of 1");
}

Test(listen_command, a_second_reader_is_refused)
{
    struct process *first = start_attached_listener();
    expect_exit(run_duering("listen", "a", "--take"), 1, "reader");
    expect_exit(stop_process(first, SIGTERM), 0, "");
}

Test(listen_command, an_applications_channel_needs_take)
{
    due_client *application;
    cr_assert_eq(due_open(NULL, "a", NULL, &application), 0);
    due_close(application);
    armed("--to=a", "--after=0");
    expect_exit(run_duering("listen", "a", "--count=1"), 1, "--take");
    cr_assert_eq(count_lines(next_events("a", 1, "--take")), 1);
}

Test(listen_command, acknowledges_only_what_it_has_written)
{
    armed("--to=a", "--after=0", "--ack");
    expect_exit(start_process(ARGUMENTS("sh", "-c", "\"$0\" listen a >/dev/full", DUERING_PROGRAM)),
                1, "No space left");
    cr_assert_eq(json_int(json_line(next_events("a", 1), 0), "deliveries"), 2);
    cr_assert_str_empty(pending_timers());
}

Test(listen_command, leaves_a_held_event_to_the_ack_command)
{
    const char *id = armed("--to=a", "--after=0", "--ack");
    await_output(start_duering("listen", "a", "--no-ack"), " held");
    cr_assert(strstr(pending_timers(), "\"held\":true"));
    expect_exit(run_duering("ack", id), 0, "");
    cr_assert_str_empty(pending_timers());
}

Test(listen_command, ends_when_its_pipe_closes)
{
    armed("--to=a", "--after=0");
    expect_exit(start_process(ARGUMENTS("bash", "-o", "pipefail", "-c",
                                        "\"$0\" listen a | head -n 1", DUERING_PROGRAM)),
                1, "nobody reads");
}

Test(listen_command, outlives_the_daemon)
{
    struct process *listener = start_attached_listener();
    stop_process(daemon_process, SIGKILL);
    await_output(listener, "daemon is gone");
    start_daemon();
    armed("--to=a", "--after=30ms", "--payload=second");
    await_output(listener, "payload=second\n");
    expect_exit(stop_process(listener, SIGINT), 0, "");
    cr_assert_eq(count_lines(listener->out), 2);
}

Test(listen_command, ends_when_the_instance_is_destroyed)
{
    struct process *listener = start_attached_listener();
    stop_process(daemon_process, SIGTERM);
    expect_exit(run_duering("destroy"), 1, "--force");
    expect_exit(run_duering("destroy", "--force"), 0, "");
    expect_exit(listener, 1, "destroyed");
}

/* stat, metrics, top and late, on a live instance. */
#include <duering.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/mix.h"
#include "tests/e2e/commands.h"
#include "tests/support/live.h"

static struct process *daemon_process;

static void set_up(void)
{
    sandbox_open();
    daemon_process = start_daemon();
}

TestSuite(monitoring, .init = set_up, .fini = live_close, .timeout = 60);

#define stat_json(...) \
    json_line(expect_exit(run_duering("stat", "--json" __VA_OPT__(, ) __VA_ARGS__), 0, "")->out, 0)

#define eventually(condition)                        \
    for (int tries = 0; !(condition); usleep(20000)) \
    cr_assert(++tries < 1000, "never true: %s", #condition)

static json_object *element(json_object *object, const char *list, size_t index)
{
    cr_assert(index < json_object_array_length(json_member(object, list)), "%s",
              json_object_to_json_string(object));
    return json_object_array_get_idx(json_member(object, list), index);
}

static bool reports(json_object *snapshot, const char *kind)
{
    return strstr(json_text(snapshot, "anomalies"), text_of("\"%s\"", kind));
}

static void take(due_client *client, int count)
{
    while (count--)
        await_event(client);
}

/* ---- stat ---- */

Test(monitoring, stat_counts_each_channels_timers)
{
    static const char payload[100];
    due_client *client = open_client("a");
    arm_live(client, (due_spec){.after = 1});
    arm_live(client, (due_spec){.after = 1, .flags = DUE_ACK});
    take(client, 2);
    arm_live(client,
             (due_spec){.at = DUE_NEVER, .payload = payload, .payload_size = sizeof payload});
    cr_assert_eq(due_cancel(client, arm_live(client, (due_spec){.at = DUE_NEVER})), 0);
    armed("--to=b", "--at=2020-01-01T00:00:00Z");
    armed("--to=b", "--after=1h", "--group=5");
    cr_assert_geq(due_close_group(client, 5), 0);

    json_object *all = stat_json(), *a = element(all, "channels", 0),
                *b = element(all, "channels", 1);
    cr_assert(json_int(all, "pending") == 3 && json_int(all, "arms") == 6);
    cr_assert(json_int(a, "pending") == 2 && json_int(a, "held") == 1 && !json_int(a, "overdue"));
    cr_assert(json_int(a, "arms") == 4 && json_int(a, "cancels") == 1 &&
              json_int(a, "deliveries") == 2);
    cr_assert_eq(json_int(a, "memory_bytes"), (2 + 4) * 64);
    cr_assert_eq(json_int(a, "reader_pid"), getpid());
    cr_assert(json_int(b, "pending") == 1 && json_int(b, "overdue") == 1);
    cr_assert(!json_int(b, "has_reader") && !json_member(b, "lateness_p50_ns"));
    expect_exit(run_duering("stat"), 0, "pending 3, held 1, overdue 1");
    close_client(client);
}

Test(monitoring, stat_gives_lateness_as_the_reader_saw_it)
{
    due_client *client = open_client("a");
    int64_t at = due_now(client) - SECOND;
    arm_live(client, (due_spec){.at = at});
    take(client, 1);
    int64_t most_ns = due_now(client) - at;
    int64_t p50_ns = json_int(element(stat_json(), "channels", 0), "lateness_p50_ns");
    cr_assert(p50_ns >= SECOND && p50_ns <= most_ns + most_ns / 8);
    close_client(client);
}

Test(monitoring, stat_follows_a_takeover_and_fails_without_a_daemon)
{
    armed("--to=a", "--after=1h");
    cr_assert(!json_int(stat_json(), "standby"));
    struct process *standby = await_output(start_duering("serve", "--standby"), "standing by");
    cr_assert(json_int(stat_json(), "standby"));
    stop_process(daemon_process, SIGKILL);
    await_output(standby, "serving");
    json_object *after = stat_json();
    cr_assert(json_int(after, "starts") == 2 && json_int(after, "recovery_ns") > 0);
    cr_assert(json_int(after, "pid") == standby->pid && !json_int(after, "standby"));

    stop_process(standby, SIGKILL);
    json_object *down =
        json_line(expect_exit(run_duering("stat", "--json"), 1, "no daemon")->out, 0);
    cr_assert(json_int(down, "pending") == 1 && reports(down, "no_daemon"));
    expect_exit(run_duering("stat", "--name=other"), 1, "no daemon serves instance other");
    expect_exit(run_duering("stat", "--name=a/b"), 2, "slash");
}

Test(monitoring, stat_tells_an_absent_reader_from_one_that_does_not_poll)
{
    armed("--to=a", "--at=2020-01-01T00:00:00Z", "--ack");
    expect_exit(run_duering("stat"), 0, "no_reader on a");
    due_client *client = open_client("a");
    expect_exit(run_duering("stat"), 0, "reader_stalled on a");
    take(client, 1);
    expect_exit(run_duering("stat"), 0, "no anomalies");
    expect_exit(run_duering("stat", "--held-limit=1ms"), 0, "held_too_long on a");
    close_client(client);
}

Test(monitoring, stat_sees_a_filling_table_and_a_stopped_daemon)
{
    due_client *client = open_client("a");
    for (int i = 0; i < 3400; i++)
        arm_live(client, (due_spec){.at = DUE_NEVER});
    cr_assert(reports(stat_json(), "table_filling"));
    kill(daemon_process->pid, SIGSTOP);
    eventually(reports(stat_json(), "daemon_stalled"));
    kill(daemon_process->pid, SIGCONT);
    eventually(!reports(stat_json(), "daemon_stalled"));
    close_client(client);
}

Test(monitoring, stat_sees_a_client_near_its_quota)
{
    stop_process(daemon_process, SIGTERM);
    start_daemon("--quota=10");
    due_client *client = open_client("a");
    for (int i = 0; i < 350; i++)
        arm_live(client, (due_spec){.at = DUE_NEVER});
    cr_assert(!reports(stat_json(), "table_filling"));
    for (int i = 0; i < 30; i++)
        arm_live(client, (due_spec){.at = DUE_NEVER});
    expect_exit(run_duering("stat"), 0, "a client has 380 of its 409 slots");
    close_client(client);
    eventually(!reports(stat_json(), "table_filling"));
}

Test(monitoring, stat_shows_the_journal_and_its_failure)
{
    cr_assert_null(json_member(stat_json(), "journal_lag_ns"));
    stop_process(daemon_process, SIGTERM);
    start_daemon("--state-dir", sandbox_path("state\033[2J"));
    armed("--to=a", "--after=1h", "--durable");
    cr_assert_eq(json_int(stat_json(), "journal_timers"), 1);
    expect_exit(run_duering("stat"), 0, "state\\x1b[2J");

    struct segment segment = map_segment();
    eventually((segment.journal->error = ENOSPC, reports(stat_json(), "journal_failing")));
    eventually(
        (segment.journal->error = ENOSPC, strstr(run_duering("stat")->out, strerror(ENOSPC))));
    instance_unmap(&segment);
}

Test(monitoring, random_bytes_in_the_segment_leave_the_reports_well_formed)
{
    armed("--to=a", "--after=1h");
    stop_process(daemon_process, SIGKILL);
    struct segment segment = map_segment();
    uint64_t *words = (uint64_t *)(segment.header + 1);
    for (size_t i = 0; i < (segment.size - sizeof *segment.header) / sizeof *words; i++)
        words[i] = mix(i + 1);
    segment.status->channel_count = 20;
    segment.pulse->destroyed = false;
    instance_unmap(&segment);

    struct process *json = expect_exit(run_duering("stat", "--json"), 1, "no daemon");
    cr_assert_eq(json_object_array_length(json_member(json_line(json->out, 0), "channels")), 20);
    cr_assert_null(strchr(expect_exit(run_duering("stat"), 1, "no daemon")->out, '\033'));
    cr_assert_null(strpbrk(expect_exit(run_duering("metrics"), 1, "no daemon")->out, "\033\\"));
    expect_exit(run_duering("late"), 0, "");
    expect_exit(run_duering("late", "--tag=1"), 1, "neither overdue");
}

/* ---- metrics ---- */

Test(monitoring, metrics_prints_prometheus_text)
{
    armed("--to=a", "--after=1h");
    armed("--to=a", "--after=0");
    cr_assert_eq(count_lines(next_events("a", 1)), 1);
    const char *text =
        expect_exit(run_duering("metrics"), 0, "duering_serving{name=\"default\"} 1\n")->out;
    cr_assert(strstr(text, "duering_channel_pending{name=\"default\",channel=\"a\"} 1\n"));
    cr_assert(strstr(text, "duering_channel_arms_total{name=\"default\",channel=\"a\"} 2\n"));
    cr_assert(strstr(text, "channel=\"a\",le=\"+Inf\"} 1\n"));
    cr_assert(strstr(text, "duering_lead_seconds{name=\"default\"} 0.0"));
}

Test(monitoring, metrics_prints_json)
{
    armed("--to=a", "--after=1h");
    json_object *snapshot = json_line(expect_exit(run_duering("metrics", "--json"), 0, "")->out, 0);
    cr_assert_eq(json_int(element(snapshot, "channels", 0), "pending"), 1);
    expect_exit(run_duering("metrics", "--json", "--listen=:0"), 2, "--json does not go");
}

static const char *fetch(const char *url)
{
    return expect_exit(finish(start_process(ARGUMENTS("curl", "-qsi", "--noproxy", "*", url))), 0,
                       "HTTP/")
        ->out;
}

Test(monitoring, the_exporter_binds_loopback_and_outlives_its_instance)
{
    struct process *exporter = await_output(start_duering("metrics", "--listen=:0"), "/metrics\n");
    const char *loopback = strstr(exporter->err, "http://127.0.0.1:");
    cr_assert(loopback, "%s", exporter->err);
    const char *url = first_line(loopback);
    armed("--to=a", "--at=2020-01-01T00:00:00Z");
    eventually(strstr(fetch(url), "kind=\"no_reader\"} 1\n"));
    cr_assert(strstr(fetch(text_of("%s/other", url)), " 404 "));
    const char *port = text_of("%ld", strtol(strrchr(url, ':') + 1, NULL, 10));
    expect_exit(run_duering("metrics", "--listen", port), 1, "in use");

    stop_process(daemon_process, SIGTERM);
    expect_exit(run_duering("destroy", "--force"), 0, "");
    cr_assert(strstr(fetch(url), "duering_serving{name=\"default\"} 0\n"));
    cr_assert(strstr(fetch(url), "kind=\"no_daemon\"} 1\n"));
    start_daemon("--timers=256");
    cr_assert(strstr(fetch(url), "duering_slots{name=\"default\"} 256\n"));
    expect_exit(stop_process(exporter, SIGTERM), 0, "");
}

Test(monitoring, the_exporter_refuses_a_malformed_address)
{
    const char *const *address = ARGUMENTS("", "127.0.0.1", "127.0.0.1:", "65536", "::1:80", ":-1");
    for (; *address; address++)
        expect_exit(run_duering("metrics", "--listen", *address), 2, "expected PORT");
}

/* ---- top ---- */

#define tmux(...) \
    finish(start_process(ARGUMENTS("tmux", "-N", "-S", sandbox_path("tmux"), __VA_ARGS__)))

static bool on_screen(const char *text)
{
    return strstr(expect_exit(tmux("capture-pane", "-p"), 0, "")->out, text);
}

Test(monitoring, top_draws_resizes_and_quits)
{
    armed("--to=orders", "--at=2020-01-01T00:00:00Z");
    struct process *server =
        start_process(ARGUMENTS("tmux", "-D", "-f", "/dev/null", "-S", sandbox_path("tmux")));
    eventually(tmux("new", "-d", "-x80", "-y24", "sh", "-c",
                    "\"$0\" top --interval 100ms; echo \"exit $?\"; read -r line", DUERING_PROGRAM)
                   ->status == 0);
    eventually(on_screen("! orders: no reader; 1 overdue"));
    eventually(on_screen("Lateness of (all)") && on_screen("BACKLOG") && !on_screen("MEMORY"));
    tmux("send", "j", "w");
    eventually(on_screen("Lateness of orders, whole life"));
    tmux("resize-window", "-x10", "-y3");
    eventually(on_screen("duering d~\n"));
    tmux("resize-window", "-x140", "-y40");
    eventually(on_screen("MEMORY"));
    stop_process(daemon_process, SIGKILL);
    eventually(on_screen("NO DAEMON"));
    tmux("send", "q");
    eventually(on_screen("exit "));
    cr_assert(on_screen("exit 0"));
    stop_process(server, SIGTERM);
}

Test(monitoring, top_streams_json_where_there_is_no_terminal)
{
    expect_exit(run_duering("top"), 1, "needs a terminal");
    expect_exit(run_duering("top", "--json", "--interval=1ms"), 2, "at least 100ms");
    armed("--to=a", "--every=1ms");
    await_output(start_duering("listen", "a"), "timer=");
    struct process *top = run_duering("top", "--json", "--interval=200ms", "--count=5");
    cr_assert_eq(count_lines(expect_exit(top, 0, "")->out), 5);
    json_object *last = json_line(top->out, 4);
    cr_assert(json_int(last, "deliveries") > json_int(json_line(top->out, 0), "deliveries"));
    cr_assert(json_int(last, "recent_lateness_max_ns") > 0 && json_member(last, "delivery_rate"));
}

/* ---- late ---- */

static const char *cause_of(int tag)
{
    struct process *late = run_duering("late", "--json", text_of("--tag=%d", tag));
    return json_text(json_line(expect_exit(late, 0, "")->out, 0), "cause");
}

Test(monitoring, late_names_the_cause)
{
    expect_exit(run_duering("late"), 0, "No event");
    due_client *client = open_client("a");
    due_timer timer = arm_live(client, (due_spec){.at = due_now(client) - SECOND, .tag = 1});
    take(client, 1);
    cr_assert_str_eq(cause_of(1), "armed_late");
    expect_exit(run_duering("late", "a", text_of("--timer=%lu", timer)), 0, "tag=1 ");

    arm_live(client, (due_spec){.after = MILLISECOND, .tag = 2});
    usleep(20000);
    cr_assert_str_eq(cause_of(2), "unread");
    take(client, 1);
    cr_assert_str_eq(cause_of(2), "reader_not_polling");
    close_client(client);

    armed("--to=a", "--at=2020-01-01T00:00:00Z", "--tag=3");
    eventually(strcmp(cause_of(3), "no_reader") == 0);
    stop_process(daemon_process, SIGKILL);
    cr_assert_str_eq(cause_of(3), "no_daemon");
    cr_assert_eq(count_lines(run_duering("late", "--json")->out), 2);
    expect_exit(run_duering("late", "--tag=4"), 1, "neither overdue");
    expect_exit(run_duering("late", "b"), 1, "no channel 'b'");
}

Test(monitoring, late_blames_a_daemon_that_was_away)
{
    due_client *client = open_client("a");
    kill(daemon_process->pid, SIGSTOP);
    waitpid(daemon_process->pid, NULL, WUNTRACED);
    arm_live(client, (due_spec){.after = 100 * MILLISECOND, .tag = 1});
    usleep(120000);
    kill(daemon_process->pid, SIGCONT);
    take(client, 1);
    cr_assert_str_eq(cause_of(1), "staged_late");
    close_client(client);
}

/* A loaded machine may hold up the daemon or this reader, which are other causes: so try again. */
Test(monitoring, late_blames_a_slow_reader_s_backlog)
{
    enum { EVENTS = 20 };
    due_client *client = open_client("a");
    int tries = 0;
    do {
        cr_assert(++tries <= 20, "%s", run_duering("late")->out);
        int64_t at = due_now(client) + 50 * MILLISECOND;
        for (int i = 0; i < EVENTS; i++)
            arm_live(client, (due_spec){.at = at});
        for (int i = 0; i < EVENTS; i++) {
            take(client, 1);
            usleep(2000);
        }
    } while (!strstr(run_duering("late", "--json")->out, "\"cause\":\"backlog\""));
    close_client(client);
}

Test(monitoring, late_keeps_the_newest_events)
{
    due_client *client = open_client("a");
    for (uint64_t tag = 1; tag <= 20; tag++) {
        arm_live(client, (due_spec){.at = due_now(client) - SECOND, .tag = tag});
        take(client, 1);
        usleep(2000);
    }
    const char *lines = run_duering("late", "--json")->out;
    cr_assert_eq(count_lines(lines), 15);
    cr_assert(json_int(json_line(lines, 0), "tag") == 6 &&
              json_int(json_line(lines, 14), "tag") == 20);
    close_client(client);
}

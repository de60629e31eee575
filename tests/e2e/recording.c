/* Recording: everything is in it, real runs replay clean, and trouble is marked and contained. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/mix.h"
#include "io/record/format.h"
#include "shm/client/record.h"
#include "tests/e2e/recordings.h"

TestSuite(recording, .init = sandbox_open, .fini = live_close, .timeout = 120);

static void churn(due_client *client, int pairs)
{
    int failures = 0;
    for (due_timer timer; pairs--;)
        failures += due_arm(client, &(due_spec){.after = 60 * SECOND}, &timer) < 0 ||
                    due_cancel(client, timer) < 0;
    cr_assert_eq(failures, 0);
}

static void await_figure(const char *key, int64_t least, int64_t most)
{
    for (int64_t value; (value = json_int(stat_report(), key)) < least || value > most;)
        ;
}

static void use_every_call(due_client *client)
{
    due_calendar *calendar;
    due_timer timer = arm_with(client, .after = 60 * SECOND, .tag = UINT64_MAX);
    cr_assert(due_rearm_after(client, timer, 90 * SECOND) == 0 &&
              due_set_urgent(client, timer, 1) == 0 &&
              due_cancel_batch(client, &timer, 1, NULL) == 1);
    arm_with(client, .after = 60 * SECOND, .key = 7);
    arm_with(client, .after = 60 * SECOND, .key = 7, .flags = DUE_REPLACE);
    arm_with(client, .after = 60 * SECOND, .group = 9);
    cr_assert(due_cancel_key(client, 0, 7) == 0 && due_close_group(client, 9) == 0 &&
              due_reopen_group(client, 9) == 0);
    arm_with(client, .flags = DUE_ACK, .payload = "a secret", .payload_size = 8);
    cr_assert_eq(due_ack(client, await_event(client).timer), 0);
    cr_assert_eq(due_calendar_open("* * * * * *", "UTC", NULL, &calendar), 0);
    arm_with(client, .calendar = calendar, .count = 1);
    await_event(client);
    due_calendar_close(calendar);
    arm_with(client, .after = 60 * SECOND, .flags = DUE_CANCEL_ON_EXIT);
    arm_with(client, .after = 60 * SECOND, .flags = DUE_FIRE_ON_EXIT);
}

Test(recording, has_every_kind_of_change)
{
    static const struct {
        const char *start;
        int count;
    } expected[] = {
        {"arm\"", 8},
        {"rearm\"", 1},
        {"priority\"", 1},
        {"ack\"", 1},
        {"cancel\",\"cause\":\"id", 1},
        {"cancel\",\"cause\":\"key", 1},
        {"cancel\",\"cause\":\"replace", 1},
        {"group\",\"cause\":\"close", 1},
        {"group\",\"cause\":\"reopen", 1},
        {"delivery\",\"cause\":\"deadline", 2},
        {"delivery\",\"cause\":\"closed", 1},
        {"attach\"", 2},
        {"depart\",\"cause\":\"closed", 2},
        {"gap\"", 0},
    };
    struct process *daemon = start_recording();
    due_client *client = open_without_spin("desk");
    use_every_call(client);
    due_close(client);
    cr_assert_eq(count_lines(next_events("desk", 1, "--take")), 1);
    stop_recording(daemon);
    const char *lines = exported();
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        cr_expect_eq(count_of(lines, text_of("{\"kind\":\"%s", expected[i].start)),
                     expected[i].count, "%s in\n%s", expected[i].start, lines);
    json_object *arm = json_line(strstr(lines, "{\"kind\":\"arm\""), 0);
    cr_assert_str_eq(json_text(arm, "channel"), "desk");
    cr_assert_str_eq(json_text(arm, "tag"), "18446744073709551615");
    cr_assert_eq(json_int(arm, "pid"), getpid());
    cr_assert(llabs(json_int(arm, "time_ns") + json_int(arm, "utc_offset_ns") -
                    due_now_on(NULL, DUE_UTC)) < 120 * SECOND);
    json_object *report = replay_clean(RECORDING);
    cr_assert(json_int(report, "checked") == 17 && json_int(report, "unchecked") == 0);
}

enum { RACERS = 3, SHARED_TIMERS = 64, RACER_CALLS = 20000 };

static due_spec random_spec(uint64_t dice, const due_channel *channels)
{
    due_spec spec = {.after = (int64_t)(dice % (dice & 1 << 20 ? 40000 : 200)) * MICROSECOND + 1,
                     .to = channels[(dice >> 24) % RACERS],
                     .tag = dice,
                     .flags = dice >> 28 & 3 ? 0 : DUE_URGENT,
                     .clock = dice >> 30 & 7 ? DUE_MONOTONIC : DUE_UTC};
    uint64_t small = 1 + (dice >> 48 & 3);
    switch (dice >> 40 & 15) {
    case 0:
        spec.every = 300 * MICROSECOND, spec.count = 5;
        break;
    case 1:
        spec.flags |= DUE_ACK, spec.lease = 5 * MILLISECOND;
        break;
    case 2:
        spec.flags |= DUE_REPLACE, spec.key = small;
        break;
    case 3:
        spec.key = small, spec.group = small;
        break;
    case 4:
        spec.group = small, spec.late_limit = MILLISECOND;
        break;
    case 5:
        spec.flags |= small & 1 ? DUE_FIRE_ON_EXIT : DUE_CANCEL_ON_EXIT;
        break;
    case 6:
        spec.flags |= DUE_ACK, spec.every = MILLISECOND, spec.count = 3;
        break;
    default:
        break;
    }
    return spec;
}

static void make_random_call(due_client *client, uint64_t dice, const due_channel *channels,
                             due_timer *shared)
{
    due_timer *entry = &shared[(dice >> 8) % SHARED_TIMERS], timer = LOAD(*entry);
    due_spec spec = random_spec(mix(dice), channels);
    due_event events[16];
    uint64_t small = 1 + (dice >> 20 & 3), choice = dice % 64;
    if (choice < 20 && due_arm(client, &spec, &timer) == 0)
        STORE(*entry, timer);
    else if (choice < 26)
        due_cancel(client, timer);
    else if (choice < 36)
        due_rearm_after(client, timer, spec.after);
    else if (choice < 39)
        due_set_urgent(client, timer, (int)(small & 1));
    else if (choice < 40)
        due_cancel_key(client, spec.to, small);
    else if (choice < 41)
        (dice >> 32 & 3 ? due_reopen_group : due_close_group)(client, small);
    else
        for (int count = due_wait(client, events, 16, choice < 63 ? 0 : MILLISECOND); count > 0;)
            if (events[--count].flags & DUE_EVENT_HELD && small > 1)
                due_ack(client, events[count].timer);
}

/* Attaches anew now and then, which makes exit flags act and held events come again. */
static int race(int number, uint64_t seed, const due_channel *channels, due_timer *shared)
{
    const char name[] = {(char)('a' + number), 0};
    for (int call = 0; call < RACER_CALLS;) {
        due_client *client;
        if (due_open(NULL, name, &(due_options){.flags = DUE_OPEN_NO_SPIN}, &client) < 0)
            return 1;
        do
            make_random_call(client, mix(seed << 32 | (uint64_t)number << 24 | (uint64_t)call),
                             channels, shared);
        while (++call % (RACER_CALLS / 4));
        due_close(client);
    }
    return 0;
}

static void run_racers(uint64_t seed)
{
    due_timer *shared = shared_memory(SHARED_TIMERS * sizeof *shared);
    due_channel channels[RACERS];
    pid_t racers[RACERS];
    due_client *client = open_without_spin(NULL);
    for (int i = 0; i < RACERS; i++)
        cr_assert(due_declare_channel(client, text_of("%c", 'a' + i), &channels[i]) >= 0);
    due_close(client);
    for (int i = 0; i < RACERS; i++)
        if (!(racers[i] = fork_child()))
            _exit(race(i, seed, channels, shared));
    for (int i = 0; i < RACERS; i++)
        cr_assert_eq(reap_child(racers[i], 0), 0);
    munmap(shared, SHARED_TIMERS * sizeof *shared);
}

static json_object *replay_race(const char *lead, const char *size)
{
    struct process *daemon = start_recording("--timers=100k", lead, size);
    run_racers(1);
    stop_recording(daemon);
    return replay_clean(RECORDING);
}

Test(recording, of_racing_processes_replays_clean)
{
    json_object *report = replay_race("--lead=5ms", "--record-size=1GiB");
    cr_assert(json_int(report, "checked") > 20 * json_int(report, "unchecked") &&
                  json_int(report, "order_checked") > 0,
              "%s", json_object_to_json_string(report));
}

Test(recording, of_racing_processes_without_a_lead_or_its_oldest_files_replays_clean)
{
    cr_assert(json_int(replay_race("--lead=0", "--record-size=2MiB"), "checked") > 1000);
    cr_assert(access(text_of("%s/%s", RECORDING, recording_file_name(1).text), F_OK) < 0);
    cr_assert(
        strtoll(
            finish(start_process(ARGUMENTS("sh", "-c", "cat \"$0\"/* | wc -c", RECORDING)))->out,
            NULL, 10) <= 2 << 20);
}

Test(recording, that_begins_amid_pending_timers_checks_them)
{
    struct process *daemon = start_daemon();
    due_client *client = open_without_spin("a");
    due_timer far = arm_with(client, .after = 60 * SECOND, .key = 1);
    arm_with(client, .every = MILLISECOND, .count = 3, .flags = DUE_ACK | DUE_EACH_PERIOD);
    cr_assert_eq(due_ack(client, await_event(client).timer), 0);
    await_event(client);
    due_close(client);
    stop_recording(daemon);

    daemon = start_recording();
    await_figure("recording_records", 6, INT64_MAX); /* clocks, a channel, a snapshot of two */
    client = open_without_spin("a");
    due_event again = await_event(client);
    cr_assert(again.occurrence == 1 && again.deliveries == 2);
    cr_assert(due_ack(client, again.timer) == 0 && due_cancel(client, far) == 0);
    due_close(client);
    stop_recording(daemon);
    json_object *report = replay_clean(RECORDING);
    cr_assert(json_int(report, "checked") == 3 && json_int(report, "unchecked") == 0);
}

Test(recording, goes_on_through_an_outage_and_counts_what_overflows)
{
    enum { PAIRS = 40000 };
    struct process *daemon = start_recording();
    due_client *client = open_without_spin("a");
    stop_process(daemon, SIGTERM);
    churn(client, PAIRS);
    daemon = start_recording();
    await_figure("recording_gaps", 1, 1);
    int64_t lost = json_int(stat_report(), "recording_lost");
    while (count_of(exported(), "\"snapshot_end") < 1 ||
           json_int(replay_clean(RECORDING), "lost_records") != lost)
        ;
    churn(client, 10);
    due_close(client);
    stop_recording(daemon);
    json_object *report = replay_clean(RECORDING);
    cr_assert(lost > 0 && json_int(report, "gaps") == 1 && json_int(report, "breaks") == 0);
    cr_assert_eq(json_int(report, "checked") + lost, 2 * (PAIRS + 10));
}

static pid_t stop_in_call(void)
{
    int status;
    pid_t child = fork_child();
    if (!child) {
        due_client *client;
        if (due_open(NULL, NULL, NULL, &client) == 0 && record_call_begins(client))
            raise(SIGSTOP);
        _exit(1);
    }
    cr_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

Test(recording, marks_a_client_that_stops_or_dies_in_a_call)
{
    struct process *daemon = start_recording();
    pid_t child = stop_in_call();
    armed("--to=a", "--after=1h");
    while (!strstr(exported(), "{\"kind\":\"arm\""))
        usleep(100000);
    reap_child(child, SIGKILL);
    stop_recording(daemon);
    cr_assert_eq(count_of(exported(), "\"gap\",\"cause\":\"stalled"), 1);
    cr_assert_eq(count_of(exported(), "\"gap\",\"cause\":\"killed"), 1);
    cr_assert_eq(count_of(exported(), "\"depart\",\"cause\":\"died"), 1);
    replay_clean(RECORDING);
}

Test(recording, survives_daemons_with_other_flags)
{
    struct process *daemon = start_recording();
    const char *rings = sandbox_path("duering.default/" RECORD_RINGS_FILE);
    due_client *client = open_without_spin("a");
    cr_assert_eq(access(rings, F_OK), 0);
    stop_process(daemon, SIGKILL);
    daemon = start_daemon();
    cr_assert(access(rings, F_OK) < 0 && !json_member(stat_report(), "recording_gaps"));
    churn(client, 40000);
    stop_process(daemon, SIGTERM);

    daemon = start_recording();
    await_figure("recording_unrecorded_clients", 1, 1);
    armed("--to=a", "--after=0");
    await_event(client);
    due_close(client);
    await_figure("recording_unrecorded_clients", 0, 0);
    stop_recording(daemon);
    cr_assert(strstr(exported(), "\"gap\",\"cause\":\"unrecorded_client"));
    cr_assert_eq(json_int(replay_clean(RECORDING), "unchecked"), 1);
}

Test(recording, passes_to_a_standby)
{
    struct process *daemon = start_recording();
    struct process *standby =
        await_output(start_duering("serve", "--standby", "--record-dir", RECORDING), "standing by");
    due_client *client = open_without_spin("a");
    due_timer timer = arm_with(client, .after = 60 * SECOND);
    stop_process(daemon, SIGKILL);
    await_output(standby, "serving");
    await_figure("recording_records", 1, INT64_MAX);
    cr_assert_eq(due_rearm(client, timer, 0), 0);
    while (due_wait(client, &(due_event){0}, 1, SECOND) != 1)
        ;
    due_close(client);
    stop_recording(standby);
    cr_assert_eq(count_of(exported(), "{\"kind\":\"delivery"), 1);
    replay_clean(RECORDING);
}

Test(recording, that_cannot_be_written_stops_nothing_else)
{
    struct process *daemon = start_recording();
    struct rlimit files;
    due_client *client = open_without_spin("a");
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_FSIZE, NULL, &files), 0);
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_FSIZE, &(struct rlimit){0, files.rlim_max}, NULL), 0);
    churn(client, 100);
    while (!strstr(run_duering("stat")->out, "error File too large"))
        ;
    arm_with(client, .after = 20 * MILLISECOND);
    await_event(client);
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_FSIZE, &files, NULL), 0);
    await_figure("recording_gaps", 1, INT64_MAX);
    due_close(client);
    stop_recording(daemon);
    cr_assert(strstr(exported(), "\"gap\",\"cause\":\"unwritten"));
    cr_assert_eq(count_of(exported(), "{\"kind\":\"delivery"), 1);
    replay_clean(RECORDING);
}

Test(recording, refuses_bad_settings)
{
    expect_exit(run_duering("serve", "--record-size=1GiB"), 2, "needs --record-dir");
    expect_exit(run_duering("serve", "--record-dir", RECORDING, "--record-size=1K"), 2,
                "at least 1MiB");
    expect_exit(run_duering("serve", "--record-dir", sandbox_file("file", "")), 1,
                "Not a directory");
    start_recording();
    expect_exit(run_duering("serve", "--name=b", "--timers=128", "--clients=1", "--hugepages=off",
                            "--record-dir", RECORDING),
                1, "another daemon records");
    expect_exit(run_duering("serve", "--name=b", "--timers=128", "--clients=1", "--hugepages=off",
                            "--record-dir", sandbox_path("both"), "--state-dir",
                            sandbox_path("both")),
                1, "need different directories");
}

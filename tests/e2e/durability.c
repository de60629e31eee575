/* Durable timers with real daemons. A reboot here is SIGKILL and the loss of the segment. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/journal/contents.h"
#include "io/journal/disk.h"
#include "tests/e2e/commands.h"
#include "tests/support/live.h"

static struct process *daemon_process;
static const char *state, *journal_path;
static due_client *client;

static void serve(void)
{
    daemon_process = start_daemon("--state-dir", state);
}

static void open_durable(void)
{
    sandbox_open();
    state = sandbox_path("var/state");
    journal_path = sandbox_path("var/state/journal");
    serve();
}

static void close_durable(void)
{
    due_close(client);
    sandbox_close();
}

TestSuite(durability, .init = open_durable, .fini = close_durable, .timeout = 120);

static void cut_power(void)
{
    stop_process(daemon_process, SIGKILL);
    expect_exit(run_duering("destroy", "--force"), 0, "");
}

static void attach(void)
{
    cr_assert_eq(due_open(NULL, "desk", NULL, &client), 0);
}

static void arm_durable(uint64_t key)
{
    due_spec spec = {.after = HOUR, .key = key, .flags = DUE_DURABLE | (key ? DUE_REPLACE : 0)};
    if (due_arm(client, &spec, NULL) < 0)
        cr_assert_fail("due_arm");
}

static void copy(const char *from, const char *to)
{
    expect_exit(finish(start_process(ARGUMENTS("cp", from, to))), 0, "");
}

static void overwrite(off_t offset, const char *text)
{
    int file = open(journal_path, O_WRONLY);
    offset = offset < 0 ? lseek(file, 0, SEEK_END) : offset;
    cr_assert_eq(pwrite(file, text, strlen(text), offset), (ssize_t)strlen(text));
    close(file);
}

static int count_pending(void)
{
    return count_lines(pending_timers());
}

#define serve_as_recorded(...) \
    await_output(start_duering("serve", "--hugepages=off", __VA_ARGS__), "serving")

Test(durability, timers_channels_and_closed_groups_come_back)
{
    armed("--to=first", "--after=1h");
    const char *due = armed("--to=a", "--after=0", "--durable", "--key=3", "--tag=9");
    const char *large = text_of("--payload=%065536d", 7);
    armed("--to=b", "--after=0", "--durable", large);
    armed("--to=b", "--after=1h", "--durable", "--group=5");
    expect_exit(run_duering("group", "close", "5"), 0, "");
    cut_power();
    struct process *daemon = serve_as_recorded("--state-dir", state);
    cr_assert(strstr(daemon->err, "restored 2 durable") && strstr(daemon->err, "4096 timers"));
    json_object *event = json_line(next_events("a", 1), 0);
    cr_assert_str_eq(json_text(event, "id"), due);
    cr_assert(json_int(event, "key") == 3 && json_int(event, "restored"));
    cr_assert_str_eq(json_text(json_line(next_events("b", 1), 0), "payload"), large + 10);
    expect_exit(run_duering("arm", "--to=first", "--after=1h", "--group=5"), 1, "closed");
}

Test(durability, changes_reach_the_disk_unasked)
{
    attach();
    arm_durable(0);
    while (!strstr(run_duering("journal", "check", "--state-dir", state)->out, "timers     1"))
        usleep(20000);
}

Test(durability, restored_timers_fire_from_before_this_boot_and_for_a_client_that_is_gone)
{
    due_event events[2];
    due_spec series = {.at = -24 * HOUR, .every = HOUR, .count = 3, .flags = DUE_DURABLE};
    due_spec dead_man = {.after = HOUR, .flags = DUE_DURABLE | DUE_FIRE_ON_EXIT};
    attach();
    cr_assert(due_arm(client, &series, NULL) == 0 && due_arm(client, &dead_man, NULL) == 0);
    cr_assert_eq(due_sync(client, PATIENCE), 0);
    cut_power();
    due_close(client);
    serve();
    attach();
    for (int i = 0; i < 2; i++)
        cr_assert_eq(due_wait(client, &events[i], 1, PATIENCE), 1);
    cr_assert(events[0].at == series.at && events[0].missed == 2);
    cr_assert(events[1].reason == DUE_REASON_DIED && events[1].flags & DUE_EVENT_RESTORED);
}

Test(durability, a_torn_tail_is_reported)
{
    armed("--to=a", "--after=1h", "--durable");
    cut_power();
    overwrite(-1, "half a frame");
    expect_exit(run_duering("journal", "check", "--state-dir", state), 0, "torn tail");
    serve();
    cr_assert(strstr(daemon_process->err, "torn tail") && count_pending() == 1);
}

/* Three timers in three commits, of which the second is damaged. */
static void damage_the_middle(void)
{
    char bytes[4096];
    armed("--to=a", "--after=1h", "--durable");
    armed("--to=a", "--after=1h", "--durable", "--payload=victim");
    armed("--to=a", "--after=1h", "--durable");
    stop_process(daemon_process, SIGTERM);
    int file = open(journal_path, O_RDONLY);
    const char *victim = memmem(bytes, (size_t)read(file, bytes, sizeof bytes), "victim", 6);
    close(file);
    cr_assert(victim);
    overwrite(victim - bytes, "X");
}

Test(durability, damage_stops_a_cold_start_until_it_is_salvaged)
{
    damage_the_middle();
    expect_exit(run_duering("destroy", "--force"), 0, "");
    copy(journal_path, sandbox_path("before"));
    struct process *refused = run_duering("serve", "--state-dir", state);
    expect_exit(refused, 1, "is damaged at byte ");
    expect_exit(refused, 1, text_of("duering journal salvage --state-dir %s", state));
    expect_exit(run_duering("journal", "check", "--json", "--state-dir", state), 1, "damaged");
    expect_exit(run_duering("journal", "salvage", "--state-dir", state), 0, "journal.damaged-1");
    const char *kept = text_of("%s.damaged-1", journal_path);
    expect_exit(finish(start_process(ARGUMENTS("cmp", kept, sandbox_path("before")))), 0, "");
    serve();
    cr_assert_eq(count_pending(), 2);
    expect_exit(run_duering("journal", "salvage", "--state-dir", state), 1, "in use");
}

Test(durability, a_live_segment_makes_damage_good)
{
    damage_the_middle();
    serve();
    await_output(daemon_process, "journal.damaged-1");
    armed("--to=a", "--after=1h", "--durable");
    cut_power();
    serve();
    cr_assert_eq(count_pending(), 4);
}

Test(durability, two_instances_cannot_share_a_directory)
{
    armed("--to=a", "--after=1h", "--durable");
    expect_exit(run_duering("serve", "--name=other", "--state-dir", state), 1, "in use");
    stop_process(daemon_process, SIGTERM);
    expect_exit(run_duering("serve", "--name=other", "--state-dir", state), 1, "belongs to");
}

Test(durability, a_restart_keeps_its_directory_unless_that_has_moved)
{
    const char *other = sandbox_path("other");
    armed("--to=a", "--after=1h", "--durable");
    expect_exit(run_duering("serve", "--standby", "--state-dir", other), 1, state);
    stop_process(daemon_process, SIGTERM);
    expect_exit(run_duering("serve", "--state-dir", other), 1, state);
    daemon_process = start_daemon();
    armed("--to=a", "--after=1h", "--durable");
    stop_process(daemon_process, SIGTERM);
    cr_assert_eq(rename(state, other), 0);
    expect_exit(run_duering("serve"), 1, "needs a --state-dir");
    state = other;
    serve();
    cut_power();
    serve();
    cr_assert_eq(count_pending(), 2);
}

Test(durability, a_segment_that_never_read_the_journal_cannot_overwrite_it)
{
    armed("--to=a", "--after=1h", "--durable");
    cut_power();
    stop_process(start_daemon(), SIGTERM);
    expect_exit(run_duering("serve", "--state-dir", state), 1, "duering destroy");
    expect_exit(run_duering("destroy"), 0, "");
    serve();
    cr_assert_eq(count_pending(), 1);
}

Test(durability, a_grown_table_is_recorded_and_too_small_a_one_refused)
{
    stop_process(daemon_process, SIGTERM);
    expect_exit(run_duering("grow", "--timers=9000", "--hugepages=off"), 0, "");
    daemon_process = serve_as_recorded("--state-dir", state);
    attach();
    for (int i = 0; i < 5000; i++)
        arm_durable(0);
    cr_assert_eq(due_sync(client, PATIENCE), 0);
    cut_power();
    expect_exit(run_duering("serve", "--timers=4096", "--state-dir", state), 1, "needs --timers");
    cr_assert(strstr(serve_as_recorded("--state-dir", state)->err, "9000 timers"));
    cr_assert_eq(count_pending(), 5000);
}

Test(durability, a_sync_waits_for_a_standby_but_not_for_the_dead)
{
    uint64_t ticket;
    struct process *standby =
        await_output(start_duering("serve", "--standby", "--state-dir", state), "standing by");
    attach();
    kill(standby->pid, SIGSTOP);
    stop_process(daemon_process, SIGKILL);
    arm_durable(0);
    cr_assert_eq(due_sync_start(client, &ticket), 0);
    cr_assert_eq(due_sync(client, 60 * MILLISECOND), DUE_ETIMEDOUT);
    cr_assert_eq(due_sync_poll(client, ticket), 0);
    kill(standby->pid, SIGCONT);
    cr_assert_eq(due_sync(client, PATIENCE), 0);
    cr_assert_eq(due_sync_poll(client, ticket), 1);
    daemon_process = stop_process(standby, SIGKILL);
    cr_assert_eq(due_sync(client, DUE_NEVER), DUE_ENODAEMON);
    expect_exit(run_duering("destroy", "--force"), 0, "");
    serve();
    cr_assert_eq(count_pending(), 1);
}

static void limit_files_to(rlim_t bytes)
{
    struct rlimit limit;
    cr_assert_eq(prlimit(daemon_process->pid, RLIMIT_FSIZE, NULL, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    cr_assert_eq(prlimit(daemon_process->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

Test(durability, a_full_disk_fails_syncs_and_nothing_else)
{
    attach();
    limit_files_to(8192);
    for (int i = 0; i < 500; i++)
        arm_durable(0);
    cr_assert_eq(due_sync(client, PATIENCE), DUE_EIO);
    cr_assert(strstr(due_explain(DUE_EIO), strerror(EFBIG)));
    expect_exit(run_duering("arm", "--to=a", "--after=0", "--durable"), 1, "a reboot may undo it");
    cr_assert(strstr(run_duering("stat")->out, strerror(EFBIG)));
    cr_assert_eq(due_arm(client, &(due_spec){.after = MILLISECOND}, NULL), 0);
    cr_assert_eq(due_wait(client, &(due_event){0}, 1, PATIENCE), 1);
    limit_files_to(RLIM_INFINITY);
    cr_assert_eq(due_sync(client, PATIENCE), 0);
    cut_power();
    serve();
    cr_assert_eq(count_pending(), 501);
}

/* A bit for each key in the file, as a power cut now would leave it; all, if we were overtaken. */
static uint64_t keys_on_disk(int directory)
{
    struct contents contents;
    size_t cursor = 0;
    cr_assert_eq(contents_read(&contents, directory, state), 0);
    uint64_t keys = contents.damaged_places ? UINT64_MAX : 0;
    for (const struct timer_record *record; (record = contents_next(&contents, &cursor));)
        keys |= UINT64_C(1) << (record->key - 1);
    contents_free(&contents);
    return keys;
}

Test(durability, no_commit_loses_a_key_that_is_being_replaced)
{
    int directory = open(state, O_RDONLY);
    uint64_t ticket;
    attach();
    for (uint64_t key = 1; key <= 64; key++)
        arm_durable(key);
    cr_assert_eq(due_sync(client, PATIENCE), 0);
    for (uint64_t round = 0, key = 0; round < 100; round++) {
        due_sync_start(client, &ticket);
        while (due_sync_poll(client, ticket) == 0)
            arm_durable(1 + key++ % 64);
        cr_assert_eq(keys_on_disk(directory), UINT64_MAX);
    }
    close(directory);
    cut_power();
    serve();
    cr_assert_eq(count_pending(), 64);
}

Test(durability, plain_calls_write_what_io_uring_does)
{
    struct real_disk real;
    char bytes[8] = "";
    int directory = open(sandbox_path("."), O_RDONLY);
    real_disk_open(&real, directory);
    int file = real.disk.create_draft(&real.disk);
    cr_assert_eq(real.disk.write(&real.disk, file, "ring", 4, 3, true), 0);
    real_disk_close(&real);
    cr_assert_eq(real.disk.write(&real.disk, file, "no ", 3, 0, true), 0);
    cr_assert_eq(real.disk.write(&real.disk, directory, "x", 1, 0, true), -EBADF);
    cr_assert_eq(read(openat(directory, JOURNAL_DRAFT, O_RDONLY), bytes, 7), 7);
    cr_assert_str_eq(bytes, "no ring");
}

Test(durability, the_example_applies_a_repeated_event_once)
{
    const char *const *example =
        ARGUMENTS(BUILD_DIR "/exactly-once", "pay", sandbox_path("var"), "1");
    const char *id = armed("--to=pay", "--after=0", "--durable", "--ack", "--payload=coupon");
    copy(journal_path, sandbox_path("before"));
    expect_exit(finish(start_process(example)), 0, text_of("%s.0: applied\n", id));
    cut_power();
    copy(sandbox_path("before"), journal_path); /* the acknowledgement never reached the disk */
    serve();
    expect_exit(finish(start_process(example)), 0, text_of("%s.0: applied before (restored", id));
    cut_power();
    serve();
    cr_assert_eq(count_pending(), 0);
}

Test(durability, the_example_applies_each_occurrence_of_a_fold)
{
    const char *id = armed("--to=pay", "--at=2020-01-01T00:00:00Z", "--every=1s", "--count=3",
                           "--durable", "--ack");
    expect_exit(finish(start_process(
                    ARGUMENTS(BUILD_DIR "/exactly-once", "pay", sandbox_path("var"), "1"))),
                0, text_of("%s.0: applied\n%s.1: applied\n%s.2: applied\n", id, id, id));
}

/* Cancels the timer, and arms the one that takes its slot. */
static due_timer successor_of(due_timer timer)
{
    due_timer next;
    cr_assert_eq(due_cancel(client, timer), 0);
    cr_assert_eq(due_arm(client, &(due_spec){.after = HOUR}, &next), 0);
    cr_assert_eq(id_index(next), id_index(timer));
    return next;
}

Test(durability, an_id_that_a_power_cut_lost_is_not_given_again)
{
    due_timer durable, seen[3];
    attach();
    cr_assert_eq(due_arm(client, &(due_spec){.after = HOUR, .flags = DUE_DURABLE}, &durable), 0);
    cr_assert_eq(due_sync(client, DUE_NEVER), 0);
    copy(journal_path, sandbox_path("before"));
    for (int boot = 0; boot < 3; boot++) {
        seen[boot] = successor_of(durable);
        for (int before = 0; before < boot; before++)
            cr_assert_eq(due_cancel(client, seen[before]), DUE_ENOTPENDING);
        due_close(client);
        cut_power();
        copy(sandbox_path("before"), journal_path);
        serve();
        attach();
    }
}

/* Never regenerate a fixture. A new format gets a new one beside it. */
Test(durability, the_fixture_of_format_1_opens)
{
    cut_power();
    copy(SOURCE_DIR "/tests/fixtures/state-1/journal", journal_path);
    serve_as_recorded("--state-dir", state);
    const char *expected =
        finish(start_process(ARGUMENTS("cat", SOURCE_DIR "/tests/fixtures/state-1.jsonl")))->out;
    const char *listed = pending_timers();
    cr_assert(count_lines(expected) == 6 && count_lines(listed) == 6);
    for (int i = 0; i < 6; i++) {
        json_object *timer = json_line(listed, i);
        json_object_object_foreach(json_line(expected, i), name, value)
            cr_assert(json_object_equal(json_member(timer, name), value), "%s of %d", name, i);
    }
    expect_exit(run_duering("arm", "--to=orders", "--after=1h", "--group=13"), 1, "closed");
    cr_assert_eq(json_int(json_line(next_events("held", 1), 0), "deliveries"), 2);
}

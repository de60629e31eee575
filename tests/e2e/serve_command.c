/* serve and its settings file, grow and destroy. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shm/segment/layout.h"
#include "tests/e2e/commands.h"

TestSuite(serve_command, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

static bool instance_exists(void)
{
    return access(sandbox_path("duering.default/segment"), F_OK) == 0;
}

Test(serve_command, commands_fail_without_a_daemon)
{
    expect_exit(run_duering("arm", "--to=a", "--after=1s"), 1, "duering serve");
    expect_exit(run_duering("cancel", "1"), 1, "duering serve");
    expect_exit(run_duering("listen", "a"), 1, "duering serve");
    expect_exit(run_duering("list"), 1, "duering serve");
    cr_assert(!instance_exists());
}

Test(serve_command, every_way_of_pacing_delivers)
{
    for (const char *const *flag = ARGUMENTS("--pace=uring", "--pace=spin", "--lead=0"); *flag;
         flag++) {
        struct process *daemon = start_daemon(*flag);
        armed("--to=a", "--after=30ms");
        cr_assert(json_int(json_line(next_events("a", 1), 0), "late_ns") >= 0);
        expect_exit(stop_process(daemon, SIGTERM), 0, "");
    }
}

Test(serve_command, bad_flags_change_nothing)
{
    static const char *const cases[][2] = {
        {"--timers=0", "more than zero"},
        {"--timers=33M", "32"},
        {"--timers=5000000000", "too large"},
        {"--quota=101", "quota"},
        {"--lead=5", "unit"},
        {"--pace=fast", "uring|spin"},
        {"--cpu=99999", "--cpu"},
        {"--name=a/b", "name"},
        {"--standby=no", "takes no value"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_exit(run_duering("serve", cases[i][0]), 2, cases[i][1]);
    expect_exit(run_duering("serve", "--check"), 0, "valid");
    cr_assert(!instance_exists());
}

Test(serve_command, a_second_daemon_is_refused)
{
    start_daemon();
    expect_exit(run_duering("serve"), 1, "--standby");
    armed("--to=a", "--after=1h");
}

Test(serve_command, settings_files_as_people_write_them_mean_the_same)
{
    const char *clean =
        expect_exit(run_duering("serve", "--check", "--timers=2000000", "--lead=5ms", "--pace=spin",
                                "--state-dir=/var/a b", "--standby"),
                    0, "/var/a b")
            ->out;
    const char *const *files = ARGUMENTS(
        "timers=2000000\nlead=5ms\npace=spin\nstate-dir=/var/a b\nstandby=true",
        "\xef\xbb\xbf[serve]\r\ntimers = 2M\r\nlead = 5 ms\r\n\r\npace = spin\r\n"
        "state-dir = /var/a b\r\nstandby = yes\r\n",
        "# sizes\nTimers: 2000k # a day's orders\n  LEAD = '5ms' ; measured\n\tpace = Spin\n"
        "state_dir = \"/var/a b\"  # on the SSD\n--standby = on\n");
    for (; *files; files++)
        expect_exit(run_duering("serve", "--check", "--config", sandbox_file("conf", *files)), 0,
                    clean);
}

Test(serve_command, checked_settings_come_as_json_too)
{
    struct process *check =
        run_duering("serve", "--check", "--json", "--lead=5ms", "--pace=Spin", "--state-dir=/a\"b");
    json_object *settings = json_line(expect_exit(check, 0, "{")->out, 0);
    cr_assert_eq(json_int(settings, "lead"), 5000000);
    cr_assert_str_eq(json_text(settings, "pace"), "spin");
    cr_assert_str_eq(json_text(settings, "state-dir"), "/a\"b");
    expect_exit(run_duering("serve", "--json"), 2, "--check");
}

Test(serve_command, flags_win_over_the_file)
{
    const char *file = sandbox_file("conf", "name = desk\ntimers = 128\nclients = 3\n");
    expect_exit(run_duering("serve", "--timers=256", "--config", file, "--check"), 0,
                "timers = 256\n");
    start_daemon("--config", file);
    armed("--name=desk", "--to=a", "--after=1h");
}

Test(serve_command, a_mistake_in_the_file_has_a_line_and_a_cause)
{
    const char *const cases[][2] = {
        {"lead = 5\n", "conf:1: lead '5': expected a duration"},
        {"\n# x\ntimer = 5\n", "conf:3: unknown setting 'timer'"},
        {"cpu = 0\ncpu = 1\n", "conf:2: cpu is set on line 1 too"},
        {"cpu = 0\nstandby\nx = 1\n", "conf:2: expected a line"},
        {"timers = 1,000\n", "conf:1: timers '1,000'"},
        {"state-dir =\n", "conf:1: state-dir has no value"},
        {"state-dir = \"/a\n", "conf:1: state-dir: the quotes"},
        {"[desk]\ncpu = 0\n", "conf:2: settings belong in [serve]"},
        {"# x\rcpu = 0\r\nstate-dir =\u00a0/a\r", "conf:3: state-dir has a no-break space"},
        {"config = other\n", "conf:1: unknown setting"},
        {text_of("state-dir = /%0300d\n", 0), "conf:1: the line is longer"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_exit(run_duering("serve", "--config", sandbox_file("conf", cases[i][0])), 2,
                    cases[i][1]);
    expect_exit(run_duering("serve", "--config", DUERING_PROGRAM), 2, ":1: not text");
    expect_exit(run_duering("serve", "--config", sandbox_path("none")), 1, "No such file");
    expect_exit(run_duering("serve", "--config", sandbox_path(".")), 1, "Is a directory");
}

Test(serve_command, grow_keeps_the_timers)
{
    struct process *daemon = start_daemon();
    const char *id = armed("--to=a", "--after=1h");
    expect_exit(run_duering("grow", "--timers=8192"), 1, "daemon");
    stop_process(daemon, SIGTERM);
    expect_exit(run_duering("serve", "--timers=8192"), 1, "grow");
    expect_exit(run_duering("grow", "--timers=8192"), 0, "");
    start_daemon("--timers=8192", "--hugepages=auto");
    expect_exit(run_duering("rearm", id, "--after=0"), 0, "");
    cr_assert_str_eq(json_text(json_line(next_events("a", 1), 0), "id"), id);
}

Test(serve_command, a_start_frees_the_segment_that_a_killed_grow_left)
{
    const char *left = sandbox_path("duering.default/segment.new");
    char memory[PATH_MAX]; /* elsewhere, with hugepages */
    stop_process(start_daemon(), SIGTERM);
    stop_process(start_daemon("--name=other"), SIGTERM);
    cr_assert(rename(sandbox_path("duering.other/segment"), left) == 0 && realpath(left, memory));
    start_daemon();
    cr_assert(access(memory, F_OK) < 0 && instance_exists());
}

Test(serve_command, destroy_refuses_while_anything_remains)
{
    struct process *daemon = start_daemon();
    const char *id = armed("--to=a", "--after=1h");
    expect_exit(run_duering("destroy", "--force"), 1, "daemon");
    stop_process(daemon, SIGTERM);
    expect_exit(run_duering("destroy"), 1, "--force");
    cr_assert(strstr(pending_timers(), id));
    expect_exit(run_duering("destroy", "--force"), 0, "");
    cr_assert(!instance_exists());
}

Test(serve_command, a_segment_of_another_version_is_refused_and_left_alone)
{
    struct process *daemon = start_daemon();
    const char *id = armed("--to=a", "--after=1h");
    stop_process(daemon, SIGTERM);
    int fd = open(sandbox_path("duering.default/segment"), O_RDWR | O_CLOEXEC);
    struct header *header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert(header != MAP_FAILED);
    close(fd);

    header->version++;
    expect_exit(run_duering("serve"), 1, "layout version");
    expect_exit(run_duering("list"), 1, "layout version");
    expect_exit(run_duering("destroy"), 1, "--force");
    header->version--;
    start_daemon();
    cr_assert(strstr(pending_timers(), id));
}

Test(serve_command, a_durable_arm_and_cancel_are_on_disk_at_exit)
{
    const char *state = sandbox_path("state");
    struct process *daemon = start_daemon("--state-dir", state);
    armed("--to=a", "--after=1h", "--durable", "--payload=kept");
    expect_exit(run_duering("cancel", armed("--to=a", "--after=1h", "--durable")), 0, "");
    stop_process(daemon, SIGKILL);
    expect_exit(run_duering("destroy", "--force"), 0, "");
    start_daemon("--state-dir", state);
    cr_assert_eq(count_lines(pending_timers()), 1);
    cr_assert(strstr(pending_timers(), "kept"));
}

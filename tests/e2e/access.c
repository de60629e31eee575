/* Who may use an instance, and where one can be made. Changing user or mounting takes root. */
#include <grp.h>
#include <sys/stat.h>

#include "tests/support/live.h"

TestSuite(access, .init = sandbox_open, .fini = live_close, .timeout = 60);

enum { STRANGER = 54321 };

static void need_root(void)
{
    if (geteuid() != 0)
        cr_skip_test("needs root");
    chmod(sandbox_path("."), 01777);
}

/* The result of a stranger's opening a channel and firing a timer. */
static int visit(gid_t group)
{
    due_client *client;
    pid_t child = fork_child();
    if (child)
        return -reap_child(child, 0);
    if (setgroups(1, &group) < 0 || setgid(STRANGER) < 0 || setuid(STRANGER) < 0)
        _exit(100);
    int status = due_open(NULL, "visitor", NULL, &client);
    if (status == 0) {
        arm_live(client, (due_spec){.after = 20 * MILLISECOND});
        await_event(client);
    }
    _exit(-status);
}

Test(access, another_user_needs_the_group)
{
    need_root();
    gid_t group = getgrnam("daemon")->gr_gid;
    struct process *daemon = start_daemon();
    expect_code(visit(group), DUE_EACCES);
    stop_process(daemon, SIGTERM);
    start_daemon("--group=daemon");
    expect_code(visit(group), 0);
    expect_code(visit(STRANGER), DUE_EACCES);
}

Test(access, another_users_instance_is_not_trusted)
{
    due_client *client;
    need_root();
    stop_process(start_daemon(), SIGTERM);
    cr_assert_eq(chown(sandbox_path("duering.default"), STRANGER, 0), 0);
    expect_code(due_open(NULL, NULL, NULL, &client), DUE_EACCES);
    expect_exit(start_duering("serve"), 1, "another user");
}

Test(access, a_link_or_a_directory_that_others_can_write_to_is_not_trusted)
{
    due_client *client;
    start_daemon();
    cr_assert_eq(symlink("duering.default", sandbox_path("duering.planted")), 0);
    expect_code(due_open("planted", NULL, NULL, &client), DUE_EACCES);
    chmod(sandbox_path("duering.default"), 0777);
    expect_code(due_open(NULL, NULL, NULL, &client), DUE_EACCES);
}

Test(access, a_segment_that_does_not_fit_is_refused_with_both_sizes)
{
    setenv("DUERING_DIR", sandbox_small_disk("small"), 1);
    struct process *daemon = run_duering("serve", "--timers=400000", "--hugepages=off");
    bool left_nothing = access(sandbox_path("small/duering.default"), F_OK) < 0;
    expect_exit(daemon, 1, "has 1 MiB available");
    cr_assert(left_nothing && strstr(daemon->err, "needs 7"), "%s", daemon->err);
}

Test(access, a_segment_is_whole_and_mapped_where_hugepages_fit)
{
    struct stat file;
    start_daemon("--timers=100000", "--hugepages=auto");
    struct segment segment = map_segment();
    cr_assert_eq((uintptr_t)segment.header % TRANSPARENT_PAGE_BYTES, 0);
    cr_assert(stat(sandbox_path("duering.default/segment"), &file) == 0);
    cr_assert_geq((size_t)file.st_blocks * 512, segment.size);
    instance_unmap(&segment);
}

Test(access, more_hugepages_than_are_free_are_refused)
{
    expect_exit(start_duering("serve", "--timers=32000000", "--clients=1024", "--channels=16384",
                              "--hugepages=require"),
                1, "available");
    cr_assert_lt(access(sandbox_path("duering.default"), F_OK), 0);
}

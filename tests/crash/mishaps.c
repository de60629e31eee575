/* Commands that are cut short, files that vanish under a daemon, and a host that runs short. */
#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "shm/client/client.h"
#include "tests/support/live.h"

TestSuite(mishaps, .init = sandbox_open, .fini = live_close, .timeout = 120);

static struct process *serve_durably(void)
{
    return start_daemon("--state-dir", sandbox_path("state"));
}

static due_timer arm_and_sync(due_client *client)
{
    due_timer timer = arm_live(client, (due_spec){.after = HOUR, .flags = DUE_DURABLE});
    expect_code(due_sync(client, PATIENCE), 0);
    return timer;
}

static void remove_tree(const char *name)
{
    expect_exit(start_process(ARGUMENTS("rm", "-r", sandbox_path(name))), 0, "");
}

Test(mishaps, a_daemon_starts_afresh_after_a_destroy_that_was_killed)
{
    struct process *daemon = serve_durably();
    due_client *old = open_client("desk");
    due_timer timer = arm_and_sync(old);
    stop_process(daemon, SIGTERM);
    expect_code(due_wait(old, &(due_event){0}, 1, -1), DUE_ENODAEMON);
    struct pollfd sleeper = {due_fd(old), POLLIN, 0};
    cr_assert(due_before_sleep(old) > 0 && poll(&sleeper, 1, 0) == 0);
    struct segment segment = map_segment();
    STORE(segment.pulse->destroyed, 1); /* its first step */
    instance_unmap(&segment);
    serve_durably();
    expect_code(due_cancel(open_client("desk"), timer), 0);
    cr_assert_eq(poll(&sleeper, 1, 0), 1);
    expect_code(due_poll(old, &(due_event){0}, 1), DUE_EDESTROYED);
}

Test(mishaps, a_standby_takes_over_the_segment_that_has_replaced_its_own)
{
    struct process *daemon = serve_durably();
    struct process *standby = await_output(start_duering("serve", "--standby"), "standing by");
    due_client *old = open_client("desk");
    due_timer cancelled = arm_and_sync(old);
    kill(standby->pid, SIGSTOP);
    waitpid(standby->pid, NULL, WUNTRACED);
    stop_process(daemon, SIGKILL);
    remove_tree("duering.default");
    daemon = serve_durably();
    due_client *client = open_client("desk");
    expect_code(due_cancel(client, cancelled), 0);
    due_timer kept = arm_and_sync(client);
    stop_process(daemon, SIGKILL);
    kill(standby->pid, SIGCONT);
    await_output(standby, "serving");
    expect_code(due_sync(open_client(NULL), PATIENCE), 0);
    expect_code(due_arm(old, &(due_spec){0}, NULL), DUE_EDESTROYED);
    stop_process(standby, SIGTERM);
    remove_tree("duering.default");
    serve_durably();
    client = open_client(NULL);
    expect_code(due_cancel(client, cancelled), DUE_ENOTPENDING);
    expect_code(due_cancel(client, kept), 0);
}

Test(mishaps, a_sync_does_not_count_on_a_journal_that_has_been_removed)
{
    struct process *daemon = serve_durably();
    due_client *client = open_client("desk");
    due_timer before = arm_and_sync(client);
    remove_tree("state/journal");
    due_timer after = arm_and_sync(client);
    stop_process(daemon, SIGKILL);
    remove_tree("duering.default");
    serve_durably();
    client = open_client("desk");
    expect_code(due_cancel_batch(client, (due_timer[]){before, after}, 2, NULL), 2);
    expect_code(due_sync(client, PATIENCE), 0);
    /* The daemon may write a new journal between the two steps. */
    while (unlink(sandbox_path("state/journal")), rmdir(sandbox_path("state")) < 0)
        cr_assert_eq(errno, ENOTEMPTY);
    expect_code(due_sync(client, PATIENCE), DUE_EIO);
}

Test(mishaps, a_daemon_that_could_not_watch_all_its_clients_does_not_start)
{
    const char *const *argv = ARGUMENTS("prlimit", "--nofile=100", DUERING_PROGRAM, "serve",
                                        "--timers=4096", "--hugepages=off");
    expect_exit(await_output(start_process(argv), "ulimit -n"), 1, "64 clients");
    stop_process(start_daemon("--clients=64"), SIGTERM);
    expect_exit(await_output(start_process(argv), "ulimit -n"), 1, "64 clients");
}

static uint64_t passes_in_a_while(void)
{
    struct segment segment = map_segment();
    uint64_t before = LOAD(segment.status->passes);
    usleep(200000);
    uint64_t passes = LOAD(segment.status->passes) - before;
    instance_unmap(&segment);
    return passes;
}

Test(mishaps, a_daemon_without_descriptors_sleeps_and_recovers)
{
    struct process *daemon = start_daemon();
    struct rlimit plenty;
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_NOFILE, NULL, &plenty), 0);
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_NOFILE, &(struct rlimit){3, plenty.rlim_max}, NULL),
                 0);
    pid_t caller = fork_child();
    if (!caller)
        _exit(!open_in_child("desk"));
    cr_assert_lt(passes_in_a_while(), 100);
    await_output(daemon, "cannot accept");
    cr_assert_eq(prlimit(daemon->pid, RLIMIT_NOFILE, &plenty, NULL), 0);
    open_client(NULL);
    reap_child(caller, SIGKILL);
}

Test(mishaps, a_disk_that_the_journal_has_filled_recovers_once_timers_are_cancelled)
{
    static const char payload[60000];
    due_spec spec = {.after = HOUR,
                     .group = 5,
                     .flags = DUE_DURABLE,
                     .payload = payload,
                     .payload_size = sizeof payload};
    const char *small = sandbox_small_disk("state");
    struct process *daemon = start_daemon("--state-dir", small, "--timers=32768");
    due_client *client = open_client("desk");
    due_timer kept = arm_and_sync(client);
    int status = 0;
    for (int i = 0; i < 20 && status == 0; i++) {
        arm_live(client, spec);
        status = due_sync(client, PATIENCE);
    }
    expect_code(status, DUE_EIO);
    expect_code(due_sync(client, PATIENCE), DUE_EIO);
    expect_code(due_cancel_group(client, 5), 0);
    /* The room of the last attempt comes back in the background. */
    for (int tries = 0; tries < 500 && (status = due_sync(client, PATIENCE)) < 0; tries++)
        usleep(10000);
    expect_code(status, 0);
    stop_process(daemon, SIGKILL);
    remove_tree("duering.default");
    cr_assert(strstr(start_daemon("--state-dir", small)->err, "restored 1 durable"));
    expect_code(due_cancel(open_client(NULL), kept), 0);
}

/* Counted in passes, which a loaded machine cannot add to. The daemon looks every 100 us. */
Test(mishaps, a_client_that_keeps_the_daemon_awake_does_not_hide_anothers_end)
{
    start_daemon();
    const struct segment *segment = &open_client("desk")->holder.segment;
    if (!fork_child())
        for (;;)
            STORE(segment->summons->wanted, 1); /* as a stream of near arms does */
    for (int round = 0; round < 100; round++) {
        due_client *leaver = open_client(NULL);
        const uint32_t *seat = &segment->seats[leaver->holder.place].state;
        usleep(1000);
        close_client(leaver);
        uint64_t start = LOAD(segment->status->passes), passes = start;
        for (; LOAD(*seat) == SEAT_TAKEN; usleep(100)) {
            cr_assert_lt(passes - start, 4000);
            passes = LOAD_ACQUIRE(segment->status->passes);
        }
    }
}

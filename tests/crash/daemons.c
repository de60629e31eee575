/* Daemons that die, stop, hand over, and find their memory scribbled on. */
#include <poll.h>

#include "tests/support/dice.h"
#include "tests/support/live.h"

TestSuite(daemons, .init = sandbox_open, .fini = live_close, .timeout = 120);

Test(daemons, a_restart_delivers_what_was_armed_before_and_meanwhile_in_order)
{
    struct process *daemon = start_daemon();
    due_client *desk = open_client("desk"), *sender = open_client(NULL), *refused;
    due_spec spec = {.to = channel_named(sender, "desk")};
    int64_t start = due_now(desk) + 300 * MILLISECOND;
    for (uint64_t i = 0; i < 2000; i++) {
        if (i == 1000)
            stop_process(daemon, SIGKILL);
        spec.tag = i * 1237 % 2000;
        spec.at = start + (int64_t)spec.tag * 50000;
        arm_live(sender, spec);
    }
    expect_code(due_open(NULL, NULL, NULL, &refused), DUE_ENODAEMON);
    usleep(350000);
    start_daemon();
    for (uint64_t tag = 0; tag < 2000; tag++)
        expect_code(await_event(desk).at, start + (int64_t)tag * 50000);
    expect_code(due_wait(desk, &(due_event){0}, 1, 20 * MILLISECOND), 0);
}

Test(daemons, a_stall_keeps_the_order)
{
    static const int64_t delays_ms[] = {290, 5, 200};
    struct process *daemon = start_daemon();
    due_client *desk = open_client("desk"), *sender = open_client(NULL);
    due_channel channel = channel_named(sender, "desk");
    due_health_report health;
    kill(daemon->pid, SIGSTOP);
    int64_t start = due_now(desk);
    for (uint64_t i = 0; i < 3; i++)
        arm_live(sender, (due_spec){start, delays_ms[i] * MILLISECOND, .tag = i, .to = channel});
    usleep(400000);
    expect_code(due_health(desk, &health), 0);
    cr_assert_geq(health.heartbeat_age_ns, 100 * MILLISECOND);
    kill(daemon->pid, SIGCONT);
    for (uint64_t i = 1; i <= 3; i++)
        cr_assert_eq(await_event(desk).tag, i % 3);
}

Test(daemons, standbys_take_over_after_a_kill_and_after_a_stop)
{
    struct process *daemon = start_daemon();
    due_client *desk = open_client("desk");
    for (int signal = SIGKILL; signal; signal = signal == SIGKILL ? SIGTERM : 0) {
        struct process *standby = await_output(start_duering("serve", "--standby"), "standing by");
        due_timer timer = arm_live(desk, (due_spec){.after = 60 * MILLISECOND});
        cr_assert_eq(stop_process(daemon, signal)->status, signal == SIGKILL ? 128 + SIGKILL : 0);
        cr_assert_eq(await_event(desk).timer, timer);
        daemon = await_output(standby, "serving");
    }
    struct process *last = await_output(start_duering("serve", "--standby"), "standing by");
    cr_assert_eq(stop_process(last, SIGTERM)->status, 0);
    expect_exit(start_duering("serve", "--standby", "--timers=8192"), 1, "duering grow");
}

Test(daemons, a_sleeping_reader_hears_of_a_death_once)
{
    struct process *daemon = start_daemon();
    due_client *waiter = open_client("waiter"), *looper = open_client("looper");
    struct pollfd descriptor = {due_fd(looper), POLLIN, 0};
    cr_assert(due_before_sleep(looper) == DUE_NEVER && poll(&descriptor, 1, 0) == 0);
    if (!fork_child())
        _exit(usleep(20000) + kill(daemon->pid, SIGKILL));
    expect_code(due_wait(waiter, &(due_event){0}, 1, -1), DUE_ENODAEMON);
    expect_code(due_wait(waiter, &(due_event){0}, 1, MILLISECOND), DUE_ENODAEMON);
    cr_assert_eq(poll(&descriptor, 1, 30000), 1);
    expect_code(due_before_sleep(looper), DUE_ENODAEMON);
    cr_assert(due_before_sleep(looper) == DUE_NEVER && poll(&descriptor, 1, 0) == 0);
    finish(daemon);
    start_daemon();
    expect_code(due_wait(waiter, &(due_event){0}, 1, MILLISECOND), 0);
}

Test(daemons, after_a_forced_destroy_clients_get_an_error)
{
    struct process *daemon = start_daemon();
    due_client *desk = open_client("desk");
    stop_process(daemon, SIGTERM);
    expect_code(due_wait(desk, &(due_event){0}, 1, -1), DUE_ENODAEMON);
    struct process *destroy = start_duering("destroy", "--force");
    expect_code(due_wait(desk, &(due_event){0}, 1, -1), DUE_EDESTROYED);
    expect_exit(destroy, 0, "");
    start_daemon();
    expect_code(due_arm(desk, &(due_spec){0}, NULL), DUE_EDESTROYED);
}

/* All but the header, which a daemon reads just once. The victims are children: they may crash. */
Test(daemons, random_bytes_neither_crash_nor_hang_it)
{
    struct process *daemon = start_daemon();
    struct dice dice = {5};
    struct segment segment = map_segment();
    pid_t child = fork_child();
    if (!child) {
        due_client *client = open_in_child("desk");
        for (uint64_t i = 0;; i++) {
            due_arm(client,
                    &(due_spec){.after = 11 * MILLISECOND, .key = i, .flags = i % 64 & DUE_ACK},
                    NULL);
            due_wait(client, &(due_event){0}, 1, 10 * MICROSECOND);
        }
    }
    uint8_t *bytes = (uint8_t *)segment.seats;
    size_t size = segment.size - (size_t)(bytes - (uint8_t *)segment.header);
    for (int round = 0; round < 300; round++) {
        for (int64_t runs = roll_magnitude(&dice, 8); runs; runs--)
            for (size_t at = roll(&dice, size), end = at + (size_t)roll_magnitude(&dice, 14);
                 at < end && at < size; at++)
                bytes[at] = (uint8_t)roll(&dice, round % 2 ? 256 : 3);
        usleep(1000);
    }
    reap_child(child, SIGKILL);
    close_client(open_client("fresh"));
    cr_assert_eq(stop_process(daemon, SIGTERM)->status, 0);
    cr_assert_eq(stop_process(start_daemon(), SIGTERM)->status, 0);
    instance_unmap(&segment);
}

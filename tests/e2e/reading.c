/* The three ways to read, across processes and in each way of pacing. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "core/shared.h"
#include "tests/support/dice.h"
#include "tests/support/live.h"

TestSuite(reading, .init = sandbox_open, .fini = live_close, .timeout = 120);

static due_event by_polling(due_client *client)
{
    due_event event;
    while (due_poll(client, &event, 1) == 0)
        ;
    return event;
}

static due_event by_descriptor(due_client *client)
{
    due_event event;
    while (due_poll(client, &event, 1) == 0) {
        expect_code(due_before_sleep(client) < 0, false);
        expect_code(poll(&(struct pollfd){due_fd(client), POLLIN, 0}, 1, 30000), 1);
    }
    return event;
}

static void expect_all_in_time(due_event (*read)(due_client *))
{
    enum { TIMERS = 400 };
    due_client *desk = open_client("desk");
    bool seen[2 * TIMERS] = {0};
    struct dice dice = {3};
    pid_t child = fork_child();
    due_client *armer = child ? desk : open_in_child(NULL);
    due_channel channel = channel_named(armer, "desk");
    for (uint64_t tag = !child; tag < 2 * TIMERS; tag += 2)
        arm_live(armer, (due_spec){.after = roll_magnitude(&dice, 26),
                                   .tag = tag,
                                   .to = channel,
                                   .clock = tag % 3});
    if (!child)
        _exit(0);
    for (int count = 0; count < 2 * TIMERS; count++) {
        due_event event = read(desk);
        expect_code(event.at <= due_now_on(desk, event.clock) && !seen[event.tag], true);
        seen[event.tag] = true;
    }
    cr_assert_eq(reap_child(child, 0), 0);
    close_client(desk);
}

static void expect_every_reader_served(struct process *daemon)
{
    expect_all_in_time(by_polling);
    expect_all_in_time(await_event);
    expect_all_in_time(by_descriptor);
    expect_nothing_leaked();
    cr_assert_eq(stop_process(daemon, SIGTERM)->status, 0);
}

Test(reading, with_the_default_lead)
{
    expect_every_reader_served(start_daemon());
}

Test(reading, with_no_lead)
{
    expect_every_reader_served(start_daemon("--lead=0"));
}

Test(reading, with_a_spinning_daemon)
{
    expect_every_reader_served(start_daemon("--pace=spin"));
}

static bool filter_system_calls(struct sock_filter *filter, unsigned short length)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, filter}) == 0;
}

Test(reading, where_the_kernel_refuses_io_uring)
{
    struct sock_filter refuse[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    cr_assert(filter_system_calls(refuse, 4));
    expect_every_reader_served(await_output(start_daemon(), "pacing with ppoll"));
}

Test(reading, the_hot_path_makes_no_system_call)
{
    /* The clock is let through, for hosts whose clock source has no fast path. */
    struct sock_filter forbid[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    static const char payload[500];
    start_daemon();
    pid_t child = fork_child();
    if (child) {
        cr_assert_eq(reap_child(child, 0), 0);
        return;
    }
    due_client *client = open_in_child("desk");
    due_spec far = {.after = HOUR, .to = channel_named(client, "other")};
    bool good = filter_system_calls(forbid, 5);
    for (int64_t delay = 1; delay < 50 * MILLISECOND; delay *= 2) {
        due_spec spec = {.after = HOUR, .key = 1, .payload = payload, .payload_size = delay % 500};
        due_timer timer = arm_live(client, spec);
        good &= due_cancel(client, arm_live(client, far)) == 0 &&
                due_rearm_after(client, timer, delay) == 0 && by_polling(client).timer == timer &&
                due_health(client, &(due_health_report){0}) == 0;
    }
    syscall(SYS_exit, !good);
}

Test(reading, no_wake_up_is_lost_behind_a_far_timer)
{
    uint64_t rounds = soaking() ? 100000 : 2000;
    start_daemon();
    pid_t child = fork_child();
    due_client *client = child ? open_client("ping") : open_in_child("pong");
    due_spec spec = {.after = 100 * MICROSECOND,
                     .to = channel_named(client, child ? "pong" : "ping")};
    arm_live(client, (due_spec){.after = HOUR});
    for (uint64_t round = 0; round < rounds; round++) {
        if (child)
            arm_live(client, spec);
        await_event(client);
        if (!child)
            arm_live(client, spec);
    }
    if (!child)
        _exit(0);
    cr_assert_eq(reap_child(child, 0), 0);
}

Test(reading, one_clients_timers_on_one_past_deadline_keep_their_order)
{
    enum { TIMERS = 100000 };
    start_daemon("--timers=8192");
    due_client *desk = open_client("desk");
    due_spec spec = {.at = due_now(desk), .to = channel_named(desk, "desk")};
    if (!fork_child()) {
        due_client *sender = open_in_child(NULL);
        while (spec.tag < TIMERS)
            spec.tag += due_arm(sender, &spec, NULL) == 0;
        _exit(0);
    }
    for (uint64_t tag = 0; tag < TIMERS; tag++)
        expect_code((int64_t)await_event(desk).tag, (int64_t)tag);
}

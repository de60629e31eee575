/* Clients that die, stop, fork and exec. */
#include "core/shared.h"
#include "tests/support/live.h"

TestSuite(clients, .init = sandbox_open, .fini = live_close, .timeout = 120);

static _Noreturn void report_and_stay(uint64_t *flag, uint64_t value)
{
    STORE_RELEASE(*flag, value);
    for (;;)
        pause();
}

static due_timer arm_dead_man(due_client *client)
{
    return arm_live(client, (due_spec){.at = DUE_NEVER,
                                       .to = channel_named(client, "risk"),
                                       .flags = DUE_FIRE_ON_EXIT});
}

/* Also arms a timer that must vanish with it. */
static pid_t start_watched(uint64_t *dead_man)
{
    pid_t child = fork_child();
    if (!child) {
        due_client *client = open_in_child(NULL);
        due_channel risk = channel_named(client, "risk");
        arm_live(client, (due_spec){.after = HOUR, .to = risk, .flags = DUE_CANCEL_ON_EXIT});
        report_and_stay(dead_man, arm_dead_man(client));
    }
    await_flag(dead_man);
    return child;
}

static void expect_trip(due_client *risk, due_timer timer, int reason, int64_t not_before)
{
    due_event event = await_event(risk);
    cr_assert(event.timer == timer && event.reason == reason && event.at >= not_before);
    expect_code(due_list(risk, 0, &(uint64_t){0}, &(due_info){0}, 1), 0);
    close_client(risk);
    expect_nothing_leaked();
}

Test(clients, a_death_trips_the_dead_man_switch_and_a_stop_does_not)
{
    uint64_t *timer = shared_memory(sizeof *timer);
    start_daemon();
    due_client *risk = open_client("risk");
    pid_t child = start_watched(timer);
    kill(child, SIGSTOP);
    expect_code(due_wait(risk, &(due_event){0}, 1, 50 * MILLISECOND), 0);
    int64_t killed_at = due_now(risk);
    reap_child(child, SIGKILL);
    expect_trip(risk, *timer, DUE_REASON_DIED, killed_at);
}

Test(clients, a_death_while_the_daemon_is_down_trips_it_at_the_restart)
{
    uint64_t *timer = shared_memory(sizeof *timer);
    struct process *daemon = start_daemon();
    due_client *risk = open_client("risk");
    pid_t child = start_watched(timer);
    stop_process(daemon, SIGKILL);
    reap_child(child, SIGKILL);
    int64_t restarted_at = due_now(risk);
    start_daemon();
    expect_trip(risk, *timer, DUE_REASON_DIED, restarted_at);
}

Test(clients, a_close_while_the_daemon_is_down_is_known_for_one)
{
    struct process *daemon = start_daemon();
    due_client *risk = open_client("risk"), *strategy = open_client(NULL);
    due_timer timer = arm_dead_man(strategy);
    stop_process(daemon, SIGKILL);
    close_client(strategy);
    start_daemon();
    expect_trip(risk, timer, DUE_REASON_CLOSED, 0);
}

Test(clients, exec_ends_a_client)
{
    uint64_t *timer = shared_memory(sizeof *timer);
    start_daemon();
    due_client *risk = open_client("risk");
    if (!fork_child()) {
        STORE_RELEASE(*timer, arm_dead_man(open_in_child(NULL)));
        execlp("sleep", "sleep", "100", NULL);
        _exit(1);
    }
    await_flag(timer);
    expect_trip(risk, *timer, DUE_REASON_DIED, 0);
}

Test(clients, a_child_that_keeps_every_descriptor_does_not_hide_a_death)
{
    uint64_t *timer = shared_memory(sizeof *timer);
    int lifeline[2];
    start_daemon();
    due_client *risk = open_client("risk");
    cr_assert_eq(pipe(lifeline), 0);
    pid_t child = fork_child();
    if (!child) {
        due_client *client = open_in_child(NULL);
        due_timer armed = arm_dead_man(client);
        close(lifeline[1]);
        if (_Fork() == 0) { /* which runs no fork handlers */
            STORE_RELEASE(*timer, due_cancel(client, armed) == DUE_EFORKED ? armed : 1);
            _exit((int)read(lifeline[0], &armed, 1));
        }
        pause();
    }
    await_flag(timer);
    reap_child(child, SIGKILL);
    expect_trip(risk, *timer, DUE_REASON_DIED, 0);
    close(lifeline[1]);
}

Test(clients, in_a_forked_child_calls_fail_and_close_is_local)
{
    start_daemon();
    due_client *risk = open_client("risk");
    due_timer timer = arm_dead_man(risk);
    pid_t child = fork_child();
    if (!child) {
        bool refused = due_arm(risk, &(due_spec){0}, NULL) == DUE_EFORKED &&
                       due_cancel(risk, timer) == DUE_EFORKED && due_fd(risk) == DUE_EFORKED &&
                       due_poll(risk, &(due_event){0}, 1) == DUE_EFORKED;
        due_close(risk);
        due_close(open_in_child("own"));
        _exit(!refused);
    }
    cr_assert_eq(reap_child(child, 0), 0);
    expect_code(due_wait(risk, &(due_event){0}, 1, 30 * MILLISECOND), 0);
    expect_code(due_cancel(risk, timer), 0);
}

Test(clients, a_dead_readers_events_go_to_the_next_in_order)
{
    uint64_t *held = shared_memory(sizeof *held);
    start_daemon("--clients=1");
    pid_t child = fork_child();
    if (!child) {
        due_client *client = open_in_child("desk");
        arm_live(client, (due_spec){.flags = DUE_ACK});
        due_event event = await_event(client);
        for (uint64_t tag = 3000; tag; tag--) /* from its own queue to the wheel */
            arm_live(client, (due_spec){.at = event.at + (int64_t)tag * 20000, .tag = tag});
        report_and_stay(held, event.timer);
    }
    await_flag(held);
    due_client *second;
    expect_code(due_open(NULL, "desk", NULL, &second), DUE_EBUSY);
    expect_code(due_open(NULL, NULL, NULL, &second), DUE_EFULL);
    reap_child(child, SIGKILL);
    due_client *desk = open_client("desk");
    due_event event = await_event(desk);
    cr_assert(event.timer == *held && event.deliveries == 2 && event.flags & DUE_EVENT_INHERITED);
    expect_code(due_ack(desk, event.timer), 0);
    for (uint64_t tag = 1; tag <= 3000; tag++)
        expect_code(await_event(desk).tag == tag, true);
    close_client(desk);
    expect_nothing_leaked();
}

/* It cancels and rearms flat out, so the stop finds it inside one call or the other. */
Test(clients, a_stopped_client_holds_nobody_up_and_harms_nobody_when_it_resumes)
{
    uint64_t *rounds = shared_memory(sizeof *rounds);
    start_daemon("--timers=256");
    due_client *desk = open_client("desk");
    pid_t child = fork_child();
    if (!child) {
        due_client *client = open_in_child("busy");
        for (;; COUNT(*rounds, 1)) {
            due_timer timer = arm_live(client, (due_spec){.after = HOUR, .tag = 1, .key = 1});
            if (due_rearm_after(client, timer, 1800 * SECOND) < 0 || due_cancel(client, timer) < 0)
                _exit(1);
        }
    }
    for (int stop = 0; stop < 20; stop++) {
        STORE(*rounds, 0);
        await_flag(rounds);
        kill(child, SIGSTOP);
        usleep(soaking() && !stop ? 30000000 : 1000);
        for (uint64_t tag = 0; tag < 200; tag++)
            arm_live(desk, (due_spec){.after = 15 * MILLISECOND, .tag = tag});
        for (uint64_t tag = 0; tag < 200; tag++) {
            if (tag == 100)
                kill(child, SIGCONT);
            expect_code(await_event(desk).tag == tag, true);
        }
    }
    cr_assert_eq(reap_child(child, SIGKILL), 128 + SIGKILL);
}

Test(clients, a_reader_that_does_not_poll_holds_back_its_own_channel_alone_and_in_order)
{
    enum { BACKLOG = 150000 };
    start_daemon("--timers=200000");
    due_client *slow = open_client("slow"), *quick = open_client("quick");
    due_spec spec = {.to = channel_named(quick, "slow")};
    due_health_report health;
    int64_t start = due_now(quick);
    for (int64_t i = 0; i < BACKLOG; i++) {
        spec.tag = (uint64_t)(i * 7919 % BACKLOG);
        spec.at = start + (int64_t)spec.tag * 200;
        arm_live(quick, spec);
    }
    arm_live(quick, (due_spec){.after = 50 * MILLISECOND});
    await_event(quick);
    expect_code(due_health(slow, &health), 0);
    cr_assert_geq(health.backlog, BACKLOG); /* a hint may be there twice */
    for (uint64_t tag = 0; tag < BACKLOG; tag++)
        expect_code(await_event(slow).tag == tag, true);
}

/* The C interface on a live instance, as an application uses and misuses it. */
#include <signal.h>
#include <sys/wait.h>

#include "tests/support/live.h"

TestSuite(library, .init = sandbox_open, .fini = live_close, .timeout = 60);

Test(library, a_channels_name_needs_somewhere_to_go)
{
    start_daemon();
    expect_code(due_channel_name(open_client("desk"), 0, NULL), DUE_EINVAL);
}

Test(library, a_batch_with_one_delay_keeps_its_order_whatever_its_timers_are)
{
    start_daemon();
    due_client *desk = open_client("desk");
    due_spec batch[] = {{.after = SECOND}, {.after = SECOND, .key = 1}, {.after = SECOND}};
    due_timer timers[3];
    due_info second, third;
    expect_code(due_arm_batch(desk, batch, 3, timers), 3);
    expect_code(due_lookup(desk, timers[1], &second), 0);
    expect_code(due_lookup(desk, timers[2], &third), 0);
    cr_assert_leq(second.spec.at, third.spec.at);
}

Test(library, a_reader_may_spin_without_limit)
{
    start_daemon();
    due_client *desk;
    expect_code(due_open(NULL, "desk", &(due_options){.spin_ns = DUE_NEVER}, &desk), 0);
    arm_live(desk, (due_spec){.after = MILLISECOND, .tag = 7});
    cr_assert_eq(await_event(desk).tag, 7);
    due_close(desk);
}

Test(library, patience_bounds_the_wait_for_a_stopped_daemon)
{
    struct process *daemon = start_daemon();
    due_client *client;
    expect_code(due_open(NULL, NULL, &(due_options){.patience_ns = -1}, &client), DUE_EINVAL);
    expect_code(due_open(NULL, NULL, &(due_options){.patience_ns = DUE_NEVER}, &client), 0);
    due_close(client);
    siginfo_t stopped;
    kill(daemon->pid, SIGSTOP);
    waitid(P_PID, (id_t)daemon->pid, &stopped, WSTOPPED | WNOWAIT);
    expect_code(due_open(NULL, NULL, &(due_options){.patience_ns = MILLISECOND}, &client),
                DUE_ENODAEMON);
    cr_assert(strstr(due_explain(DUE_ENODAEMON), "does not answer"));
    kill(daemon->pid, SIGCONT);
}

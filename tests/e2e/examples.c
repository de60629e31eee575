/* The programs in docs/examples. Nothing here depends on how soon a process gets to run. */
#include <duering.h>
#include <signal.h>

#include "tests/support/harness.h"

#define EXAMPLE(name) BUILD_DIR "/examples/" name
#define AN_HOUR_MS "3600000"
#define IN_2096 " 4000000000\n"

TestSuite(examples, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

static struct process *start_gateway(const char *ack_timeout_ms, const char *messages)
{
    return start_process(ARGUMENTS("sh", "-c", "exec \"$0\" \"$1\" <\"$2\"", EXAMPLE("gateway"),
                                   ack_timeout_ms, sandbox_file("messages", messages)));
}

static void make_overdue(uint64_t key)
{
    due_client *client;
    due_channel channel;
    due_timer timer;
    cr_assert_eq(due_open(NULL, NULL, NULL, &client), 0);
    cr_assert_eq(due_find_channel(client, "gateway", &channel), 0);
    cr_assert_eq(due_find_key(client, channel, key, &timer), 0);
    cr_assert_eq(due_rearm(client, timer, 0), 0);
    due_close(client);
}

Test(examples, gateway_cancels_an_order_that_gets_no_ack)
{
    start_daemon();
    await_output(start_gateway("1", "synced\nnew 7" IN_2096), "cancel order 7: no ack\n");
}

Test(examples, gateway_reconciles_after_a_kill)
{
    start_daemon();
    struct process *gateway =
        start_gateway(AN_HOUR_MS, "synced\nnew 1" IN_2096 "new 2" IN_2096 "new 3" IN_2096
                                  "new 4" IN_2096 "new 5" IN_2096 "ack 1\nack 2\ndone 5\n");
    stop_process(await_output(gateway, "done 5\n"), SIGKILL);
    make_overdue(1 << 2 | 2); /* expires */
    make_overdue(2 << 2 | 2); /* would expire, but is filled */
    make_overdue(3 << 2 | 1); /* never reached the exchange */
    make_overdue(4 << 2 | 1); /* its ack was lost with the gateway */

    gateway =
        start_gateway(AN_HOUR_MS, "open 1" IN_2096 "open 4" IN_2096 "open 6" IN_2096 "synced\n");
    await_output(gateway, "order 2 ended while we were away\n");
    await_output(gateway, "cancel order 1: expired (armed before the restart)\n");
    await_output(gateway, "cancel order 3: no ack (armed before the restart)\n");
    while (count_lines(run_duering("list", "--json")->out) != 2) /* the expiries of 4 and 6 */
        ;
    cr_assert_eq(count_lines(stop_process(gateway, SIGKILL)->out), 3, "%s", gateway->out);
}

Test(examples, twap_is_the_same_live_and_simulated)
{
    const char *expected = " 20 ms  parent A  send slice 1\n"
                           " 30 ms  parent B  send slice 1\n"
                           " 40 ms  parent A  send slice 2\n"
                           " 45 ms  parent A  pull a child\n"
                           " 55 ms  parent B  pull a child\n"
                           " 60 ms  parent A  send slice 3\n"
                           " 60 ms  parent B  send slice 2\n"
                           " 62 ms  parent A  kill switch: pull 2 children\n"
                           " 85 ms  parent B  pull a child\n"
                           " 90 ms  parent B  send slice 3\n"
                           "115 ms  parent B  pull a child\n"
                           "120 ms  parent B  send slice 4\n"
                           "145 ms  parent B  pull a child\n";
    expect_exit(finish(start_process(ARGUMENTS(EXAMPLE("twap"), "simulated"))), 0, expected);
    /* A daemon that is kept off its core for longer than the lead hands events over late. */
    start_daemon("--lead", "1s");
    for (int run = 0; run < 2; run++)
        cr_assert_str_eq(finish(start_process(ARGUMENTS(EXAMPLE("twap"), "live")))->out, expected);
}

static struct process *start_strategy(const char *name, const char *silence_ms)
{
    return await_output(start_process(ARGUMENTS(EXAMPLE("deadman"), "strategy", name, silence_ms)),
                        "quoting");
}

Test(examples, dead_man_tells_death_from_silence_and_from_a_clean_exit)
{
    struct process *daemon = start_daemon();
    struct process *risk = start_process(ARGUMENTS(EXAMPLE("deadman"), "risk"));
    await_output(risk, "watching");
    expect_exit(stop_process(start_strategy("tidy", AN_HOUR_MS), SIGTERM), 0, "");
    stop_process(start_strategy("killed", AN_HOUR_MS), SIGKILL);
    await_output(risk, "pull the quotes of killed: it died\n");

    struct process *hung = start_strategy("hung", "50");
    kill(hung->pid, SIGSTOP);
    await_output(risk, "pull the quotes of hung: it is silent\n");
    expect_exit(stop_process(hung, SIGCONT), 1, "tripped");

    stop_process(daemon, SIGKILL);
    cr_assert_null(strstr(await_output(risk, "pull all quotes")->out, "tidy"));
}

Test(examples, heartbeats_give_up_on_a_silent_counterparty)
{
    start_daemon();
    struct process *session = finish(start_process(ARGUMENTS(EXAMPLE("heartbeats"))));
    const char *rest = expect_exit(session, 0, "sent 35=0 Heartbeat\n")->out;
    for (int answer = 0; answer < 3; answer++) {
        rest = strstr(rest + 1, "received 35=0\n");
        cr_assert_not_null(rest, "%s", session->out);
    }
    rest = strstr(rest, "TestRequest\n");
    cr_assert(rest && strstr(rest, "Logout\n"), "%s", session->out);
}

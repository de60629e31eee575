/* audit: its figures for a history whose every number is known. */
#include "io/record/audit.h"

#include "tests/e2e/recordings.h"

TestSuite(audit, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

/* 1,000 timers: 600 cancelled in four ways, 100 delivered, 300 left. 1,300 slots at the peak. */
static void record_history(void)
{
    struct process *daemon = start_recording();
    due_client *orders = open_without_spin("orders"), *mail = open_without_spin("mail");
    due_timer timers[200];
    for (uint64_t i = 0; i < 300; i++)
        arm_with(mail, .after = 48 * HOUR, .clock = DUE_UTC, .group = 2);
    for (uint64_t i = 0; i < 200; i++) {
        timers[i] = arm_with(orders, .after = HOUR / 2);
        arm_with(orders, .after = HOUR / 2, .flags = DUE_CANCEL_ON_EXIT);
    }
    for (uint64_t i = 0; i < 100; i++) {
        arm_with(orders, .after = HOUR / 2, .group = 1);
        arm_with(orders, .after = HOUR / 2, .key = i + 1);
    }
    for (uint64_t i = 0; i < 100; i++) {
        arm_with(orders, .key = i + 1, .flags = DUE_REPLACE);
        await_event(orders);
    }
    cr_assert(due_cancel_batch(orders, timers, 200, NULL) == 200 && due_cancel_group(mail, 1) == 0);
    due_close(orders);
    due_close(mail);
    stop_recording(daemon);
}

static json_object *audited(const char *flag)
{
    return json_line(expect_exit(run_duering("audit", RECORDING, "--json", flag), 0, "")->out, 0);
}

static int64_t peak(json_object *figures, const char *key)
{
    return json_int(json_member(json_member(figures, "peaks"), key), "most");
}

Test(audit, adds_up_a_known_history)
{
    record_history();
    json_object *all = audited(NULL), *delay = json_member(all, "delay");
    cr_assert(json_int(all, "arms") == 1000 && json_int(all, "cancels") == 600 &&
              json_int(all, "deliveries") == 100 && json_int(all, "pending") == 300);
    cr_assert_float_eq(json_object_get_double(json_member(all, "cancelled_share")), 0.6, 1e-9);
    cr_assert(peak(all, "pending") == 900 && peak(all, "slots") == 1300);
    cr_assert(llabs(json_int(delay, "p50_ns") - HOUR / 2) < HOUR / 16);
    cr_assert(llabs(json_int(delay, "max_ns") - 48 * HOUR) < 60 * SECOND);
    cr_assert_eq(json_int(json_member(all, "lateness"), "count"), 100);
    cr_assert_eq(json_int(json_member(all, "clients"), "most"), 2);
    cr_assert_eq(json_object_array_length(json_member(all, "channels")), 2);

    json_object *mail = audited("--channel=mail");
    cr_assert(json_int(mail, "arms") == 300 && json_int(mail, "cancels") == 0 &&
              peak(mail, "slots") == 600);
    expect_exit(run_duering("audit", RECORDING, "--channel=male"), 1, "no timer on a channel");
    const char *text = expect_exit(run_duering("audit", RECORDING), 0,
                                   "--timers 5000 --clients 8 --channels 16 --lead 10ms")
                           ->out;
    cr_assert(strstr(text, "600  60.0% ########################################\n"), "%s", text);
}

Test(audit, advises_a_longer_lead_after_stalls)
{
    static struct audit audit = {.lead_ns = 10 * MILLISECOND};
    for (int i = 0; i < 1000; i++)
        spread_add(&audit.handover, 100);
    cr_assert_eq(audit_advice(&audit).lead_ns, 10 * MILLISECOND);
    for (int i = 0; i < 20; i++)
        spread_add(&audit.handover, 15 * MILLISECOND);
    cr_assert_eq(audit_advice(&audit).lead_ns, 50 * MILLISECOND);
}

Test(audit, quantiles_are_close_at_every_size)
{
    for (int64_t ns = 1; ns < NEVER / 3; ns *= 3) {
        struct spread spread = {0};
        spread_add(&spread, ns);
        spread_add(&spread, NEVER);
        int64_t median = spread_quantile(&spread, 0.5);
        cr_assert(median >= ns && median <= ns + ns / 8 && spread_quantile(&spread, 1) == NEVER);
    }
}

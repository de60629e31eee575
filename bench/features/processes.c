/* Timers that cross or watch processes: a short hop, a dead man's switch, a standby's takeover. */
#include "bench/features/features.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOP_GAP_NS (500 * US)

/* Deadlines stay in order, because the gap is longer than the longest delay. */
static void send_hops(uint64_t count)
{
    due_spec spec = {0};
    due_client *client = open_sender(&spec.to);
    for (; spec.tag < count; spec.tag++) {
        spec.after = random_between(20 * US, 200 * US);
        must(due_arm(client, &spec, NULL));
        sleep_until(now_ns() + HOP_GAP_NS);
    }
}

/* The sender mostly sleeps. With only two CPUs it shares the reader's. */
void run_hop(void)
{
    pid_t daemon;
    due_client *client = open_loaded(0, 0, &daemon);
    uint64_t count = (uint64_t)(setting("duration_ns") / HOP_GAP_NS);
    pid_t sender = fork_on(setting("sender_cpu"));
    if (sender == 0) {
        send_hops(count);
        _exit(0);
    }
    struct samples lateness = samples_make(count);
    for (uint64_t tag = 0; tag < count; tag++) {
        due_event event;
        int64_t now = await_event(client, tag, &event);
        samples_add(&lateness, now - event.at);
    }
    await_success(sender);
    report_lateness(&lateness);
}

enum { TAG_READY = 1, TAG_DIED, TAG_PROBE };

static void arm_switch_and_idle(void)
{
    due_channel reader;
    due_client *client = open_sender(&reader);
    due_spec spec = {.after = HOUR, .to = reader, .tag = TAG_DIED, .flags = DUE_FIRE_ON_EXIT};
    must(due_arm(client, &spec, NULL));
    spec = (due_spec){.after = 5 * MS, .to = reader, .tag = TAG_READY};
    must(due_arm(client, &spec, NULL));
    pause();
}

/* From just before the kill, so the kernel's tearing down of the process is counted. */
void run_dead_man(void)
{
    pid_t daemon;
    due_client *client = open_loaded(0, 0, &daemon);
    struct samples delays = samples_make((size_t)setting("repeats"));
    while (delays.count < delays.capacity) {
        pid_t victim = fork_on(setting("daemon_cpu"));
        if (victim == 0) {
            arm_switch_and_idle();
            _exit(1);
        }
        due_event event;
        await_event(client, TAG_READY, &event);
        int64_t killed_ns = now_ns();
        kill(victim, SIGKILL);
        samples_add(&delays, await_event(client, TAG_DIED, &event) - killed_ns);
        require(event.reason == DUE_REASON_DIED, "the event does not say that its owner died");
        waitpid(victim, NULL, 0);
    }
    report("p50_ns", (double)samples_percentile(&delays, 50));
    report("max_ns", (double)samples_percentile(&delays, 100));
}

/*
 * Events that were staged before the kill would hide the gap. So the probe is armed after it, by
 * another client, and only the new daemon can bring it to the reader.
 */
void run_takeover(void)
{
    pid_t daemon;
    due_client *client = open_loaded(0, 0, &daemon);
    due_spec probe = {.tag = TAG_PROBE};
    due_client *sender = open_sender(&probe.to);
    pid_t standby = instance_serve(setting("pending"), SERVE_STANDBY);
    sleep_until(now_ns() + setting("duration_ns"));

    int64_t killed_ns = now_ns();
    kill(daemon, SIGKILL);
    spin_until(killed_ns + 200 * US);
    must(due_arm(sender, &probe, NULL));
    due_event event;
    report("took_ns", (double)(await_event(client, TAG_PROBE, &event) - killed_ns));
    require(count_timers(client) == setting("pending"), "timers were lost in the takeover");
    kill_and_reap(standby);
}

/*
 * Lateness on one fixed schedule, 10,000 events a second: by kind of timer, and beside work that
 * should not disturb it. Each of 350 probes fires every 35 ms, at a random phase.
 */
#include "bench/features/features.h"

#include <unistd.h>

#define PROBES 350
#define PERIOD_NS (35 * MS)

struct probes {
    due_client *client;
    due_spec spec;
    clockid_t clock;
    int64_t end_ns;
    int64_t next_ns[PROBES];
    int running;
    struct samples lateness;
};

static void arm_probe(struct probes *probes, uint64_t probe)
{
    probes->spec.at = probes->next_ns[probe];
    probes->spec.tag = probe;
    must(due_arm(probes->client, &probes->spec, NULL));
}

static void on_probe(struct probes *probes, const due_event *event, int64_t now)
{
    require(event->tag < PROBES && event->at == probes->next_ns[event->tag],
            "a timer was lost or repeated");
    samples_add(&probes->lateness, now - event->at);
    probes->next_ns[event->tag] += PERIOD_NS;
    if (probes->next_ns[event->tag] > probes->end_ns) {
        probes->running--;
    } else if (!probes->spec.every) {
        arm_probe(probes, event->tag);
    }
}

/* `kind` gives the clock and any period. The first deadline is a period from now. */
static void measure(due_client *client, due_spec kind, int64_t duration_ns)
{
    struct probes probes = {
        .client = client,
        .spec = kind,
        .clock = kind.clock == DUE_UTC ? CLOCK_REALTIME : CLOCK_MONOTONIC,
        .running = PROBES,
        .lateness = samples_make(PROBES * (size_t)(duration_ns / PERIOD_NS + 2)),
    };
    int64_t start_ns = read_clock(probes.clock) + PERIOD_NS;
    probes.end_ns = start_ns + (duration_ns > PERIOD_NS ? duration_ns : PERIOD_NS);
    probes.spec.until = kind.every ? probes.end_ns : 0;
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        probes.next_ns[probe] = start_ns + random_between(0, PERIOD_NS - 1);
        arm_probe(&probes, probe);
    }
    for (uint32_t turn = 1; probes.running > 0; turn++) {
        due_event event;
        if (must(due_poll(client, &event, 1)) == 1) {
            on_probe(&probes, &event, read_clock(probes.clock));
        }
        require(turn % 4096 != 0 || read_clock(probes.clock) < probes.end_ns + PATIENCE_NS,
                "a timer was lost");
    }
    report_lateness(&probes.lateness);
}

static void signal_ready(int ready)
{
    require(write(ready, "", 1) == 1, "write: %m");
}

/* Runs `work` in a process on the daemon's CPU, and returns when it says that it is ready. */
static pid_t start_beside(void (*work)(int ready, int64_t at_ns), int64_t at_ns)
{
    int ready[2];
    require(pipe(ready) == 0, "pipe: %m");
    pid_t child = fork_on(setting("daemon_cpu"));
    if (child == 0) {
        work(ready[1], at_ns);
        _exit(0);
    }
    close(ready[1]);
    char byte;
    require(read(ready[0], &byte, 1) == 1, "the other process failed");
    close(ready[0]);
    return child;
}

static void keep_journal_busy(int ready, int64_t at_ns)
{
    enum { ARMS_A_SYNC = 1000 };
    due_client *client = instance_open("journal");
    const due_spec spec = {.at = at_ns, .flags = DUE_DURABLE};
    due_timer timers[ARMS_A_SYNC];
    for (int64_t turn = 0;; turn++) {
        for (int i = 0; i < ARMS_A_SYNC; i++) {
            must(due_arm(client, &spec, &timers[i]));
        }
        must(due_sync(client, PATIENCE_NS));
        must(due_cancel_batch(client, timers, ARMS_A_SYNC, NULL));
        if (turn == 0) {
            signal_ready(ready);
        }
    }
}

void run_repeating(void)
{
    bool journal = setting("journal");
    pid_t daemon;
    due_client *client = open_loaded(10000, journal ? SERVE_DURABLE : 0, &daemon);
    due_spec kind = {.clock = setting_is("kind", "utc") ? DUE_UTC : DUE_MONOTONIC};
    if (setting_is("kind", "periodic")) {
        kind.every = PERIOD_NS;
        kind.flags = DUE_EACH_PERIOD;
    }
    pid_t writer = journal ? start_beside(keep_journal_busy, now_ns() + HOUR) : 0;
    measure(client, kind, setting("duration_ns"));
    if (journal) {
        kill_and_reap(writer);
    }
}

static void arm_and_read_crowd(int ready, int64_t at_ns)
{
    due_client *client = instance_open("crowd");
    uint64_t count = (uint64_t)setting("timers");
    for (due_spec spec = {.at = at_ns}; spec.tag < count; spec.tag++) {
        must(due_arm(client, &spec, NULL));
    }
    signal_ready(ready);
    for (uint64_t next = 0; next < count;) {
        due_event events[BATCH];
        int got = must(due_wait(client, events, BATCH, PATIENCE_NS));
        require(got > 0 && now_ns() >= at_ns, "a timer was lost or early");
        for (int i = 0; i < got; i++) {
            require(events[i].tag == next++, "a timer was lost, repeated or out of order");
        }
    }
}

/* The probes cover 70 ms around the crowd's deadline: its sorting before, and its delivery after.
 */
void run_neighbour(void)
{
    pid_t daemon;
    due_client *client = open_loaded(setting("room"), 0, &daemon);
    int64_t at_ns = now_ns() + setting("duration_ns");
    pid_t crowd = start_beside(arm_and_read_crowd, at_ns);
    int64_t begin_ns = at_ns - PERIOD_NS - 20 * MS;
    report("began_late", now_ns() > begin_ns);
    sleep_until(begin_ns);
    measure(client, (due_spec){0}, 2 * PERIOD_NS);
    await_success(crowd);
}

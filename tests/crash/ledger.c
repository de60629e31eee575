/*
 * Real workers and daemons under SIGKILL and SIGSTOP, with a ledger of every timer in memory that
 * outlives them. A call that its process did not live to return from may have had either outcome.
 */
#include <stdio.h>

#include "core/shared.h"
#include "tests/support/dice.h"
#include "tests/support/live.h"

TestSuite(ledger, .init = sandbox_open, .fini = live_close, .timeout = 900);

enum { WORKERS = 4, ENTRIES = 40000000, RECENT = 64, PAYLOAD_MOST = 120 };

struct entry {
    due_timer id;        /* 0 unless the arm returned */
    int64_t at, next_at; /* the second is that of a rearm in flight */
    uint32_t cancels_in_flight;
    uint8_t channel, needs_ack, cancelled, acknowledged, deliveries;
};

static struct ledger {
    uint64_t entries, finishing, early, repeated, wrong;
    uint64_t polling[WORKERS];
    struct entry entry[ENTRIES];
} * ledger;

static const char *const channels[WORKERS] = {"a", "b", "c", "d"};

struct worker {
    int number;
    due_client *client;
    struct dice dice;
    uint64_t recent[RECENT]; /* its own arms, which it alone rearms */
};

static uint32_t payload_of(uint64_t tag, char payload[PAYLOAD_MOST])
{
    memset(payload, (int)tag, PAYLOAD_MOST);
    return (uint32_t)(mix(tag) % (tag % 4 ? DUE_PAYLOAD_INLINE : PAYLOAD_MOST));
}

static int64_t some_deadline(struct worker *worker)
{
    return due_now(worker->client) + roll_magnitude(&worker->dice, 28);
}

static void arm_one(struct worker *worker)
{
    char payload[PAYLOAD_MOST];
    if (LOAD(ledger->entries) >= ENTRIES - WORKERS)
        return;
    uint64_t tag = FETCH_ADD(ledger->entries, 1);
    struct entry *entry = &ledger->entry[tag];
    entry->channel = (uint8_t)roll(&worker->dice, WORKERS);
    entry->needs_ack = roll(&worker->dice, 3) == 0;
    entry->at = some_deadline(worker);
    due_spec spec = {.at = entry->at,
                     .tag = tag,
                     .payload = payload,
                     .payload_size = payload_of(tag, payload),
                     .to = channel_named(worker->client, channels[entry->channel]),
                     .flags = (entry->needs_ack ? DUE_ACK : 0) | (tag % 7 ? 0 : DUE_URGENT),
                     .key = tag % 5 ? 0 : tag};
    due_timer id;
    int status = due_arm(worker->client, &spec, &id);
    FETCH_ADD(ledger->wrong, status < 0 && status != DUE_EFULL);
    STORE_RELEASE(entry->id, id);
    worker->recent[tag % RECENT] = tag;
}

static void cancel_anyones(struct worker *worker)
{
    uint64_t entries = LOAD(ledger->entries);
    struct entry *entry = &ledger->entry[entries - roll(&worker->dice, earlier(entries, 200) + 1)];
    due_timer id = LOAD_ACQUIRE(entry->id);
    FETCH_ADD(entry->cancels_in_flight, 1);
    if (due_cancel(worker->client, id) == 0)
        FETCH_ADD(entry->cancelled, 1);
    FETCH_ADD(entry->cancels_in_flight, -1);
}

static void rearm_own(struct worker *worker)
{
    uint64_t tag = worker->recent[roll(&worker->dice, RECENT)];
    struct entry *entry = &ledger->entry[tag];
    if (!tag || entry->needs_ack)
        return;
    int64_t at = some_deadline(worker);
    STORE_RELEASE(entry->next_at, at);
    if (due_rearm(worker->client, entry->id, at) == 0)
        STORE_RELEASE(entry->at, at);
}

static void note_event(due_client *client, const due_event *event, void *context)
{
    struct worker *worker = context;
    struct entry *entry = &ledger->entry[event->tag];
    char payload[PAYLOAD_MOST];
    uint8_t before = EXCHANGE(entry->deliveries, (uint8_t)event->deliveries);
    STORE(ledger->polling[worker->number], 0);
    FETCH_ADD(ledger->early, event->at > due_now(client));
    FETCH_ADD(ledger->repeated, (before >= event->deliveries && before < 255) ||
                                    (!entry->needs_ack && event->deliveries != 1) ||
                                    LOAD(entry->acknowledged));
    bool current = event->at == LOAD_ACQUIRE(entry->next_at) || event->at == LOAD(entry->at);
    FETCH_ADD(ledger->wrong, !current || entry->channel != worker->number ||
                                 event->payload_size != payload_of(event->tag, payload) ||
                                 memcmp(event->payload, payload, event->payload_size) != 0);
    if (entry->needs_ack && due_ack(client, event->timer) == 0)
        STORE(entry->acknowledged, 1);
}

static int read_one(struct worker *worker)
{
    STORE(ledger->polling[worker->number], 1);
    int count = due_dispatch(worker->client, note_event, worker, 1);
    STORE(ledger->polling[worker->number], 0);
    return count;
}

static _Noreturn void work(int number, uint64_t seed)
{
    struct worker worker = {.number = number, .dice = {seed}};
    while (due_open(NULL, channels[number], NULL, &worker.client) < 0)
        usleep(200);
    for (uint64_t round = 0; LOAD(ledger->finishing) < 2; round++) {
        if (!LOAD(ledger->finishing)) {
            arm_one(&worker);
            roll(&worker.dice, 2) ? cancel_anyones(&worker) : rearm_own(&worker);
        }
        while (read_one(&worker) > 0)
            ;
        if (round % 64 == 63)
            usleep(300);
    }
    due_close(worker.client);
    _exit(0);
}

static pid_t start_worker(int number, struct dice *dice)
{
    uint64_t seed = roll(dice, UINT64_MAX);
    pid_t child = fork_child();
    if (!child)
        work(number, seed);
    return child;
}

static struct process *start_standby(void)
{
    return await_output(start_duering("serve", "--standby"), "standing by");
}

struct turmoil {
    struct dice dice;
    pid_t workers[WORKERS];
    struct process *daemon;
    uint64_t died_polling[WORKERS]; /* each may have claimed one event */
};

static void pause_a_moment(struct turmoil *turmoil)
{
    usleep((useconds_t)roll(&turmoil->dice, 2500));
}

/* Never the first, whose channel is thus accounted for to the last event. */
static void kill_worker(struct turmoil *turmoil)
{
    int number = 1 + (int)roll(&turmoil->dice, WORKERS - 1);
    pid_t stopped = roll(&turmoil->dice, 8) ? turmoil->workers[roll(&turmoil->dice, WORKERS)]
                                            : turmoil->daemon->pid;
    bool stops = roll(&turmoil->dice, 3) == 0;
    if (stops)
        kill(stopped, SIGSTOP);
    pause_a_moment(turmoil);
    cr_assert_eq(reap_child(turmoil->workers[number], SIGKILL), 128 + SIGKILL);
    if (stops && stopped != turmoil->workers[number])
        kill(stopped, SIGCONT);
    turmoil->died_polling[number] += EXCHANGE(ledger->polling[number], 0);
    turmoil->workers[number] = start_worker(number, &turmoil->dice);
}

/* By turns with a standby and without. The successor may well die in the middle of its recovery. */
static void kill_daemon(struct turmoil *turmoil)
{
    struct process *next = roll(&turmoil->dice, 2) ? start_standby() : NULL;
    cr_assert_eq(stop_process(turmoil->daemon, SIGKILL)->status, 128 + SIGKILL);
    turmoil->daemon = next ? next : start_duering("serve");
    if (roll(&turmoil->dice, 4) == 0) {
        usleep((useconds_t)roll(&turmoil->dice, next ? 300 : 6000));
        stop_process(turmoil->daemon, SIGKILL);
        turmoil->daemon = start_duering("serve");
    }
    await_output(turmoil->daemon, "serving");
}

static void await_empty_table(void)
{
    due_client *client = open_client(NULL);
    int64_t end = due_now(client) + PATIENCE;
    do
        usleep(20000);
    while (due_list_all(client, &(uint64_t){0}, &(due_info){0}, 1) && due_now(client) < end);
    close_client(client);
}

static void balance(const struct turmoil *turmoil)
{
    uint64_t unaccounted[WORKERS] = {0}, armed = 0, lost = 0, consumed = 0;
    for (struct entry *entry = ledger->entry; entry < ledger->entry + ledger->entries; entry++) {
        int outcomes =
            entry->cancelled + (entry->needs_ack ? entry->acknowledged : entry->deliveries);
        ledger->repeated += outcomes > 1;
        armed += entry->id != 0;
        if (entry->id && !entry->cancelled && !entry->deliveries && !entry->cancels_in_flight)
            *(entry->needs_ack ? &lost : &unaccounted[entry->channel]) += 1;
    }
    for (int number = 0; number < WORKERS; number++) {
        uint64_t excused = (uint64_t)earlier(unaccounted[number], turmoil->died_polling[number]);
        consumed += excused;
        lost += unaccounted[number] - excused;
    }
    if (soaking())
        fprintf(
            stderr,
            "%lu timers: %lu lost, %lu repeated, %lu early, %lu claimed by a reader as it died\n",
            armed, lost, ledger->repeated, ledger->early, consumed);
    cr_assert(armed >= 1000 && !lost && !ledger->repeated && !ledger->early && !ledger->wrong,
              "of %lu: %lu lost, %lu repeated, %lu early, %lu wrong", armed, lost, ledger->repeated,
              ledger->early, ledger->wrong);
}

Test(ledger, no_timer_is_lost_repeated_or_early_whoever_dies)
{
    struct turmoil turmoil = {.dice = {1}, .daemon = start_daemon("--timers=65536")};
    ledger = shared_memory(sizeof *ledger);
    due_client *client = open_client(NULL);
    for (int number = 0; number < WORKERS; number++)
        channel_named(client, channels[number]);
    close_client(client);
    for (int number = 0; number < WORKERS; number++)
        turmoil.workers[number] = start_worker(number, &turmoil.dice);
    for (int kills = 1; kills <= (soaking() ? 10000 : 400); kills++) {
        kill_worker(&turmoil);
        if (kills % 10 == 0)
            kill_daemon(&turmoil);
    }
    cr_assert_lt(LOAD(ledger->entries), ENTRIES - WORKERS, "the ledger filled up before the end");
    STORE(ledger->finishing, 1);
    await_empty_table();
    STORE(ledger->finishing, 2);
    for (int number = 0; number < WORKERS; number++)
        cr_assert_eq(reap_child(turmoil.workers[number], 0), 0);
    balance(&turmoil);
    expect_nothing_leaked();
}

/*
 * Durable timers against a ledger, while the daemon is killed at random. A reboot here is that
 * kill and the loss of the instance's directory. power_cuts.c covers what the disk itself loses.
 */
#include <stdlib.h>

#include "core/shared.h"
#include "tests/support/dice.h"
#include "tests/support/live.h"

TestSuite(reboots, .init = sandbox_open, .fini = live_close, .timeout = 900);

enum { WRITERS = 2, KEYS_EACH = 96, KEYS = WRITERS * KEYS_EACH, GROUP_SIZE = 8 };
enum { MOST_PAYLOAD = 4000 };

/* What a key has. Each arm gets a new tag and each rearm a later time, so no state comes twice. */
struct state {
    uint64_t tag; /* 0: no timer */
    due_timer id;
    int64_t at;
};

/* A key is changed once between syncs, so a reboot must find one of these two. */
struct entry {
    struct state synced, latest;
    bool in_doubt;
};

struct ledger {
    struct entry entries[KEYS];
    uint64_t serials[WRITERS], syncs[WRITERS];
    int64_t base; /* of all deadlines */
};

static struct ledger *ledger;

static uint64_t group_of(uint32_t number)
{
    return 1 + number / GROUP_SIZE;
}

/* Large enough to bring compactions about. */
static uint32_t write_payload(uint64_t tag, uint8_t payload[MOST_PAYLOAD])
{
    uint32_t size = (uint32_t)(mix(tag) % (tag % 4 ? 17 : MOST_PAYLOAD));
    for (uint32_t i = 0; i < size; i++)
        payload[i] = (uint8_t)(tag + 7 * (uint64_t)i);
    return size;
}

/* ---- The writers, which are children ---- */

struct writer {
    due_client *client;
    struct dice dice;
    uint32_t number, first;
};

static void must_work(int status)
{
    if (status < 0)
        _exit(-status);
}

static void intend(struct entry *entry, struct state state)
{
    entry->latest = state;
    entry->in_doubt = true;
}

static void arm_key(struct writer *writer, uint32_t number, uint64_t tag, int64_t at)
{
    uint8_t payload[MOST_PAYLOAD];
    struct entry *entry = &ledger->entries[number];
    due_spec spec = {.at = at,
                     .tag = tag,
                     .key = 1 + number,
                     .group = group_of(number),
                     .payload = payload,
                     .payload_size = write_payload(tag, payload),
                     .flags = DUE_DURABLE | DUE_REPLACE | DUE_ACK};
    intend(entry, (struct state){tag, 0, at});
    must_work(due_arm(writer->client, &spec, &entry->latest.id));
}

static void cancel_group(struct writer *writer, uint32_t number)
{
    struct entry *members = &ledger->entries[number - number % GROUP_SIZE];
    for (int i = 0; i < GROUP_SIZE; i++)
        if (members[i].in_doubt)
            return;
    for (int i = 0; i < GROUP_SIZE; i++)
        intend(&members[i], (struct state){0});
    must_work(due_cancel_group(writer->client, group_of(number)));
}

/* An overdue timer stays pending, whether held or not, until it is acknowledged. */
static void acknowledge(struct writer *writer)
{
    due_event event;
    if (due_poll(writer->client, &event, 1) != 1 || ledger->entries[event.key - 1].in_doubt)
        return;
    intend(&ledger->entries[event.key - 1], (struct state){0});
    must_work(due_ack(writer->client, event.timer));
}

static void change_something(struct writer *writer)
{
    uint32_t number = writer->first + (uint32_t)roll(&writer->dice, KEYS_EACH);
    struct entry *entry = &ledger->entries[number];
    uint64_t serial = ++ledger->serials[writer->number], choice = roll(&writer->dice, 16);
    int64_t at = ledger->base + (int64_t)serial;
    if (entry->in_doubt)
        return;
    if (choice == 0) {
        cancel_group(writer, number);
    } else if (choice < 3) {
        acknowledge(writer);
    } else if (choice < 11 || !entry->synced.tag) {
        arm_key(writer, number, serial, choice < 5 ? at : at + HOUR);
    } else if (choice < 14) {
        intend(entry, (struct state){entry->synced.tag, entry->synced.id, at + HOUR});
        must_work(due_rearm(writer->client, entry->synced.id, at + HOUR));
    } else {
        intend(entry, (struct state){0});
        must_work(due_cancel(writer->client, entry->synced.id));
    }
}

static const char *channel_of(uint32_t writer)
{
    return writer ? "second" : "first";
}

/* Ends, with the ledger in order, when a sync finds the daemon gone. */
static _Noreturn void write_until_the_end(uint32_t number, uint64_t seed)
{
    struct writer writer = {open_in_child(channel_of(number)), {seed}, number, number * KEYS_EACH};
    for (;;) {
        for (int64_t count = roll_magnitude(&writer.dice, 7); count >= 0; count--)
            change_something(&writer);
        must_work(due_sync(writer.client, PATIENCE));
        for (uint32_t i = writer.first; i < writer.first + KEYS_EACH; i++)
            ledger->entries[i] =
                (struct entry){ledger->entries[i].latest, ledger->entries[i].latest};
        STORE_RELEASE(ledger->syncs[number], ledger->syncs[number] + 1); /* for await_flag */
    }
}

/* ---- The judge ---- */

static struct state look_up(due_client *client, uint32_t number)
{
    uint8_t payload[MOST_PAYLOAD];
    due_channel channel = channel_named(client, channel_of(number / KEYS_EACH));
    due_timer id;
    due_info info;
    if (due_find_key(client, channel, 1 + number, &id) == DUE_ENOTPENDING)
        return (struct state){0};
    expect_code(due_lookup(client, id, &info), 0);
    cr_assert(info.spec.group == group_of(number) &&
              info.spec.payload_size == write_payload(info.spec.tag, payload) &&
              memcmp(info.spec.payload, payload, info.spec.payload_size) == 0);
    return (struct state){info.spec.tag, id, info.spec.at};
}

static void check_ledger(int round)
{
    due_client *client = open_client(NULL);
    for (uint32_t number = 0; number < KEYS; number++) {
        struct entry *entry = &ledger->entries[number];
        struct state found = look_up(client, number);
        bool as_synced = memcmp(&found, &entry->synced, sizeof found) == 0;
        bool as_latest =
            entry->in_doubt && found.tag == entry->latest.tag && found.at == entry->latest.at;
        cr_assert(as_synced || as_latest,
                  "round %d: key %u has tag %lu; tag %lu was synced, and %lu came last", round,
                  1 + number, found.tag, entry->synced.tag, entry->latest.tag);
        *entry = (struct entry){found, found};
    }
    expect_code(due_sync(client, PATIENCE), 0);
    close_client(client);
}

static struct process *start_serving(void)
{
    return start_duering("serve", "--timers=32768", "--clients=4", "--hugepages=off", "--state-dir",
                         sandbox_path("state"));
}

static void kill_after(struct process *daemon, int64_t delay_us)
{
    usleep((useconds_t)delay_us);
    stop_process(daemon, SIGKILL);
    cr_assert_eq(daemon->status, 128 + SIGKILL, "%s", daemon->err);
}

static void lose_memory(void)
{
    const char *directory = sandbox_path("duering.default");
    expect_exit(start_process(ARGUMENTS("rm", "-rf", directory)), 0, "");
}

Test(reboots, every_synced_change_holds)
{
    struct dice dice = {11};
    ledger = shared_memory(sizeof *ledger);
    ledger->base = due_now(NULL) - SECOND;
    struct process *daemon = await_output(start_serving(), "serving");
    for (int round = 0; round < (soaking() ? 1000 : 25); round++) {
        pid_t writers[WRITERS];
        for (uint32_t number = 0; number < WRITERS; number++) {
            uint64_t seed = roll(&dice, UINT64_MAX);
            ledger->syncs[number] = 0;
            if (!(writers[number] = fork_child()))
                write_until_the_end(number, seed);
        }
        for (uint32_t number = 0; number < WRITERS; number++)
            await_flag(&ledger->syncs[number]);
        kill_after(daemon, roll_magnitude(&dice, 18));
        for (uint32_t number = 0; number < WRITERS; number++)
            expect_code(-reap_child(writers[number], 0), DUE_ENODAEMON);
        /* Others die as they adopt the segment, restore it, or write their first journal. */
        while (roll(&dice, 2)) {
            if (roll(&dice, 2))
                lose_memory();
            kill_after(start_serving(), (int64_t)roll(&dice, 15000));
        }
        lose_memory();
        daemon = await_output(start_serving(), "serving");
        check_ledger(round);
    }
}

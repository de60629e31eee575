/* The journal's proofs: cut it at every byte, damage every byte, and fail every call to the disk.
 */
#include <string.h>

#include "io/journal/salvage.h"
#include "tests/support/dice.h"
#include "tests/support/journalled.h"

TestSuite(power_cuts, .init = journalled_open, .fini = journalled_close, .timeout = 300);

/* Criterion's own assertions cost a message each. */
#define require(condition, ...)          \
    do {                                 \
        if (!(condition))                \
            cr_assert_fail(__VA_ARGS__); \
    } while (0)

enum { MOST_COMMITS = 64, REMEMBERED = 8 };

static struct dice dice;
static due_timer timers[REMEMBERED];

static void arm_at_random(void)
{
    char payload[150];
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (char)roll(&dice, 256);
    due_spec spec = {.after = (int64_t)(1 + roll(&dice, roll(&dice, 2) ? 10 : 200)) * SECOND,
                     .tag = roll(&dice, UINT64_MAX),
                     .payload = payload,
                     .payload_size = (uint32_t)roll(&dice, roll(&dice, 2) ? 17 : sizeof payload),
                     .to = desk_channel,
                     .clock = (uint32_t)roll(&dice, 3),
                     .key = roll(&dice, 2) * roll(&dice, 5),
                     .group = roll(&dice, 2) * roll(&dice, 3),
                     .every = roll(&dice, 4) ? 0 : 2 * SECOND};
    spec.count = spec.every ? 5 : 0;
    spec.flags = (roll(&dice, 8) ? DUE_DURABLE : 0) | (spec.key ? DUE_REPLACE : 0) |
                 (roll(&dice, 3) ? 0 : DUE_ACK) | (roll(&dice, 4) ? 0 : DUE_URGENT);
    due_arm(sender, &spec, &timers[roll(&dice, REMEMBERED)]);
}

/* Many of these calls fail, as for a timer that has ended. That is part of the history. */
static void act_at_random(void)
{
    static int (*const on_group[])(due_client *, uint64_t) = {due_cancel_group, due_close_group,
                                                              due_reopen_group, due_reopen_group};
    due_event events[16];
    due_timer timer = timers[roll(&dice, REMEMBERED)];
    switch (roll(&dice, 12)) {
    case 0:
        due_cancel(sender, timer);
        break;
    case 1:
        due_rearm_after(sender, timer, (int64_t)roll(&dice, 20) * SECOND);
        break;
    case 2:
        due_ack(desk, timer);
        break;
    case 3:
        due_set_urgent(sender, timer, (int)roll(&dice, 2));
        break;
    case 4:
        on_group[roll(&dice, 4)](sender, 1 + roll(&dice, 2));
        break;
    case 5:
        due_declare_channel(sender, roll(&dice, 2) ? "risk" : "audit", &(due_channel){0});
        break;
    case 6:
    case 7:
        advance_to(due_now(desk) + 4 * SECOND);
        due_poll(desk, events, 16);
        break;
    default:
        arm_at_random();
    }
}

static void act(int count)
{
    while (count--)
        act_at_random();
}

/* ---- One small history, and what was true at the end of each commit ---- */

static struct {
    size_t end;
    uint64_t digest;
} commits[MOST_COMMITS];
static int commit_count;

static struct image write_history(void)
{
    dice.state = 5;
    for (commit_count = 0; commit_count < 16; commit_count++) {
        act(4);
        commit_now();
        commits[commit_count].end = journal.file.written;
        commits[commit_count].digest = durable_digest(&live);
    }
    expect_code(journal_seal(&journal, SIMULATED_UTC), 0);
    cr_assert(journal.tracker.timers >= 5 && commits[0].digest != commits[commit_count - 1].digest);
    return fake_journal(&disk);
}

static void check_cut(struct image whole, struct image cut, size_t at)
{
    int last = -1; /* zeros may complete a commit that ended in zeros */
    while (last + 1 < commit_count && commits[last + 1].end <= cut.size &&
           memcmp(cut.bytes, whole.bytes, commits[last + 1].end) == 0)
        last++;
    struct span torn;
    int status = reboot_from(cut, SIMULATED_UTC, &torn);
    /* A file has no name until its first commit is on disk, so no power cut explains this. */
    require(status == (last < 0 ? DUE_EIO : 0), "cut at %zu: %s", at, due_explain(status));
    if (last < 0)
        return;
    require(durable_digest(&rebooted) == commits[last].digest, "cut at %zu: wrong timers", at);
    if (at <= commits[last].end)
        require(!torn.to, "cut at %zu: a whole file is called torn", at);
    else if (at > commits[last].end + 4 && last + 1 < commit_count)
        require(torn.from == commits[last].end, "cut at %zu: the tear is not reported", at);
}

Test(power_cuts, a_cut_at_any_byte_leaves_the_last_whole_commit)
{
    struct image whole = write_history(), zeroed = {calloc(1, whole.size), whole.size};
    for (size_t at = 0; at <= journal.file.written; at++) {
        memcpy(zeroed.bytes, whole.bytes, at);
        check_cut(whole, zeroed, at);
        check_cut(whole, (struct image){whole.bytes, at}, at);
    }
    free(zeroed.bytes);
}

Test(power_cuts, a_commit_of_many_frames_is_whole_or_absent_whichever_sector_is_lost)
{
    static char payload[4000];
    commit_now();
    uint64_t before = durable_digest(&live);
    size_t start = journal.file.written;
    memset(payload, 'x', sizeof payload);
    arm(sender, .after = SECOND, .flags = DUE_DURABLE, .payload = payload, .payload_size = 4000);
    for (int i = 0; i < 12; i++) /* each time a record, and all in one commit */
        tracker_record_all(&journal.tracker);
    expect_code(writer_commit(&journal.file), 0);
    struct image image = fake_journal(&disk);
    for (size_t at = start; at < journal.file.written; at += 512) {
        char kept[512];
        struct span torn;
        memcpy(kept, image.bytes + at, sizeof kept);
        memset(image.bytes + at, 0xee, sizeof kept);
        expect_code(reboot_from(image, SIMULATED_UTC, &torn), 0);
        cr_assert(durable_digest(&rebooted) == before && torn.from == start, "lost %zu", at);
        memcpy(image.bytes + at, kept, sizeof kept);
    }
    reboot();
    cr_assert_eq(durable_digest(&rebooted), durable_digest(&live));
}

static void check_salvage(const struct contents *contents, size_t at)
{
    struct fake_disk other;
    fake_disk_open(&other);
    require(salvage(contents, &other.disk) == 0 &&
                reboot_from(fake_journal(&other), SIMULATED_UTC, NULL) == 0,
            "damage at %zu: the salvage does not start", at);
    if (at < sizeof contents->header)
        require(durable_digest(&rebooted) == durable_digest(&live), "a header cost timers");
    fake_disk_close(&other);
}

Test(power_cuts, damage_to_any_synced_byte_is_named_and_can_be_salvaged)
{
    struct image image = write_history();
    for (size_t at = 0; at < commits[commit_count - 1].end; at++) {
        struct contents contents;
        image.bytes[at] ^= (char)(1 << at % 8);
        require(contents_parse(&contents, image.bytes, image.size) == 0 &&
                    contents.damaged_places == 1 && contents.first_damage.from <= at &&
                    at < contents.first_damage.to && !contents.torn.to,
                "damage at %zu is not found", at);
        if (at % 16 == 0)
            check_salvage(&contents, at);
        contents_free(&contents);
        image.bytes[at] ^= (char)(1 << at % 8);
    }
}

/* ---- Failing the Nth call, with a power cut after every call ---- */

/* What a reboot may bring back: the last state that was synced, or one that was tried since. */
static uint64_t allowed[MOST_COMMITS];
static int allowed_count;
static bool ever_synced;

static void check_image(struct image image)
{
    int status = reboot_from(image, SIMULATED_UTC, NULL), i = 0;
    require(status == 0, "call %d, failing from %d: %s", disk.calls, disk.first_failure,
            due_explain(status));
    for (uint64_t digest = durable_digest(&rebooted); i < allowed_count && allowed[i] != digest;)
        i++;
    require(i < allowed_count, "call %d, failing from %d: wrong timers", disk.calls,
            disk.first_failure);
}

/* The rename and the unsynced bytes may each have reached the disk, or not. */
static void cut_power(struct fake_disk *fake)
{
    require(fake->stable_journal || !ever_synced, "a synced journal has no name");
    if (fake->stable_journal && fake->stable_journal != fake->journal)
        check_image(fake->files[fake->stable_journal].stable);
    if (!fake->journal)
        return;
    const struct fake_file *file = &fake->files[fake->journal];
    check_image(file->stable);
    if (file->dirty_to)
        check_image(file->cached);
}

static int sync_and_check(void)
{
    uint64_t ticket;
    due_sync_start(sender, &ticket);
    uint64_t digest = allowed[allowed_count++] = durable_digest(&live);
    int error = journal_commit(&journal, SIMULATED_UTC);
    require((live.journal->synced == ticket) == !error && live.journal->error == -error &&
                (live.journal->refused == ticket) == !!error,
            "the ticket's answer is not the commit's");
    if (!error) {
        ever_synced = true;
        allowed[0] = digest;
        allowed_count = 1;
        cut_power(&disk);
    }
    return error;
}

static void compact_eagerly(void)
{
    journal.slack_bytes = 0;
    journal.slice_bytes = 300;
    journal.header.channels = 0; /* nor any allowance for their names */
}

/* Returns how many calls the disk saw. */
static int run_history(uint64_t seed, int first_failure, int failures)
{
    journalled_close();
    journalled_open();
    memset(timers, 0, sizeof timers);
    dice.state = seed;
    allowed_count = ever_synced = 0;
    disk.first_failure = first_failure;
    disk.failures = failures;
    disk.after_call = cut_power;
    for (int round = 0; round < 24; round++) {
        act(3);
        if (round % 12 == 11)
            take_journal_over(); /* recovery writes the same way after a reboot */
        compact_eagerly();
        journal_compact_some(&journal);
        act(2);
        sync_and_check();
    }
    int calls = disk.calls;
    disk.failures = 0;
    require(sync_and_check() == 0, "it does not recover once the disk does");
    return calls;
}

Test(power_cuts, no_failed_call_loses_what_was_synced)
{
    int calls = run_history(1, 0, 0);
    cr_assert(live.journal->compactions >= 2 && !live.journal->failures);
    for (int nth = 1; nth <= calls; nth++) {
        run_history(1, nth, 1);
        cr_assert(live.journal->failures, "the failure of call %d went unnoticed", nth);
        run_history(1, nth, 5); /* so that the attempts to recover fail too */
    }
}

Test(power_cuts, other_histories_survive_a_cut_after_every_call)
{
    for (uint64_t seed = 2; seed < 40; seed++)
        run_history(seed, (int)seed * 2, (int)seed % 3);
}

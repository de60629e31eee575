/* replay: a recording that was tampered with or damaged is reported. */
#include <fcntl.h>
#include <unistd.h>

#include "io/record/files.h"
#include "io/record/reader.h"
#include "tests/e2e/recordings.h"

enum { FIRST = 1, SECOND_ONE, THIRD, CANCELLED, PERIODIC, LAST_ONE };

/* A real history, in which each timer's tag is its part. */
static void record_history(void)
{
    sandbox_open();
    struct process *daemon = start_recording("--lead=1ms");
    due_client *client = open_without_spin("a");
    int64_t at = due_now(client) + 400 * MILLISECOND;
    for (uint64_t tag = FIRST; tag <= THIRD; tag++)
        arm_with(client, .at = at + (tag == THIRD), .tag = tag);
    cr_assert_eq(due_cancel(client, arm_with(client, .at = at, .tag = CANCELLED)), 0);
    arm_with(client, .at = at + 2, .every = MILLISECOND, .count = 2, .flags = DUE_EACH_PERIOD,
             .tag = PERIODIC);
    arm_with(client, .at = at + 2 * MILLISECOND, .tag = LAST_ONE);
    while (await_event(client).tag != LAST_ONE)
        ;
    due_close(client);
    stop_recording(daemon);
}

TestSuite(replay, .init = record_history, .fini = sandbox_close, .timeout = 60);

static struct record records[64];
static size_t record_count;
static struct recording_header header;

static bool keep(const struct recording *recording, const struct record *record, void *context)
{
    (void)context;
    header = recording->header;
    if (record->kind != RECORD_START)
        records[record_count++] = *record;
    return record_count < sizeof records / sizeof *records;
}

static struct record *find(enum record_kind kind, uint64_t tag)
{
    struct recording recording = {.visit = keep};
    cr_assert(record_count || recording_read_directory(&recording, RECORDING));
    recording_free(&recording);
    struct record *record = records;
    while (record->kind != kind || record->tag != tag)
        cr_assert(++record < records + record_count);
    return record;
}

/* Writes the records out with good checksums, but for those whose kind is cleared. */
static const char *rewrite(void)
{
    static struct record_files files = {.file = -1, .cap = UINT32_MAX};
    const char *path = sandbox_path("tampered");
    cr_assert_eq(mkdir(path, 0700), 0);
    files.directory = open(path, O_RDONLY);
    cr_assert_eq(files_begin(&files, &header), 0);
    for (struct record *record = records; record < records + record_count; record++) {
        record_trim(record);
        if (record->kind)
            files_add(&files, record);
    }
    files_end(&files);
    return path;
}

static void expect_difference(const char *kind, const struct record *about)
{
    const char *path = rewrite();
    const char *out = expect_exit(run_duering("replay", path, "--json"), 1, "differs")->out;
    json_object *report = json_line(out, 0);
    cr_assert(json_int(report, "differences") == 1 && json_int(report, kind) == 1, "%s", out);
    json_object *listed = json_object_array_get_idx(json_member(report, "listed"), 0);
    cr_assert_eq((uint64_t)json_int(listed, "timer"), about->timer);
    cr_assert(strstr(run_duering("replay", path)->out, text_of(" %s: timer ", kind)));
}

static void swap_deliveries(struct record *a, struct record *b)
{
    struct record first = *a, second = *b;
    *a = second, *b = first;
    a->time = first.time, a->now = later(first.now, a->at), b->time = second.time;
}

Test(replay, of_an_untouched_copy_is_clean)
{
    find(RECORD_ARM, FIRST);
    json_object *report = replay_clean(rewrite());
    cr_assert(json_int(report, "checked") == 13 && json_int(report, "unchecked") == 0);
}

Test(replay, reports_a_missing_delivery)
{
    struct record *delivery = find(RECORD_DELIVERY, LAST_ONE);
    delivery->kind = 0;
    expect_difference("missing", delivery);
}

Test(replay, reports_an_overtaken_timer_without_a_last_snapshot)
{
    struct record *delivery = find(RECORD_DELIVERY, FIRST);
    record_count = (size_t)(find(RECORD_DELIVERY, LAST_ONE) - records);
    delivery->kind = 0;
    expect_difference("missing", delivery);
}

Test(replay, reports_a_missing_cancel)
{
    struct record *cancel = find(RECORD_CANCEL, CANCELLED);
    cancel->kind = 0;
    expect_difference("missing", cancel);
}

Test(replay, reports_a_second_delivery)
{
    struct record *last = find(RECORD_DELIVERY, LAST_ONE);
    memmove(last + 1, last, (size_t)(records + record_count++ - last) * sizeof *last);
    expect_difference("extra", last);
}

Test(replay, reports_a_delivery_that_was_never_armed)
{
    struct record *arm = find(RECORD_ARM, LAST_ONE);
    arm->kind = 0;
    expect_difference("extra", arm);
}

Test(replay, reports_a_delivery_one_nanosecond_early)
{
    struct record *delivery = find(RECORD_DELIVERY, THIRD);
    delivery->now = delivery->at - 1;
    expect_difference("early", delivery);
}

Test(replay, reports_deadlines_out_of_order)
{
    struct record *third = find(RECORD_DELIVERY, THIRD);
    swap_deliveries(find(RECORD_DELIVERY, SECOND_ONE), third);
    expect_difference("out_of_order", third);
}

Test(replay, reports_one_deadline_out_of_arming_order)
{
    struct record *second = find(RECORD_DELIVERY, SECOND_ONE);
    swap_deliveries(find(RECORD_DELIVERY, FIRST), second);
    expect_difference("out_of_order", second);
}

Test(replay, reports_another_result)
{
    struct record *delivery = find(RECORD_DELIVERY, PERIODIC);
    delivery->missed++;
    expect_difference("other_result", delivery);
}

Test(replay, reads_a_kept_recording_of_format_1)
{
    json_object *report = replay_clean(SOURCE_DIR "/tests/fuzz/seeds/recording");
    cr_assert(json_int(report, "checked") == 13 && json_int(report, "unchecked") == 0);
}

Test(replay, names_damage_and_passes_over_a_torn_end)
{
    const char *path = text_of("%s/%s", RECORDING, recording_file_name(1).text);
    int file = open(path, O_RDWR);
    cr_assert_eq(ftruncate(file, lseek(file, 0, SEEK_END) - 1), 0);
    cr_assert(strstr(expect_exit(run_duering("replay", RECORDING), 0, "differences 0")->err,
                     "unfinished write"));
    cr_assert_eq(pwrite(file, "!", 1, 138), 1);
    expect_exit(run_duering("replay", RECORDING), 1, ".duerec: the block at byte 120 is damaged");
    expect_exit(run_duering("audit", RECORDING), 1, "damaged");
    cr_assert_eq(pwrite(file, "\2", 1, 8), 1);
    expect_exit(run_duering("replay", RECORDING, "--export"), 1, "format version");
    close(file);
    expect_exit(run_duering("replay", sandbox_path("")), 1, "holds no recording");
    expect_exit(run_duering("replay", sandbox_path("absent")), 1, "No such file");
}

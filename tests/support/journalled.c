#include "tests/support/journalled.h"

#include <string.h>

#include "core/mix.h"
#include "io/journal/restore.h"
#include "shm/segment/carver.h"
#include "shm/segment/groups.h"

struct fake_disk disk;
struct journal journal;
struct segment live, rebooted;

void journalled_open(void)
{
    simulation_open_sized(JOURNALLED_TIMERS);
    live = sender->holder.segment;
    fake_disk_open(&disk);
    if (journal_open(&journal, &live, &disk.disk, "") < 0)
        cr_assert_fail("journal_open");
}

void journalled_close(void)
{
    journal_close(&journal);
    fake_disk_close(&disk);
    instance_unmap(&rebooted);
    simulation_close();
}

void take_journal_over(void)
{
    struct contents contents = {0};
    struct image image = fake_journal(&disk);
    journal_close(&journal);
    memset(live.changed.slots, 0, live.geometry.timers);
    expect_code(journal_open(&journal, &live, &disk.disk, ""), 0);
    if (image.bytes && contents_parse(&contents, image.bytes, image.size) == 0)
        tracker_inherit(&journal.tracker, &contents);
    contents_free(&contents);
}

void commit_now(void)
{
    expect_code(journal_commit(&journal, SIMULATED_UTC), 0);
}

int reboot_from(struct image image, int64_t utc_offset, struct span *torn)
{
    struct geometry geometry = {JOURNALLED_TIMERS, 1, 8, 4096};
    struct contents contents;
    instance_unmap(&rebooted);
    segment_format(&rebooted, map_private(segment_size(geometry)), geometry, 1);
    int status = contents_parse(&contents, image.bytes, image.size);
    if (status == 0 && (status = contents_check(&contents, "state")) == 0)
        status = restore(&contents, &rebooted, utc_offset);
    if (torn)
        *torn = contents.torn;
    contents_free(&contents);
    return status;
}

void reboot(void)
{
    expect_code(reboot_from(fake_journal(&disk), SIMULATED_UTC, NULL), 0);
}

static uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = mix(digest + ((const unsigned char *)bytes)[i] + 1);
    return digest;
}

static uint64_t digest_timer(const struct segment *segment, struct timer *timer)
{
    static char calendar[CALENDAR_MAX_SIZE + PIECE_BYTES], payload[DUE_PAYLOAD_MAX + PIECE_BYTES];
    timer_read_bytes(segment, timer, calendar, payload);
    timer->series.group_epoch = 0;
    uint64_t words[] = {make_id(timer->control, timer->index),
                        control_detail(timer->control) & ~DETAIL_RESTORED,
                        (uint64_t)timer->at,
                        timer->tag,
                        timer->order,
                        timer->key,
                        shape_with_piece(timer->shape, 0) & ~(uint64_t)SHAPE_RESTORED};
    uint64_t digest = 0;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        digest = mix(digest + words[i]);
    digest = digest_bytes(digest, &timer->series, sizeof timer->series);
    digest = digest_bytes(digest, &timer->limits, sizeof timer->limits);
    digest = digest_bytes(digest, calendar, timer->calendar_size);
    return digest_bytes(digest, payload, timer->payload_size);
}

uint64_t durable_digest(const struct segment *segment)
{
    struct timer timer;
    uint64_t sum = 0;
    for (uint32_t number = 1; number <= segment_channel_count(segment); number++) {
        const struct channel *channel = &segment->channels[number];
        sum = digest_bytes(sum + channel->read_by_application, channel->name, DUE_NAME_MAX);
    }
    for (uint32_t index = 0; index < segment->geometry.timers; index++)
        if (timer_read(segment, index, &timer) && timer.shape & SHAPE_DURABLE &&
            !timer_is_void(segment, &timer))
            sum += digest_timer(segment, &timer);
    for (uint32_t i = 0; i < segment->group_records; i++)
        sum += segment->groups[i].state & GROUP_CLOSED ? mix(segment->groups[i].group) : 0;
    return sum;
}

/*
 * The input as a journal file, and then with good checksums. Whatever is read restores
 * or is refused, and its salvage is whole and has as many timers.
 */
#include <string.h>

#include "io/journal/restore.h"
#include "io/journal/salvage.h"
#include "shm/segment/carver.h"
#include "shm/segment/timer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/fake_disk.c" /* NOLINT(bugprone-suspicious-include): fuzzers link no support */

static void check_restore(const struct contents *contents)
{
    struct geometry geometry = {MIN_TIMERS, 1, 8, 4096};
    struct segment segment;
    struct timer timer;
    segment_format(&segment, map_private(segment_size(geometry)), geometry, 0);
    if (restore(contents, &segment, INT64_C(1800000000000000000)) == 0) {
        uint64_t count = 0;
        for (uint32_t index = 0; index < geometry.timers; index++) {
            REQUIRE(control_state(segment.slots[index].control) != SLOT_RESERVED);
            count += timer_read(&segment, index, &timer);
        }
        REQUIRE(count <= contents->timers && !count == !contents->timers);
    }
    munmap(segment.header, segment.size);
}

static void check_salvage(const struct contents *contents)
{
    static struct fake_disk fake;
    struct contents saved;
    fake_disk_open(&fake);
    REQUIRE(salvage(contents, &fake.disk) == 0);
    REQUIRE(contents_parse(&saved, fake_journal(&fake).bytes, fake_journal(&fake).size) == 0);
    REQUIRE(!saved.damaged_places && !saved.torn.to && saved.timers == contents->timers);
    contents_free(&saved);
    fake_disk_close(&fake);
}

static void check_file(const void *bytes, size_t size)
{
    struct contents contents;
    if (contents_parse(&contents, bytes, size) == 0 && contents.records_size) {
        check_restore(&contents);
        if (contents.damaged_places && size % 8 == 1) /* it is slow */
            check_salvage(&contents);
    }
    contents_free(&contents);
}

/* Keeps the input's own frames, and gives them the checksums that a fuzzer cannot find. */
static void mend_checksums(char *bytes, size_t size)
{
    struct file_header *header = (struct file_header *)bytes;
    header->checksum = header_checksum(header);
    for (size_t offset = sizeof *header; offset + sizeof(struct frame) <= size;) {
        struct frame *frame = (struct frame *)(bytes + offset);
        if (frame->size % 8 || frame->size > size - offset - sizeof *frame)
            break;
        frame->checksum = frame_checksum(frame, offset);
        offset += sizeof *frame + frame->size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > FAKE_FILE_BYTES / 4)
        return 0;
    check_file(data, size);
    if (size < sizeof(struct file_header))
        return 0;
    char *mended = malloc(size);
    memcpy(mended, data, size);
    mend_checksums(mended, size);
    check_file(mended, size);
    free(mended);
    return 0;
}

/*
 * A recording's bytes, through the reader into the export, the audit and the replay. They are read
 * as a file and then, since no fuzzer guesses a checksum, as the records of a well-made one.
 */
#include <string.h>

#include "io/record/audit.h"
#include "io/record/export.h"
#include "io/record/replay.h"
#include "tests/fuzz/fuzz.h"

static struct audit audit;
static struct replay replay;

static void check_difference(const struct difference *difference, void *context)
{
    (void)context;
    REQUIRE(difference->kind < DIFFERENCE_KINDS && strlen(difference->channel) <= DUE_NAME_MAX);
}

static bool visit(const struct recording *recording, const struct record *record, void *context)
{
    if (recording->geometry.timers > 4096)
        return false; /* valid, but slow to simulate */
    export_record(recording, record, context);
    return audit_record(recording, record, &audit) && replay_record(recording, record, &replay);
}

static void read_file(const void *bytes, size_t size)
{
    struct recording recording = {.visit = visit};
    FILE *file = fmemopen((void *)bytes, size, "r");
    replay.report = check_difference;
    recording_read_file(&recording, file, "input");
    REQUIRE(audit.total.pending.now <= recording.records);
    replay_finish(&replay);
    audit_free(&audit);
    recording_free(&recording);
    fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct {
        struct recording_header header;
        struct block_header block;
        char records[BLOCK_BYTES];
    } file = {{.version = RECORDING_VERSION, .timers = 128, .clients = 4, .channels = 4}};
    if (!size || size > BLOCK_BYTES)
        return 0;
    read_file(data, size);
    memcpy(file.header.magic, RECORDING_MAGIC, sizeof file.header.magic);
    file.header.checksum = recording_header_checksum(&file.header);
    file.block = block_header_for(data, (uint32_t)size, sizeof file.header);
    memcpy(file.records, data, size);
    read_file(&file, sizeof file.header + sizeof file.block + size);
    return 0;
}

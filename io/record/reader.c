#include "io/record/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "io/cli/allocate.h"

enum outcome { READ_ON, READ_DAMAGED, READ_STOPPED };

const char *recording_channel(const struct recording *recording, uint32_t channel)
{
    return recording->channel_names[channel];
}

void recording_free(struct recording *recording)
{
    free(recording->channel_names);
    recording->channel_names = NULL;
}

static const char *fault_in_header(const struct recording_header *header)
{
    if (memcmp(header->magic, RECORDING_MAGIC, sizeof header->magic) != 0)
        return "it is not a recording";
    if (header->version != RECORDING_VERSION)
        return "it has a format version that this build does not read";
    if (header->checksum != recording_header_checksum(header) || header->timers < MIN_TIMERS ||
        header->timers > MAX_TIMERS || header->clients - 1 >= MAX_CLIENTS ||
        header->channels - 1 >= MAX_CHANNELS || header->instance[DUE_NAME_MAX])
        return "its header is damaged";
    return NULL;
}

static void take_header(struct recording *recording, const struct recording_header *header)
{
    struct geometry geometry = {header->timers, header->clients, header->channels, 0};
    recording->started &= header->session == recording->header.session &&
                          header->serial == recording->header.serial + 1 &&
                          memcmp(&geometry, &recording->geometry, sizeof geometry) == 0;
    recording->header = *header;
    recording->geometry = geometry;
    recording->files++;
    if (recording->started)
        return;
    size_t size = (geometry.channels + 1) * sizeof *recording->channel_names;
    recording->channel_names = memset(must_allocate(recording->channel_names, size), 0, size);
    memset(recording->pids, 0, sizeof recording->pids);
}

static bool start(struct recording *recording, const struct record *first)
{
    struct record record;
    record_init(&record, RECORD_START, 0);
    record.time = recording->time = first->time;
    record.utc_offset = first->utc_offset;
    recording->breaks += recording->records != 0;
    recording->first_utc = recording->records ? recording->first_utc : record_utc(first);
    recording->started = true;
    return recording->visit(recording, &record, recording->context);
}

static bool take_record(struct recording *recording, struct record *record)
{
    if (!recording->started && !start(recording, record))
        return false;
    record->time = recording->time = later(recording->time, record->time);
    recording->last_utc = record_utc(record);
    recording->records++;
    recording->gaps += record->kind == RECORD_GAP;
    recording->lost += record->kind == RECORD_SNAPSHOT ? record->lost : 0;
    if (record->kind == RECORD_ATTACH)
        recording->pids[record->client] = (uint32_t)record->pid;
    if (record->kind == RECORD_CHANNEL && record->channel) {
        char *name = recording->channel_names[record->channel];
        snprintf(name, DUE_NAME_MAX + 1, "%.*s", record->byte_count, (char *)record->bytes);
        if (check_name("channel", name) < 0)
            snprintf(name, DUE_NAME_MAX + 1, "channel-%u", record->channel);
    }
    return recording->visit(recording, record, recording->context);
}

static enum outcome take_block(struct recording *recording, const char *bytes, size_t size)
{
    struct record record;
    for (size_t at = 0; at < size; at += record.size) {
        record_init(&record, 0, 0);
        memcpy(&record.size, bytes + at, earlier(sizeof record.size, size - at));
        if (record.size > size - at || record.size > sizeof record)
            return READ_DAMAGED;
        memcpy(&record, bytes + at, record.size);
        if (!record_is_sane(&record, recording->geometry))
            return READ_DAMAGED;
        if (!take_record(recording, &record))
            return READ_STOPPED;
    }
    return READ_ON;
}

/* Leaves `*offset` at the first block that is not whole. */
static enum outcome read_blocks(struct recording *recording, FILE *file, uint64_t *offset)
{
    static char bytes[BLOCK_BYTES];
    struct block_header header;
    while (fread(&header, sizeof header, 1, file)) {
        if (header.size != ~header.size_inverted || header.size > BLOCK_BYTES)
            return READ_DAMAGED;
        if (fread(bytes, 1, header.size, file) < header.size)
            break;
        struct block_header expected = block_header_for(bytes, header.size, *offset);
        enum outcome outcome = memcmp(&header, &expected, sizeof header) == 0
                                   ? take_block(recording, bytes, header.size)
                                   : READ_DAMAGED;
        if (outcome != READ_ON)
            return outcome;
        *offset += sizeof header + header.size;
    }
    return READ_ON;
}

static void give_up_file(struct recording *recording, const char *name, const char *fault)
{
    report_failure("%s: %s", name, fault);
    recording->damaged++;
    recording->started = false;
}

bool recording_read_file(struct recording *recording, FILE *file, const char *name)
{
    struct recording_header header;
    uint64_t offset = 0;
    enum outcome outcome = READ_ON;
    char fault[128];
    if (fread(&header, sizeof header, 1, file)) {
        if (fault_in_header(&header)) {
            give_up_file(recording, name, fault_in_header(&header));
            return true;
        }
        take_header(recording, &header);
        offset = sizeof header;
        outcome = read_blocks(recording, file, &offset);
    }
    snprintf(fault, sizeof fault, "the block at byte %" PRIu64 " is damaged; the rest is skipped",
             offset);
    if (ferror(file) || outcome == READ_DAMAGED) {
        give_up_file(recording, name, ferror(file) ? strerror(errno) : fault);
    } else if (outcome == READ_ON && (uint64_t)ftell(file) != offset) {
        report_warning("%s ends in an unfinished write at byte %" PRIu64, name, offset);
        recording->started = false;
    }
    return outcome != READ_STOPPED;
}

static bool read_numbered(struct recording *recording, const char *directory, uint64_t number)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, recording_file_name(number).text);
    FILE *file = fopen(path, "re");
    if (!file) {
        if (errno != ENOENT) /* a daemon that is recording may have deleted it by now */
            give_up_file(recording, path, strerror(errno));
        return true;
    }
    bool goes_on = recording_read_file(recording, file, path);
    fclose(file);
    return goes_on;
}

bool recording_read_directory(struct recording *recording, const char *path)
{
    uint64_t *numbers = NULL;
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int count = directory < 0 ? -1 : recording_list(directory, &numbers);
    if (count < 0)
        report_failure("cannot read the directory %s: %s", path, strerror(errno));
    if (count == 0)
        report_failure("%s holds no recording: `duering serve --record-dir` makes one", path);
    if (directory >= 0)
        close(directory);
    bool goes_on = count > 0;
    for (int i = 0; i < count && goes_on; i++)
        goes_on = read_numbered(recording, path, numbers[i]);
    free(numbers);
    return goes_on;
}

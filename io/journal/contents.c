#include "io/journal/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/nanos.h"
#include "shm/segment/carver.h"
#include "shm/segment/error.h"

#define LATEST_BYTES (MAX_TIMERS * sizeof(uint64_t))

static void note_damage(struct contents *contents, struct span span)
{
    if (!contents->damaged_places++)
        contents->first_damage = span;
    contents->damaged_bytes += span.to - span.from;
}

static int parse_header(struct contents *contents)
{
    struct file_header *header = &contents->header;
    memcpy(header, contents->bytes, (size_t)earlier(contents->file_size, sizeof *header));
    contents->header_is_whole = contents->file_size >= sizeof *header &&
                                header->magic == JOURNAL_MAGIC &&
                                header->checksum == header_checksum(header);
    if (!contents->header_is_whole) {
        *header = (struct file_header){0};
        note_damage(contents, (struct span){0, sizeof *header});
    } else if (header->version != JOURNAL_VERSION) {
        return failf(DUE_EVERSION,
                     "the journal has format %u, and this build reads up to %d: use the version of "
                     "duering that wrote it",
                     header->version, JOURNAL_VERSION);
    }
    header->instance_path[sizeof header->instance_path - 1] = '\0';
    return 0;
}

static bool records_are_sound(const char *next, size_t left)
{
    for (const struct record *record; left; next += record->size, left -= record->size) {
        record = (const struct record *)next;
        if (record->size < sizeof *record || record->size % 8 || record->size > left ||
            !record_is_sound(record))
            return false;
    }
    return true;
}

static bool has_checked_frame(const struct contents *contents, uint64_t offset)
{
    const struct frame *frame = (const struct frame *)(contents->bytes + offset);
    uint32_t salt = contents->header.salt;
    return frame->salt && (!salt || frame->salt == salt) && frame->size % 8 == 0 &&
           frame->size <= 2 * LARGEST_RECORD && frame->flags <= FRAME_ENDS_COMMIT &&
           frame->size <= contents->file_size - offset - sizeof *frame &&
           frame->checksum == frame_checksum(frame, offset);
}

/* The first frame at or after `offset`, or the end of the file. */
static uint64_t find_frame(const struct contents *contents, uint64_t offset)
{
    for (; offset + sizeof(struct frame) <= contents->file_size; offset += 8)
        if (has_checked_frame(contents, offset))
            return offset;
    return contents->file_size;
}

static const struct frame *frame_at(const struct contents *contents, uint64_t offset)
{
    return (const struct frame *)(contents->bytes + offset);
}

/* Whether a commit was once on disk: a later one was begun, or it is the snapshot. */
static bool was_synced(const struct contents *contents, uint64_t commit, uint64_t from)
{
    if (commit == 1)
        return true;
    while ((from = find_frame(contents, from)) < contents->file_size) {
        if (frame_at(contents, from)->commit > commit)
            return true;
        from += sizeof(struct frame) + frame_at(contents, from)->size;
    }
    return false;
}

static uint64_t end_of_writing(const struct contents *contents, uint64_t from)
{
    uint64_t end = contents->file_size;
    while (end > from && !contents->bytes[end - 1])
        end--;
    return end;
}

/* Walks the frames, and gathers the records of whole commits at the front of the buffer. */
static void gather_records(struct contents *contents)
{
    uint64_t offset = sizeof contents->header, commit_start = offset, size = contents->file_size;
    size_t gathered = 0;
    for (;;) {
        uint64_t found = find_frame(contents, offset);
        if (found != offset || found == size) {
            if (!was_synced(contents, contents->commits + 1, found))
                break;
            note_damage(contents, (struct span){earlier(offset, size), found});
            contents->records_size = gathered;
            commit_start = found;
            if (found == size)
                return;
        }
        struct frame frame = *frame_at(contents, found);
        const char *records = contents->bytes + found + sizeof frame;
        offset = found + sizeof frame + frame.size;
        if (records_are_sound(records, frame.size)) {
            memmove(contents->bytes + gathered, records, frame.size);
            gathered += frame.size;
        } else {
            note_damage(contents, (struct span){found, offset});
        }
        contents->header.salt = frame.salt;
        if (!contents->utc_offset) /* damage may have taken the end of every commit */
            contents->utc_offset = frame.utc_offset;
        contents->commits = frame.commit - !(frame.flags & FRAME_ENDS_COMMIT);
        if (frame.flags & FRAME_ENDS_COMMIT || frame.commit == 1) {
            contents->records_size = gathered;
            contents->utc_offset = frame.utc_offset;
            commit_start = offset;
        }
    }
    uint64_t end = (uint64_t)later(end_of_writing(contents, offset), offset);
    if (end > commit_start)
        contents->torn = (struct span){commit_start, earlier(end, size)};
}

static void apply(struct contents *contents, size_t offset)
{
    const struct record *record = (const struct record *)(contents->bytes + offset);
    const struct channel_record *channel = (const void *)record;
    switch (record->kind) {
    case RECORD_TIMER:
        contents->latest[id_index(((const struct timer_record *)record)->id)] = offset + 1;
        break;
    case RECORD_GONE:
        contents->latest[((const struct gone_record *)record)->slot] = 0;
        break;
    case RECORD_CHANNEL:
        contents->channels[channel->number] = channel;
        contents->channel_count = (uint32_t)later(contents->channel_count, channel->number);
        break;
    case RECORD_CLOSED:
        contents->closed_groups = record;
        break;
    case RECORD_NO_HEIRS:
        contents->heirs_from = offset;
        break;
    default:
        break;
    }
}

const struct timer_record *contents_next(const struct contents *contents, size_t *cursor)
{
    while (*cursor < contents->records_size) {
        size_t offset = *cursor;
        const struct record *record = (const struct record *)(contents->bytes + offset);
        const struct timer_record *timer = (const void *)record;
        *cursor += record->size;
        if (record->kind == RECORD_TIMER
                ? contents->latest[id_index(timer->id)] == offset + 1
                : record->kind == RECORD_HEIR && offset >= contents->heirs_from)
            return timer;
    }
    return NULL;
}

static int out_of_memory(void)
{
    return fail(DUE_ESYSTEM, "there is not enough memory to read the journal");
}

static int parse(struct contents *contents)
{
    int status = parse_header(contents);
    if (status < 0)
        return status;
    contents->latest = map_private(LATEST_BYTES);
    contents->channels = calloc(MAX_CHANNELS + 1, sizeof(void *));
    if (!contents->latest || !contents->channels)
        return out_of_memory();
    gather_records(contents);
    for (size_t offset = 0; offset < contents->records_size;
         offset += ((const struct record *)(contents->bytes + offset))->size)
        apply(contents, offset);
    size_t cursor = 0;
    for (const struct timer_record *timer; (timer = contents_next(contents, &cursor));) {
        contents->timers++;
        contents->channel_count = (uint32_t)later(contents->channel_count, timer->channel);
    }
    return 0;
}

static int allocate(struct contents *contents, size_t size)
{
    *contents = (struct contents){.file_size = size, .bytes = malloc(size ? size : 1)};
    return contents->bytes ? 0 : out_of_memory();
}

int contents_parse(struct contents *contents, const void *bytes, size_t size)
{
    int status = allocate(contents, size);
    if (status < 0)
        return status;
    memcpy(contents->bytes, bytes, size);
    return parse(contents);
}

static int read_open_file(struct contents *contents, int file, const char *path, int64_t most)
{
    struct stat about;
    if (fstat(file, &about) < 0)
        return fail_errno("examining %s/" JOURNAL_FILE, path);
    int status = allocate(contents, (size_t)earlier(about.st_size, most));
    for (size_t done = 0; status == 0 && done < contents->file_size;) {
        ssize_t got = read(file, contents->bytes + done, contents->file_size - done);
        if (got < 0)
            return fail_errno("reading %s/" JOURNAL_FILE " at byte %zu", path, done);
        if (got == 0)
            contents->file_size = done;
        done += (size_t)got;
    }
    return status;
}

static int read_file(struct contents *contents, int directory, const char *path, int64_t most)
{
    *contents = (struct contents){0};
    int file = openat(directory, JOURNAL_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? failf(DUE_ENOSTATE, "there is no journal in %s", path)
                               : fail_errno("opening %s/" JOURNAL_FILE, path);
    int status = read_open_file(contents, file, path, most);
    close(file);
    return status;
}

int contents_read(struct contents *contents, int directory, const char *directory_path)
{
    int status = read_file(contents, directory, directory_path, INT64_MAX);
    return status < 0 ? status : parse(contents);
}

int contents_read_header(struct contents *contents, int directory, const char *directory_path)
{
    int status = read_file(contents, directory, directory_path, sizeof contents->header);
    return status < 0 ? status : parse_header(contents);
}

void contents_free(struct contents *contents)
{
    if (contents->latest)
        munmap(contents->latest, LATEST_BYTES);
    free(contents->channels);
    free(contents->bytes);
    *contents = (struct contents){0};
}

int contents_check(const struct contents *contents, const char *directory_path)
{
    if (!contents->damaged_places)
        return 0;
    return failf(DUE_EIO,
                 "%s/" JOURNAL_FILE " is damaged at byte %" PRIu64
                 ", and is left as it is: restore it from a backup, or keep what can be read with "
                 "`duering journal salvage --state-dir %s`",
                 directory_path, contents->first_damage.from, directory_path);
}

#include "io/journal/writer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "core/nanos.h"

/* A frame is what damage costs a salvage. */
enum { FRAME_BYTES = 16 << 10, FLUSH_BYTES = 1 << 20, BLOCK_BYTES = 4096, MOST_ZEROS = 512 << 10 };
enum { BUFFER_BYTES = FLUSH_BYTES + FRAME_BYTES + LARGEST_RECORD + BLOCK_BYTES + MOST_ZEROS };

static void begin_frame(struct writer *writer)
{
    writer->frame_start = writer->used;
    writer->used += sizeof(struct frame);
}

static void end_frame(struct writer *writer, uint32_t flags)
{
    struct frame *frame = (struct frame *)(writer->buffer + writer->frame_start);
    *frame = (struct frame){
        .salt = writer->header.salt,
        .size = (uint32_t)(writer->used - writer->frame_start - sizeof *frame),
        .flags = flags,
        .commit = writer->commit,
        .utc_offset = writer->utc_offset,
    };
    frame->checksum = frame_checksum(frame, writer->written + writer->frame_start);
}

/* Commits that overwrite zeros change no metadata, so that a sync is one trip to the disk. */
static size_t add_zeros(struct writer *writer)
{
    uint64_t end = writer->written + writer->used;
    if (end <= writer->file_size)
        return 0;
    size_t zeros = (size_t)earlier((int64_t)end, MOST_ZEROS);
    zeros -= (end + zeros) % BLOCK_BYTES < zeros ? (end + zeros) % BLOCK_BYTES : 0;
    memset(writer->buffer + writer->used, 0, zeros);
    writer->file_size = end + zeros;
    return zeros;
}

static int write_at(struct writer *writer, const void *bytes, size_t size, uint64_t offset,
                    bool sync)
{
    if (!writer->error)
        writer->error = writer->disk->write(writer->disk, writer->file, bytes, size, offset, sync);
    return writer->error;
}

/* The last frame has been ended. */
static int flush(struct writer *writer, size_t zeros, bool sync)
{
    write_at(writer, writer->buffer, writer->used + zeros, writer->written, sync);
    writer->written += writer->used;
    writer->used = 0;
    begin_frame(writer);
    return writer->error;
}

static int flush_commit(struct writer *writer, bool sync)
{
    end_frame(writer, FRAME_ENDS_COMMIT);
    writer->commit++;
    if (flush(writer, add_zeros(writer), sync) == 0)
        writer->committed = writer->written;
    return writer->error;
}

int writer_open(struct writer *writer, struct disk *disk, const struct file_header *header)
{
    *writer = (struct writer){
        .disk = disk, .is_draft = true, .header = *header, .commit = 1, .written = sizeof *header};
    if (getrandom(&writer->header.salt, sizeof writer->header.salt, 0) < 0)
        return -errno;
    writer->header.salt |= 1; /* unlike the zeros */
    if ((writer->file = disk->create_draft(disk)) < 0)
        return writer->file;
    if (!(writer->buffer = malloc(BUFFER_BYTES))) {
        disk->close(disk, writer->file);
        return -ENOMEM;
    }
    begin_frame(writer);
    return 0;
}

void writer_close(struct writer *writer)
{
    if (!writer_is_open(writer))
        return;
    if (writer->is_draft)
        writer->disk->remove_draft(writer->disk);
    /* The commit that failed has taken the last free blocks, which the next file needs. */
    if (!writer->is_draft && (writer->error == -ENOSPC || writer->error == -EDQUOT))
        writer->disk->shorten(writer->disk, writer->file, writer->committed);
    writer->disk->close(writer->disk, writer->file);
    free(writer->buffer);
    writer->buffer = NULL;
}

void writer_add(struct writer *writer, const struct record *record)
{
    if (!writer_is_open(writer) || writer->error)
        return;
    memcpy(writer->buffer + writer->used, record, record->size);
    writer->used += record->size;
    if (writer->used - writer->frame_start < FRAME_BYTES)
        return;
    end_frame(writer, 0);
    if (writer->used < FLUSH_BYTES)
        begin_frame(writer);
    else
        flush(writer, 0, false);
}

int writer_sync(struct writer *writer)
{
    end_frame(writer, 0);
    return flush(writer, 0, true);
}

int writer_install(struct writer *writer)
{
    struct file_header *header = &writer->header;
    flush_commit(writer, false);
    header->magic = JOURNAL_MAGIC;
    header->version = JOURNAL_VERSION;
    header->checksum = header_checksum(header);
    if (write_at(writer, header, sizeof *header, 0, true) < 0 ||
        (writer->error = writer->disk->rename_draft(writer->disk)) < 0)
        return writer->error;
    writer->is_draft = false;
    return writer->error = writer->disk->sync_directory(writer->disk);
}

int writer_commit(struct writer *writer)
{
    return flush_commit(writer, true);
}

/*
 * Writes one journal file. It starts as a draft, which nobody reads, and gets the journal's name
 * once it is whole and on disk. No file is ever reopened for writing, or written after a failure.
 */
#pragma once

#include "io/journal/disk.h"
#include "io/journal/format.h"

struct writer {
    struct disk *disk;
    int file;
    int error; /* the first failure, as a negative errno; every later call repeats it */
    bool is_draft;
    struct file_header header;
    uint64_t commit;
    uint64_t written;   /* where the buffer goes in the file */
    uint64_t committed; /* where the last commit that is on disk ends */
    uint64_t file_size; /* zeros lie beyond `written` */
    int64_t utc_offset; /* for the frames from now on */
    char *buffer;       /* NULL while closed */
    size_t used, frame_start;
};

static inline bool writer_is_open(const struct writer *writer)
{
    return writer->buffer;
}

/* Opens a draft. `header` gives the lineage, the sizes and the path. */
int writer_open(struct writer *writer, struct disk *disk, const struct file_header *header);

/* Removes the file if it is still a draft. */
void writer_close(struct writer *writer);

/* Does nothing to a closed writer. A failure shows at the next call that returns one. */
void writer_add(struct writer *writer, const struct record *record);

/* Puts a draft's records on disk, so that writer_install will have little to wait for. */
int writer_sync(struct writer *writer);

/* If it fails once `is_draft` is false, either file may be the journal after a power cut. */
int writer_install(struct writer *writer);

/* After a power cut the file has all the records since the last commit, or none. */
int writer_commit(struct writer *writer);

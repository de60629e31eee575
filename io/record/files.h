/* Writes a recording's files, and deletes the oldest to stay under the cap. Errors are errnos. */
#pragma once

#include "io/record/format.h"

struct record_files {
    int directory, file;   /* negative if not open */
    uint64_t cap, total;   /* bytes of all files */
    uint64_t number, size; /* of the open file */
    int error;             /* since the file was begun; it is closed then */
    uint32_t used;         /* of the block, in bytes */
    uint32_t waiting;      /* records since the last one written */
    uint64_t written;      /* records */
    struct {
        struct block_header header;
        char records[BLOCK_BYTES];
    } block;
};

/* Closes the open file and begins the next. Takes the directory's lock, if we lack it. */
int files_begin(struct record_files *files, const struct recording_header *header);

/* `record` has its size. After an error, records are only counted as waiting. */
void files_add(struct record_files *files, const struct record *record);
void files_flush(struct record_files *files);
void files_end(struct record_files *files);

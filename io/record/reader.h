/* Reads a recording, one record at a time. Whatever it hands on has passed record_is_sane. */
#pragma once

#include <stdio.h>

#include "io/record/format.h"

/* What is known so far. Problems are reported on stderr as they are met. */
struct recording {
    struct recording_header header; /* of the file being read */
    struct geometry geometry;
    char (*channel_names)[DUE_NAME_MAX + 1];
    uint32_t pids[MAX_CLIENTS + 1];
    bool started; /* the next file may continue this one */
    int64_t time; /* of the last record */
    int64_t first_utc, last_utc;
    uint64_t files, records, gaps, lost;
    uint64_t breaks;  /* after the first RECORD_START */
    uint64_t damaged; /* files that could not be read to their end */

    /* A false return stops the reading. */
    bool (*visit)(const struct recording *recording, const struct record *record, void *context);
    void *context;
};

/* Each returns false if it could not begin, or was stopped. */
bool recording_read_directory(struct recording *recording, const char *path);
bool recording_read_file(struct recording *recording, FILE *file, const char *name);
void recording_free(struct recording *recording);

/* "" for channel 0. */
const char *recording_channel(const struct recording *recording, uint32_t channel);

static inline int64_t record_utc(const struct record *record)
{
    return nanos_add(record->time, record->utc_offset);
}

/* For a delivery: the reader's clock minus the time at which the event was due. */
static inline int64_t record_lateness(const struct record *record)
{
    return nanos_sub(record->now, record->due ? record->due : record->at);
}

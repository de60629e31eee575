/* The recorder thread's work: from the rings into files, with gaps marked and snapshots taken. */
#pragma once

#include "io/record/files.h"
#include "io/record/merge.h"
#include "io/record/snapshot.h"

struct drain {
    const struct segment *segment;
    const char *instance_name;
    struct record_files files;
    struct merge merge;
    int64_t time;       /* of the last record written */
    int64_t offsets[2]; /* of UTC and TAI, as last written */
    uint32_t channels;  /* whose names this file has */
    uint64_t file_limit;
    uint64_t lost_at_start;
    bool wants_snapshot;
    enum { SNAPSHOT_NONE, SNAPSHOT_LISTS, SNAPSHOT_ENDS } snapshot;
    uint64_t added, snapshot_began, snapshot_bytes; /* in bytes of records */
    struct table_slice slice;
};

/* `files` has its directory and cap already. */
void drain_open(struct drain *drain, struct record_rings *rings, const struct segment *segment,
                const char *instance_name);

enum drain_result {
    DRAIN_IDLE,    /* until a client attaches */
    DRAIN_WATCHES, /* clients may write more */
    DRAIN_BUSY,
    DRAIN_FAILED,
};

enum drain_result drain_round(struct drain *drain);

/* Writes what is left. With no client to keep waiting, that ends with a snapshot. */
void drain_close(struct drain *drain);

/* A recording's files: a header, then checksummed blocks of records. See docs/recording.md. */
#pragma once

#include <dirent.h>

#include "shm/segment/record_ring.h"

#define RECORDING_MAGIC "duerecrd"

enum { RECORDING_VERSION = 1, BLOCK_BYTES = 1 << 16 };

struct recording_header {
    char magic[8];
    uint32_t version, checksum; /* of all that follows */
    uint64_t session, serial; /* a file continues the one with its session and the serial before */
    int64_t lead_ns;
    uint32_t timers, clients, channels, unused;
    char instance[DUE_NAME_MAX + 1];
};

struct block_header {
    uint32_t size, size_inverted; /* twice, so that damage to it does not pass for a torn end */
    uint32_t checksum, unused;
};

_Static_assert(sizeof(struct recording_header) == 120 && sizeof(struct block_header) == 16,
               "the layout of docs/recording.md");

uint32_t recording_header_checksum(const struct recording_header *header);

/* For a block that lies at `offset` in its file. */
struct block_header block_header_for(const void *records, uint32_t size, uint64_t offset);

/* Whether the head's sizes and numbers are possible on an instance of this geometry. */
bool record_is_sane(const struct record *record, struct geometry geometry);

struct recording_name {
    char text[32];
};
struct recording_name recording_file_name(uint64_t number);

/* The directory's recording files, oldest first. Returns their count, or -1 with errno. */
int recording_list(int directory, uint64_t **numbers);

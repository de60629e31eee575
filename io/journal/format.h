/*
 * The journal file: a header, then checksummed frames of records, then zeros. A record gives the
 * whole state of one thing, so the last one about it wins. docs/durability.md is the reference,
 * and tests/fixtures holds a file of each version, which every later build must read.
 */
#pragma once

#include <stddef.h>

#include "core/calendar.h"
#include "shm/segment/layout.h"

#define JOURNAL_FILE "journal"
#define JOURNAL_DRAFT "journal.new"
#define JOURNAL_MAGIC UINT64_C(0x0a6c6e726a657564) /* "duejrnl\n" */

enum { JOURNAL_VERSION = 1 };

/* The first four fields, and what the checksum covers, are the same in every version. */
struct file_header {
    uint64_t magic;
    uint32_t checksum; /* of what follows it */
    uint32_t version;
    uint64_t lineage;
    uint32_t salt; /* random, and in each frame: neither a payload nor a stale block has it */
    uint32_t timers, clients, channels;
    char instance_path[256];
    char unused[216];
};

enum { FRAME_ENDS_COMMIT = 1 };

struct frame {
    uint32_t checksum; /* of what follows it, records included, starting from the frame's offset */
    uint32_t salt;
    uint32_t size; /* of the records */
    uint32_t flags;
    uint64_t commit;    /* from 1. Nothing of a commit is written until the one before is synced. */
    int64_t utc_offset; /* UTC minus the monotonic clock; the last commit's holds for the file */
};

enum record_kind {
    RECORD_TIMER = 1, /* struct timer_record */
    RECORD_GONE,      /* struct gone_record */
    RECORD_CHANNEL,   /* struct channel_record */
    RECORD_CLOSED,    /* every closed group, 8 bytes each */
    RECORD_HEIR,      /* struct timer_record, that stands for its key and not for its slot */
    RECORD_NO_HEIRS,  /* withdraws the heirs so far */
};

struct record {
    uint32_t kind;
    uint32_t size; /* with this head; a multiple of 8 */
};

enum { HAS_SERIES = 1, HAS_LIMITS = 2 };
enum { RECORDED_FLAGS = DUE_URGENT | DUE_FIRE_ON_EXIT | DUE_ACK | DUE_EACH_PERIOD };

/* Followed by the parts that it has, its calendar and its payload. Times are on its own clock. */
struct timer_record {
    struct record head;
    uint64_t id;
    int64_t at;
    uint64_t tag, order, key;
    uint32_t payload_size;
    uint16_t calendar_size, channel;
    uint16_t flags; /* RECORDED_FLAGS */
    uint8_t parts, clock, deliveries, reason;
    uint8_t unused[2];
};

struct series_part {
    uint64_t occurrence;
    int64_t every, until;
    uint64_t count, group;
};

struct limits_part {
    int64_t held_since, late_limit, lease;
};

struct gone_record {
    struct record head;
    uint64_t slot;
};

struct channel_record {
    struct record head;
    uint32_t number, read_by_application;
    char name[DUE_NAME_MAX + 1];
};

enum { LARGEST_RECORD = sizeof(struct record) + 65536 * sizeof(uint64_t) }; /* RECORD_CLOSED */

_Static_assert(sizeof(struct file_header) == 512 && sizeof(struct frame) == 32 &&
                   sizeof(struct timer_record) == 64 && sizeof(struct channel_record) == 80,
               "the format is fixed");

uint32_t header_checksum(const struct file_header *header);
uint32_t frame_checksum(const struct frame *frame, uint64_t offset);

/* Whether a record, whose head and `size` bytes can be read, is one that we could have written. */
bool record_is_sound(const struct record *record);

struct timer;

/* Writes a RECORD_TIMER, in LARGEST_RECORD bytes of room. False if the timer has ended since. */
bool timer_to_record(const struct segment *segment, const struct timer *timer,
                     struct timer_record *record);

/* A restored timer, for timer_write. Returns its calendar, which its payload follows. */
const char *timer_from_record(const struct timer_record *record, struct timer *timer);

/*
 * Records, and the rings that carry them to the daemon's recorder: one ring for each client place,
 * and a last one for the firing thread. They lie in a file of their own, which exists only while
 * the instance records. docs/recording.md describes every field of a record.
 *
 * A record's time is read after its timer was read and before the swap that changes it. Whoever
 * changes the timer next reads it after that swap, so sorting by time puts its changes in order.
 */
#pragma once

#include <stddef.h>

#include "core/calendar.h"
#include "shm/segment/instance.h"
#include "shm/segment/record_writer.h"
#include "shm/segment/timer.h"

#define RECORD_RINGS_FILE "record-rings"

/* Files keep all these numbers. */
enum record_kind {
    RECORD_START, /* made by the reader: what follows does not continue what came before */
    RECORD_ARM,
    RECORD_PENDING,
    RECORD_REARM,
    RECORD_PRIORITY,
    RECORD_CANCEL,
    RECORD_ACK,
    RECORD_DELIVERY,
    RECORD_GROUP,
    RECORD_CHANNEL,
    RECORD_ATTACH,
    RECORD_CLOSE,
    RECORD_DEPART,
    RECORD_CLOCK,
    RECORD_GAP,
    RECORD_SNAPSHOT,
    RECORD_SNAPSHOT_END,
    RECORD_KINDS,
};

enum { CANCEL_BY_ID, CANCEL_BY_KEY, CANCEL_BY_REPLACE };
enum { GROUP_BY_CANCEL, GROUP_BY_CLOSE, GROUP_BY_REOPEN };
enum { ATTACH_NOW, ATTACH_EARLIER };
enum { GAP_OVERFLOW, GAP_KILLED, GAP_STALLED, GAP_UNRECORDED_CLIENT, GAP_UNWRITTEN };

/* Beside the DUE_* flags of the timer's spec. */
enum {
    RECORD_HELD = 1 << 8,
    RECORD_LAST = 1 << 9, /* the timer has ended */
    RECORD_EXPIRED = 1 << 10,
    RECORD_IN_TIME = 1 << 11, /* the daemon had not begun to stage the new deadline */
    RECORD_WAS_URGENT = 1 << 12,
    RECORD_UNSURE = 1 << 13, /* the timer changed while the snapshot read it */
};

enum { NO_CLIENT = 0xffff };

/* Only its first `size` bytes are kept: the rest are zeros. */
struct record {
    uint16_t size;
    uint8_t kind, cause;
    uint16_t client, channel;
    uint16_t flags;
    uint8_t clock, deliveries;
    uint16_t slots, byte_count;
    int64_t time, began, ended; /* monotonic; the last two enclose the call */
    int64_t utc_offset;
    uint64_t timer;
    int64_t at;
    union {
        int64_t from;       /* the deadline before a change */
        int64_t now;        /* a delivery's reading of the timer's clock */
        int64_t held_since; /* of a pending timer */
        int64_t tai_offset;
    };
    union {
        uint64_t tag, pid, lost;
    };
    uint64_t key, group, occurrence, missed;
    int64_t due; /* of a delivery, if a lease made it later than `at` */
    int64_t every, until, late_limit, lease;
    uint64_t count;
    unsigned char bytes[CALENDAR_MAX_SIZE + PIECE_BYTES]; /* a calendar, or a channel's name */
};

enum {
    RECORD_LEAST = offsetof(struct record, timer),
    RECORD_HEAD = offsetof(struct record, bytes)
};
enum { RECORD_RING_BYTES = 4 << 20 };

enum { ATTACHED_RECORDING = 1, ATTACHED_UNRECORDED };

/* `head` and `tail` count bytes, and never wrap. */
struct record_ring {
    struct {
        uint64_t head;
        int64_t busy_since; /* during a call that may write a record; or 0 */
        uint64_t lost;
    } CACHE_ALIGNED writer;
    struct {
        uint64_t tail;
        uint32_t attached, channel, pid; /* the place's client, as of the tail */
    } CACHE_ALIGNED recorder;
};

/* The file's first part. Each ring's bytes follow, and take memory once a client has used them. */
struct record_rings {
    uint64_t identity; /* of the segment */
    uint64_t session;  /* random */
    uint64_t serial;   /* of the last file that the recorder began */
    uint64_t lost_told, lost_unwritten;
    uint32_t unwritten; /* the recorder has taken records that are not in a file */
    struct record_ring rings[];
};

size_t record_ring_offset(struct geometry geometry, uint32_t place);

static inline size_t record_rings_size(struct geometry geometry)
{
    return record_ring_offset(geometry, geometry.clients + 1);
}

/* Returns 1 and maps the file, or 0 if this segment has none. Allocates the ring of `place`. */
int record_rings_map(const struct instance *instance, const struct segment *segment, uint32_t place,
                     struct record_rings **out);

/* Zeroes the record's head. */
void record_init(struct record *record, enum record_kind kind, uint32_t cause);

/* Describes the timer's state; with `whole`, its spec too. */
void record_describe(struct record *record, const struct timer *timer, bool whole);

/* Sets `size`. */
void record_trim(struct record *record);

/* Copies out of a ring's bytes. */
void record_ring_copy(const char *bytes, uint64_t position, void *out, size_t size);

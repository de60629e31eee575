/*
 * What lies where in an instance's shared memory, and who writes it. Clients map the first part,
 * up to the end of the timer ring, read-only. The daemon trusts no number in either part.
 */
#pragma once

#include <duering.h>

#include "core/hint.h"
#include "core/histogram.h"
#include "core/marks.h"
#include "core/slot.h"

enum { LAYOUT_VERSION = 1 };
enum { MIN_TIMERS = 128, MAX_TIMERS = 32000000, MAX_CLIENTS = 1024, MAX_CHANNELS = 16384 };
enum { LANE_URGENT, LANE_NORMAL, LANES };

struct geometry {
    uint32_t timers, clients, channels, page_size;
};

/* ---- Written by the daemon ---- */

/* Written once, the magic last. The first two fields keep their places in every version. */
struct header {
    uint64_t magic;
    uint32_t version;
    uint32_t ring_layout;
    struct geometry geometry;
    uint64_t identity; /* random: tells a segment from its successor */
};

/* All that the hot path needs from the daemon, renewed each tick. */
struct pulse {
    int64_t heartbeat;
    int64_t near_until; /* a reader queues its own timers up to here itself */
    int64_t soon_until; /* a change to a deadline up to here is marked in `soon` */
    int64_t offsets[4]; /* each clock minus the monotonic one */
    uint32_t destroyed; /* written by `duering destroy` */
    uint32_t durable;   /* the instance has a state directory */
} CACHE_ALIGNED;

struct daemon_status {
    int64_t lead_ns, started_at, recovery_ns;
    int64_t worst_pass_ns;
    uint64_t passes, staged;
    uint64_t missed_leads; /* times it was away for longer than the lead */
    uint64_t rebuilds;     /* of the timer ring after damage, or of a backlog after overflow */
    uint64_t starts, deaths;
    uint64_t cpu_ns; /* of the firing thread */
    uint64_t pid_namespace;
    uint32_t quota; /* slots for one client */
    uint32_t channel_count;
    int32_t pid, cpu;
    char pacing[8];
} CACHE_ALIGNED;

/* Written by the journal's thread. All zero without a state directory. */
struct journal_status {
    uint64_t synced;      /* every ticket up to this one is on disk */
    uint64_t refused;     /* tickets up to this one have met a failure, unless they are synced */
    uint32_t progress;    /* a futex: it changes after either of those */
    int32_t error;        /* the errno that keeps changes off the disk now, or 0 */
    int64_t behind_since; /* when the unfinished commit, or the run of failures, began; or 0 */
    int64_t commit_ns;    /* how long the last commit took */
    uint64_t bytes;       /* of the file */
    uint64_t timers;      /* that it holds */
    uint64_t commits, compactions, failures;
    uint64_t lineage;        /* random: names this segment's journal. It stays through a grow. */
    uint64_t parent_lineage; /* of the journal that the segment was restored from, or 0 */
    char directory[1024];
} CACHE_ALIGNED;

/* Written by the recorder's thread. All zero unless the last daemon to serve had --record-dir. */
struct recording_status {
    uint64_t records, gaps, lost; /* since that daemon started */
    uint64_t bytes;               /* of all files */
    uint32_t on;
    uint32_t unrecorded_clients; /* that attached before the recording began */
    int32_t error;               /* the errno that keeps records off the disk now, or 0 */
} CACHE_ALIGNED;

enum seat_state { SEAT_VACANT, SEAT_TAKEN, SEAT_LEAVING };

/* Who has a client place. */
struct seat {
    uint32_t state;
    uint32_t channel; /* that it reads, or 0 */
    int32_t pid;      /* in the daemon's namespace; 0 if unknown */
};

struct channel {
    char name[DUE_NAME_MAX + 1];
    uint32_t read_by_application;
    int64_t declared_at;
};

/* ---- Written by clients too ---- */

/* How a client gets the daemon to look before its next tick. */
struct summons {
    int64_t wake_by; /* daemon: it will have looked by then anyway */
    uint32_t nap;    /* daemon: odd while it sleeps */
    uint32_t wanted; /* set by clients, cleared by the daemon */
} CACHE_ALIGNED;

/* How due_sync gets the journal to commit. */
struct sync_requests {
    uint64_t tickets; /* the last one taken */
    uint32_t bell;    /* a futex: it changes after anything that the journal's thread should see */
} CACHE_ALIGNED;

enum { TOUCHING_GROUP = NO_SLOT - 1 }; /* in place of a slot: a group's record is being written */

/* There is one more place than clients: the last is the daemon's, as a holder of slots. */
struct place {
    struct {
        uint64_t order;    /* of the last arm that is complete, mark and all */
        uint32_t touching; /* the slot whose mark may be missing, should the client die now */
        uint32_t ending;   /* the same for the end of a durable timer */
        uint32_t closed;
        uint32_t uses_exit_flags;
    } CACHE_ALIGNED client;
    struct {
        uint64_t doorbell;            /* changes after anything else that the reader should see */
        struct hint held_back[LANES]; /* the first that a full ring kept out, or NO_HINT */
        uint64_t waiting;             /* hints kept out */
    } CACHE_ALIGNED daemon;
    int64_t asleep_until CACHE_ALIGNED; /* set by the reader, cleared by whoever rings its bell */
};

struct traffic {
    uint64_t arms, cancels;
};

enum { BADLY_LATE_NS = 1000000, LATE_EVENTS_KEPT = 16 };

struct late_event {
    uint64_t timer, tag;
    int64_t delivered_at, late_ns;
    uint64_t cause; /* enum late_cause */
};

/* Written by the channel's reader. */
struct channel_counters {
    uint64_t lateness[HISTOGRAM_BUCKETS]; /* their sum is the number of deliveries */
    uint64_t late_count; /* late[(late_count - 1) % LATE_EVENTS_KEPT] is the newest */
    struct late_event late[LATE_EVENTS_KEPT];
} CACHE_ALIGNED;

struct group_record {
    uint64_t group; /* 0: unused */
    uint64_t state;
} __attribute__((aligned(16)));

/* One process's view of a segment. Nothing in it is read from shared memory twice. */
struct segment {
    struct slot *slots;
    struct geometry geometry;
    struct pulse *pulse;
    struct marks free;       /* slots that may be FREE */
    struct marks soon;       /* slots that the daemon must look at in its next pass, */
    struct marks later;      /* or within a tenth of a second */
    struct marks changed;    /* durable timers that the journal must look at */
    struct traffic *traffic; /* [place][channel], by the place's client */
    uint64_t *born; /* [any order_place]: the order at which its client attached, or UINT64_MAX */
    uint32_t *returned; /* [by place][to place]: slots of another's timers freed, for quotas */
    uint32_t common, reserve; /* slots open to all; then this many for each place alone */
    struct summons *summons;
    struct header *header;
    struct daemon_status *status;
    struct journal_status *journal;
    struct recording_status *recording;
    struct sync_requests *sync;
    struct seat *seats;
    struct channel *channels; /* numbered from 1 */
    void *wheel;
    struct place *places;
    struct channel_counters *counters;
    char *rings;
    uint32_t *keys;
    uint32_t key_buckets, group_records;
    struct group_record *groups;
    uint64_t *group_epoch;
    size_t size, read_only_size;
};

size_t segment_size(struct geometry geometry);

/* `memory` is zeroed, and aligned to a page. */
__attribute__((nonnull)) void segment_format(struct segment *segment, void *memory,
                                             struct geometry geometry, uint64_t identity);

/* Checks what another process formatted. */
int segment_join(struct segment *segment, void *memory, size_t size);

/* A channel's number, or 0. */
uint32_t segment_find_channel(const struct segment *segment, const char *name);
uint32_t segment_channel_count(const struct segment *segment);
void segment_channel_name(const struct segment *segment, uint32_t channel,
                          char out[DUE_NAME_MAX + 1]);

/* `kind` is "instance" or "channel", for the message. */
int check_name(const char *kind, const char *name);

/* False once the client that armed with this order has closed, or is known to have died. */
static inline bool armer_is_attached(const struct segment *segment, uint64_t order)
{
    return order >= LOAD(segment->born[order_place(order)]);
}

static inline struct traffic *place_traffic(const struct segment *segment, uint32_t place)
{
    return segment->traffic + (size_t)place * (segment->geometry.channels + 1);
}

#include "io/record/drain.h"

#include <stdio.h>
#include <string.h>

#include "io/daemon/log.h"
#include "io/record/recorder.h"

enum { FILES_IN_CAP = 8 };

void drain_open(struct drain *drain, struct record_rings *rings, const struct segment *segment,
                const char *instance_name)
{
    drain->segment = segment;
    drain->instance_name = instance_name;
    drain->lost_at_start = LOAD(rings->lost_told);
    merge_open(&drain->merge, rings, segment->geometry);
}

/* A stalled client's record comes late, and takes the time of the one before it. */
static void add(struct drain *drain, struct record *record)
{
    record->time = drain->time = later(drain->time, record->time);
    drain->added += record->size;
    files_add(&drain->files, record);
    if (record->kind == RECORD_GAP) {
        COUNT(drain->segment->recording->gaps, 1);
        drain->wants_snapshot = true;
    }
}

static void add_own(struct drain *drain, struct record *record)
{
    record->time = record->began = record->ended = drain->time;
    record->utc_offset = drain->offsets[0];
    record_trim(record);
    if (record_is_sane(record, drain->segment->geometry))
        add(drain, record);
}

static void add_gap(struct drain *drain, uint32_t cause)
{
    struct record record;
    record_init(&record, RECORD_GAP, cause);
    add_own(drain, &record);
}

static void add_clocks(struct drain *drain, bool always)
{
    const int64_t *shared = drain->segment->pulse->offsets;
    int64_t offsets[2] = {LOAD(shared[DUE_UTC]), LOAD(shared[DUE_TAI])};
    struct record record;
    if (!always && memcmp(offsets, drain->offsets, sizeof offsets) == 0)
        return;
    memcpy(drain->offsets, offsets, sizeof offsets);
    record_init(&record, RECORD_CLOCK, 0);
    record.tai_offset = offsets[1];
    add_own(drain, &record);
}

static void add_channels(struct drain *drain)
{
    struct record record;
    while (drain->channels < segment_channel_count(drain->segment)) {
        record_init(&record, RECORD_CHANNEL, 0);
        record.channel = (uint16_t)++drain->channels;
        segment_channel_name(drain->segment, record.channel, (char *)record.bytes);
        record.byte_count = (uint16_t)strlen((char *)record.bytes);
        add_own(drain, &record);
    }
}

static void add_clients(struct drain *drain)
{
    struct record record;
    for (uint32_t place = 0; place < drain->segment->geometry.clients; place++) {
        struct record_ring *ring = &drain->merge.rings->rings[place];
        record_init(&record, RECORD_ATTACH, ATTACH_EARLIER);
        record.client = (uint16_t)place;
        record.channel = (uint16_t)LOAD(ring->recorder.channel);
        record.pid = LOAD(ring->recorder.pid);
        if (LOAD(ring->recorder.attached))
            add_own(drain, &record);
    }
}

static void follow_clients(struct drain *drain, const struct record *record)
{
    if (record->kind < RECORD_ATTACH || record->kind > RECORD_DEPART)
        return;
    struct record_ring *ring = &drain->merge.rings->rings[record->client];
    STORE(ring->recorder.attached, record->kind == RECORD_ATTACH ? ATTACHED_RECORDING : 0);
    STORE(ring->recorder.channel, record->channel);
    STORE(ring->recorder.pid, (uint32_t)record->pid);
}

static uint32_t count_clients(const struct drain *drain, uint32_t state)
{
    uint32_t count = 0;
    for (uint32_t place = 0; place < drain->segment->geometry.clients; place++)
        count += LOAD(drain->merge.rings->rings[place].recorder.attached) == state;
    return count;
}

static bool is_deserted(const struct drain *drain)
{
    return count_clients(drain, 0) == drain->segment->geometry.clients;
}

/* Each file can be read without those before it. */
static bool begin_file(struct drain *drain)
{
    struct record_rings *rings = drain->merge.rings;
    struct geometry geometry = drain->segment->geometry;
    bool broken = LOAD(rings->unwritten), first = !drain->file_limit;
    struct recording_header header = {
        .version = RECORDING_VERSION,
        .session = LOAD(rings->session),
        .serial = LOAD(rings->serial) + 1 + broken,
        .lead_ns = LOAD(drain->segment->status->lead_ns),
        .timers = geometry.timers,
        .clients = geometry.clients,
        .channels = geometry.channels,
    };
    memcpy(header.magic, RECORDING_MAGIC, sizeof header.magic);
    snprintf(header.instance, sizeof header.instance, "%s", drain->instance_name);
    header.checksum = recording_header_checksum(&header);
    if (files_begin(&drain->files, &header))
        return false;
    int64_t next = drain->merge.next.count ? drain->merge.firsts[0].at : NEVER;
    if (first)
        drain->time = later(earlier(next, drain->merge.until), 0);
    drain->channels = 0;
    add_clocks(drain, true);
    add_channels(drain);
    add_clients(drain);
    if (broken)
        add_gap(drain, GAP_UNWRITTEN);
    if (count_clients(drain, ATTACHED_UNRECORDED))
        add_gap(drain, GAP_UNRECORDED_CLIENT);
    files_flush(&drain->files);
    drain->files.waiting = 0;
    if (drain->files.error)
        return false;
    STORE(rings->serial, header.serial);
    drain->file_limit = drain->files.size + drain->files.cap / FILES_IN_CAP;
    /* However large the table, snapshots take no more than half of the recording. */
    drain->wants_snapshot |= first || (!drain->snapshot && drain->added - drain->snapshot_began >=
                                                               2 * drain->snapshot_bytes);
    return true;
}

static bool has_file(struct drain *drain)
{
    if (drain->files.file >= 0 && drain->files.size + drain->files.used < drain->file_limit)
        return true;
    files_flush(&drain->files);
    if (drain->files.error)
        return false;
    STORE(drain->merge.rings->unwritten, 0);
    bool begun = begin_file(drain);
    STORE(drain->merge.rings->unwritten, begun);
    return begun;
}

static bool add_until(struct drain *drain, int64_t before)
{
    struct record record;
    while (has_file(drain) && merge_take(&drain->merge, before, &record)) {
        follow_clients(drain, &record);
        add(drain, &record);
    }
    drain->time = later(drain->time, drain->files.error ? 0 : before);
    return !drain->files.error;
}

static void add_snapshot_start(struct drain *drain)
{
    struct record_rings *rings = drain->merge.rings;
    uint64_t lost = drain->merge.lost + LOAD(rings->lost_unwritten);
    struct record record;
    record_init(&record, RECORD_SNAPSHOT, 0);
    record.lost = lost - LOAD(rings->lost_told);
    STORE(rings->lost_told, lost);
    drain->snapshot_began = drain->added;
    add_own(drain, &record);
}

/* Its time has come. */
static void add_slice(struct drain *drain)
{
    struct table_slice *slice = &drain->slice;
    struct record record;
    if (drain->snapshot == SNAPSHOT_ENDS) {
        record_init(&record, RECORD_SNAPSHOT_END, 0);
        add_own(drain, &record);
        drain->snapshot = SNAPSHOT_NONE;
        return;
    }
    uint64_t before = drain->added;
    for (uint32_t i = 0; i < slice->count && has_file(drain); i++)
        if (slice_confirm(drain->segment, &slice->sightings[i], &record))
            add_own(drain, &record);
    drain->snapshot_bytes += drain->added - before;
    /* The end comes after an empty slice, and so after whatever has ended a timer left out. */
    if (slice->next_index == drain->segment->geometry.timers)
        drain->snapshot = SNAPSHOT_ENDS;
    slice_read(slice, drain->segment);
}

/*
 * A snapshot ends a gap, so it waits until records cannot be missing without a new one. A writer
 * that has overflowed stays silent until its ring is half empty.
 */
static void begin_snapshot(struct drain *drain)
{
    if (drain->snapshot || !drain->wants_snapshot || drain->merge.crowded ||
        drain->merge.is_stalled || count_clients(drain, ATTACHED_UNRECORDED))
        return;
    drain->wants_snapshot = false;
    drain->snapshot = SNAPSHOT_LISTS;
    drain->snapshot_bytes = drain->slice.next_index = 0;
    add_snapshot_start(drain);
    slice_read(&drain->slice, drain->segment);
}

static void add_all(struct drain *drain)
{
    int64_t until = drain->merge.until;
    add_channels(drain);
    if (drain->merge.has_stalled)
        add_gap(drain, GAP_STALLED);
    if (drain->snapshot && drain->slice.time <= until && add_until(drain, drain->slice.time))
        add_slice(drain);
    if (!add_until(drain, until))
        return;
    add_clocks(drain, false);
    if (drain->time == until) /* or a record may still come from before it */
        begin_snapshot(drain);
}

static void report(struct drain *drain)
{
    struct recording_status *status = drain->segment->recording;
    int error = drain->files.error;
    if (error && !LOAD(status->error))
        daemon_log("the recording is interrupted, and timers go on: %s",
                   recording_error_text(error));
    if (!error && LOAD(status->error))
        daemon_log("the recording goes on");
    STORE(status->error, error);
    STORE(status->lost,
          drain->merge.lost + LOAD(drain->merge.rings->lost_unwritten) - drain->lost_at_start);
    STORE(status->bytes, drain->files.total);
    STORE(status->unrecorded_clients, count_clients(drain, ATTACHED_UNRECORDED));
    STORE(status->records, drain->files.written);
}

enum drain_result drain_round(struct drain *drain)
{
    struct record_rings *rings = drain->merge.rings;
    struct record_files *files = &drain->files;
    merge_look(&drain->merge);
    if (files->file >= 0 || begin_file(drain)) {
        STORE(rings->unwritten, 1); /* for the next daemon, should we die */
        add_all(drain);
        files_flush(files);
        STORE(rings->unwritten, files->error != 0);
        COUNT(rings->lost_unwritten, files->waiting);
        files->waiting = 0;
    }
    report(drain);
    if (files->error) {
        drain->snapshot = SNAPSHOT_NONE;
        drain->wants_snapshot = true;
        return DRAIN_FAILED;
    }
    if (drain->merge.is_waiting)
        return DRAIN_WATCHES;
    if (drain->merge.crowded || drain->snapshot)
        return DRAIN_BUSY;
    return is_deserted(drain) && !drain->merge.next.count ? DRAIN_IDLE : DRAIN_WATCHES;
}

void drain_close(struct drain *drain)
{
    enum drain_result result = drain_round(drain);
    if (is_deserted(drain)) {
        drain->wants_snapshot = true;
        while (result != DRAIN_FAILED && (result = drain_round(drain)) == DRAIN_BUSY)
            ;
    }
    files_end(&drain->files);
}

#include "shm/segment/record_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "shm/segment/carver.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"

_Static_assert(RECORD_LEAST == 48 && RECORD_HEAD == 160, "the layout of docs/recording.md");

enum { LARGEST_PAGE = 1 << 16 };

size_t record_ring_offset(struct geometry geometry, uint32_t place)
{
    struct carver carver = {.used = sizeof(struct record_rings)};
    carve(&carver, geometry.clients + 1, sizeof(struct record_ring));
    carver_align(&carver, LARGEST_PAGE);
    return carver.used + (size_t)place * RECORD_RING_BYTES;
}

static int map_rings(int file, const struct segment *segment, uint32_t place,
                     struct record_rings **out)
{
    size_t size = record_rings_size(segment->geometry);
    size_t own = record_ring_offset(segment->geometry, place);
    uint64_t identity = 0;
    if (lseek(file, 0, SEEK_END) != (off_t)size || pread(file, &identity, sizeof identity, 0) < 0 ||
        identity != segment->header->identity)
        return 0;
    if (fallocate(file, 0, (off_t)own, RECORD_RING_BYTES) < 0)
        return fail_errno("allocating %d MiB of shared memory to record", RECORD_RING_BYTES >> 20);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return fail_errno("mapping " RECORD_RINGS_FILE);
    *out = (struct record_rings *)memory;
    return 1;
}

int record_rings_map(const struct instance *instance, const struct segment *segment, uint32_t place,
                     struct record_rings **out)
{
    int file = openat(instance->directory, RECORD_RINGS_FILE, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? 0 : fail_errno("opening %s/" RECORD_RINGS_FILE, instance->path);
    int status = map_rings(file, segment, place, out);
    close(file);
    return status;
}

void record_init(struct record *record, enum record_kind kind, uint32_t cause)
{
    memset(record, 0, RECORD_HEAD);
    record->kind = (uint8_t)kind;
    record->cause = (uint8_t)cause;
    record->client = NO_CLIENT;
}

void record_describe(struct record *record, const struct timer *timer, bool whole)
{
    record->timer = make_id(timer->control, timer->index);
    record->at = timer->at;
    record->channel = (uint16_t)shape_channel(timer->shape);
    record->clock = (uint8_t)shape_clock(timer->shape);
    record->deliveries = (uint8_t)control_deliveries(timer->control);
    record->tag = timer->tag;
    record->flags = (timer->shape & SHAPE_CALLER_FLAGS) |
                    (timer->control & DETAIL_URGENT ? DUE_URGENT : 0) |
                    (control_state(timer->control) == SLOT_HELD ? RECORD_HELD : 0);
    if (!whole)
        return;
    record->slots = (uint16_t)timer_slots(timer);
    record->byte_count = (uint16_t)timer->calendar_size;
    record->held_since = timer->limits.held_since;
    record->key = timer->key;
    record->group = timer->series.group;
    record->occurrence = timer->series.occurrence;
    record->every = timer->series.every;
    record->until = timer->series.until;
    record->count = timer->series.count;
    record->late_limit = timer->limits.late_limit;
    record->lease = timer->limits.lease;
}

void record_trim(struct record *record)
{
    static const uint64_t zero;
    size_t padding = -(size_t)record->byte_count % 8;
    size_t size = RECORD_HEAD + record->byte_count + padding;
    memset(record->bytes + record->byte_count, 0, padding);
    while (size > RECORD_LEAST && !record->byte_count &&
           memcmp((char *)record + size - sizeof zero, &zero, sizeof zero) == 0)
        size -= sizeof zero;
    record->size = (uint16_t)size;
}

void record_writer_init(struct record_writer *writer, struct record_rings *rings,
                        const struct segment *segment, uint32_t place)
{
    struct record_ring *ring = &rings->rings[place];
    *writer = (struct record_writer){
        .ring = ring,
        .rings = rings,
        .pulse = segment->pulse,
        .bytes = (char *)rings + record_ring_offset(segment->geometry, place),
        .head = LOAD(ring->writer.head),
        .tail = LOAD_ACQUIRE(ring->recorder.tail), /* as in has_room */
    };
}

void record_writer_begin(struct record_writer *writer)
{
    writer->began = read_clock(CLOCK_MONOTONIC);
    /* Pairs with the fence in merge_look: it sees us busy, or our record's time is after its own.
     */
    EXCHANGE(writer->ring->writer.busy_since, writer->began);
}

void record_writer_end(struct record_writer *writer)
{
    STORE_RELEASE(writer->ring->writer.busy_since, 0); /* pairs with merge_look */
}

static bool has_room(struct record_writer *writer, size_t size)
{
    if (writer->head + size - writer->tail <= RECORD_RING_BYTES)
        return true;
    writer->tail = LOAD_ACQUIRE(writer->ring->recorder.tail); /* pairs with merge_take */
    return writer->head + size - writer->tail <= RECORD_RING_BYTES;
}

static size_t before_wrap(uint64_t position, size_t size)
{
    size_t left = RECORD_RING_BYTES - position % RECORD_RING_BYTES;
    return size < left ? size : left;
}

static void append(struct record_writer *writer, const struct record *record)
{
    size_t first = before_wrap(writer->head, record->size);
    memcpy(writer->bytes + writer->head % RECORD_RING_BYTES, record, first);
    memcpy(writer->bytes, (const char *)record + first, record->size - first);
    writer->head += record->size;
    STORE_RELEASE(writer->ring->writer.head, writer->head); /* pairs with merge_look */
}

void record_writer_put(struct record_writer *writer, struct record *record)
{
    record->time = writer->time;
    record->began = writer->began;
    record->ended = read_clock(CLOCK_MONOTONIC);
    record->utc_offset = LOAD(writer->pulse->offsets[DUE_UTC]);
    record_trim(record);
    /* Room for a gap is always left. After one, half the ring must be free, so that gaps are few.
     */
    if (has_room(writer, writer->losing ? RECORD_RING_BYTES / 2 : record->size + RECORD_LEAST)) {
        writer->losing = false;
        append(writer, record);
        return;
    }
    COUNT(writer->ring->writer.lost, 1);
    if (!writer->losing && has_room(writer, RECORD_LEAST)) {
        memset(record, 0, offsetof(struct record, time));
        record->kind = RECORD_GAP;
        record->size = RECORD_LEAST;
        record->client = (uint16_t)(writer->ring - writer->rings->rings);
        append(writer, record);
    }
    writer->losing = true;
}

void record_ring_copy(const char *bytes, uint64_t position, void *out, size_t size)
{
    size_t first = before_wrap(position, size);
    memcpy(out, bytes + position % RECORD_RING_BYTES, first);
    memcpy((char *)out + first, bytes, size - first);
}

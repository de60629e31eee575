#include "shm/segment/layout.h"

#include <string.h>

#include "core/mix.h"
#include "core/wheel.h"
#include "shm/segment/carver.h"
#include "shm/segment/error.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"
#include "shm/segment/ring.h"

#define MAGIC UINT64_C(0x00676e6972657564) /* "duering" */

enum { MOST_RESERVED = 256 };

_Static_assert((int)MAX_TIMERS < (int)NO_SLOT && (int)MAX_CLIENTS < (int)PLACE_MASK, "they fit");
_Static_assert(sizeof(struct pulse) == 64 && sizeof(struct place) == 192, "whole cache lines");
_Static_assert(sizeof(due_spec) == 128 && sizeof(due_event) == 96 && sizeof(due_info) == 192 &&
                   sizeof(due_options) == 64 && sizeof(due_sim_options) == 64,
               "public structs never change size");

static struct marks carve_marks(struct carver *carver, uint32_t timers)
{
    struct marks marks;
    marks.slots = carve(carver, marks_lines(timers), LINE_SLOTS);
    marks.lines = carve(carver, marks_lines(timers), 1);
    return marks;
}

/* A twentieth of the table at most, so that reserves and caches fit beside a full quota. */
static uint32_t reserve_for(struct geometry geometry)
{
    uint32_t share = geometry.timers / 10 / geometry.clients;
    return (uint32_t)earlier(share > 1 ? share / 2 : share, MOST_RESERVED);
}

static void lay_out(struct segment *s, void *memory, struct geometry geometry)
{
    struct carver carver = {memory, 0};
    size_t places = geometry.clients + 1, channels = geometry.channels + 1;
    *s = (struct segment){.geometry = geometry, .reserve = reserve_for(geometry)};
    s->common = geometry.timers - s->reserve * geometry.clients;
    s->key_buckets = key_buckets_for(geometry.timers);
    s->group_records = group_records_for(geometry.timers);

    s->header = carve(&carver, 1, sizeof *s->header);
    s->pulse = carve(&carver, 1, sizeof *s->pulse);
    s->status = carve(&carver, 1, sizeof *s->status);
    s->journal = carve(&carver, 1, sizeof *s->journal);
    s->recording = carve(&carver, 1, sizeof *s->recording);
    s->seats = carve(&carver, geometry.clients, sizeof *s->seats);
    s->channels = carve(&carver, channels, sizeof *s->channels);
    s->wheel = carve(&carver, 1, wheel_size(geometry.timers));
    carver_align(&carver, geometry.page_size);
    s->read_only_size = carver.used;

    s->slots = carve(&carver, geometry.timers, sizeof *s->slots);
    s->free = carve_marks(&carver, geometry.timers);
    s->soon = carve_marks(&carver, geometry.timers);
    s->later = carve_marks(&carver, geometry.timers);
    s->changed = carve_marks(&carver, geometry.timers);
    s->summons = carve(&carver, 1, sizeof *s->summons);
    s->sync = carve(&carver, 1, sizeof *s->sync);
    s->born = carve(&carver, PLACE_MASK + 1, sizeof *s->born);
    s->places = carve(&carver, places, sizeof *s->places);
    s->returned = carve(&carver, places * geometry.clients, sizeof *s->returned);
    s->traffic = carve(&carver, places * channels, sizeof *s->traffic);
    s->counters = carve(&carver, channels, sizeof *s->counters);
    s->keys = carve(&carver, s->key_buckets, KEY_BUCKET_ENTRIES * sizeof *s->keys);
    s->group_epoch = carve(&carver, 1, sizeof *s->group_epoch);
    s->groups = carve(&carver, s->group_records, sizeof *s->groups);
    s->rings = carve(&carver, geometry.clients, ring_set_size(geometry.timers));
    carver_align(&carver, geometry.page_size);
    s->size = carver.used;
}

size_t segment_size(struct geometry geometry)
{
    struct segment segment;
    lay_out(&segment, NULL, geometry);
    return segment.size;
}

void segment_format(struct segment *segment, void *memory, struct geometry geometry,
                    uint64_t identity)
{
    lay_out(segment, memory, geometry);
    /* Each slot starts at its own random generation, so that no id can be guessed from another. */
    for (uint32_t index = 0; index < geometry.timers; index++)
        segment->slots[index].control = make_control(mix(identity + index) >> 30, SLOT_FREE, 0);
    memset(segment->free.slots, 1, geometry.timers);
    memset(segment->free.lines, 1, (geometry.timers + LINE_SLOTS - 1) / LINE_SLOTS);
    memset(segment->born, 0xff, (PLACE_MASK + 1) * sizeof *segment->born);
    *segment->header = (struct header){0, LAYOUT_VERSION, ring_layout(), geometry, identity};
    STORE_RELEASE(segment->header->magic, MAGIC); /* pairs with segment_join */
}

static bool geometry_is_sane(struct geometry geometry)
{
    return geometry.timers >= MIN_TIMERS && geometry.timers <= MAX_TIMERS && geometry.clients &&
           geometry.clients <= MAX_CLIENTS && geometry.channels &&
           geometry.channels <= MAX_CHANNELS && geometry.page_size >= 4096;
}

int segment_join(struct segment *segment, void *memory, size_t size)
{
    struct header *shared = memory;
    if (size < sizeof *shared || LOAD_ACQUIRE(shared->magic) != MAGIC) /* pairs with format */
        return fail(DUE_EVERSION, "the segment is not duering's, or its header is damaged");
    struct header header = *shared;
    if (header.version != LAYOUT_VERSION)
        return failf(DUE_EVERSION, "the segment has layout version %u, and this build reads %d",
                     header.version, LAYOUT_VERSION);
    if (header.ring_layout != ring_layout())
        return fail(DUE_EVERSION, "the segment's rings have the layout of another DPDK build");
    if (!geometry_is_sane(header.geometry) || segment_size(header.geometry) != size)
        return fail(DUE_EVERSION, "the segment's size does not match the layout in its header");
    lay_out(segment, memory, header.geometry);
    return 0;
}

uint32_t segment_channel_count(const struct segment *segment)
{
    /* Pairs with the release in engine_declare_channel, which follows the name. */
    return (uint32_t)earlier(LOAD_ACQUIRE(segment->status->channel_count),
                             segment->geometry.channels);
}

uint32_t segment_find_channel(const struct segment *segment, const char *name)
{
    for (uint32_t channel = segment_channel_count(segment); channel; channel--)
        if (strncmp(segment->channels[channel].name, name, DUE_NAME_MAX + 1) == 0)
            return channel;
    return 0;
}

void segment_channel_name(const struct segment *segment, uint32_t channel,
                          char out[DUE_NAME_MAX + 1])
{
    memcpy(out, segment->channels[channel].name, DUE_NAME_MAX);
    out[DUE_NAME_MAX] = '\0';
}

int check_name(const char *kind, const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:@+";
    if (!name || !*name)
        return failf(DUE_EINVAL, "the %s name is empty", kind);
    size_t good = strspn(name, allowed);
    if (good > DUE_NAME_MAX)
        return failf(DUE_EINVAL, "the %s name is longer than %d characters", kind, DUE_NAME_MAX);
    if (name[good])
        return failf(
            DUE_EINVAL, "the %s name has %s at position %zu: use letters, digits and . _ - : @ +",
            kind, name[good] == '/' ? "a slash" : "a character that is not allowed", good + 1);
    return 0;
}

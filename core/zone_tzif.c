/* Reads a TZif file, and keeps only the eras that its closing rule does not imply. */
#include "core/packed.h"
#include "core/zone.h"

#include <string.h>

enum { HEADER_SIZE = 44, TYPE_SIZE = 6, RULE_MAX = 128 };

static const int64_t first_useful_s = -ZONE_REACH_S;
static const int64_t last_useful_s = INT64_MAX / 1000000000 + ZONE_REACH_S;
static const char damaged[] = "is cut short or damaged";

/* One header and the tables that follow it. */
struct block {
    const unsigned char *times, *type_indexes, *types;
    uint32_t time_count, type_count, leap_count;
    size_t size;
};

static uint32_t big_endian_32(const unsigned char *bytes)
{
    return __builtin_bswap32((uint32_t)packed_get(bytes, 4));
}

static bool read_block(const unsigned char *bytes, size_t size, uint64_t time_size,
                       struct block *out)
{
    if (size < HEADER_SIZE || memcmp(bytes, "TZif", 4) != 0)
        return false;
    out->leap_count = big_endian_32(bytes + 28);
    out->time_count = big_endian_32(bytes + 32);
    out->type_count = big_endian_32(bytes + 36);
    uint64_t unused =
        (uint64_t)big_endian_32(bytes + 20) + big_endian_32(bytes + 24) + big_endian_32(bytes + 40);
    uint64_t total = HEADER_SIZE + out->time_count * (time_size + 1) +
                     (uint64_t)out->type_count * TYPE_SIZE + out->leap_count * (time_size + 4) +
                     unused;
    if (total > size || out->type_count == 0)
        return false;
    out->size = total;
    out->times = bytes + HEADER_SIZE;
    out->type_indexes = out->times + out->time_count * time_size;
    out->types = out->type_indexes + out->time_count;
    return true;
}

static bool read_offset(const struct block *block, size_t type, int32_t *offset_s)
{
    if (type >= block->type_count)
        return false;
    *offset_s = (int32_t)big_endian_32(block->types + type * TYPE_SIZE);
    return *offset_s >= -ZONE_OFFSET_MAX_S && *offset_s <= ZONE_OFFSET_MAX_S;
}

static bool append_era(struct zone *zone, unsigned char *eras, struct zone_era era)
{
    if (zone->era_count > 0 && zone_era_get(zone, zone->era_count - 1).offset_s == era.offset_s)
        zone->era_count--; /* only the abbreviation changed */
    if (zone->era_count == ZONE_ERAS_MAX)
        return false;
    zone_era_put(eras, zone->era_count++, era);
    return true;
}

/* Leaves the last offset as the standard one, which is right for a file with an empty rule. */
static const char *read_eras(const struct block *block, struct zone *zone, unsigned char *eras)
{
    int64_t previous_s = INT64_MIN;
    if (!read_offset(block, 0, &zone->standard_offset_s))
        return damaged;
    for (size_t i = 0; i < block->time_count; i++) {
        int64_t at_s = (int64_t)__builtin_bswap64(packed_get(block->times + 8 * i, 8));
        struct zone_era era = {at_s < last_useful_s ? at_s : last_useful_s,
                               zone->standard_offset_s};
        if (at_s > first_useful_s && previous_s < last_useful_s && !append_era(zone, eras, era))
            return "has too many changes of offset";
        if (at_s < previous_s ||
            !read_offset(block, block->type_indexes[i], &zone->standard_offset_s))
            return damaged;
        previous_s = at_s;
    }
    return NULL;
}

static bool read_footer(const unsigned char *bytes, size_t size, struct zone *zone)
{
    const unsigned char *end = size > 1 ? memchr(bytes + 1, '\n', size - 1) : NULL;
    if (!end || bytes[0] != '\n' || end - bytes > RULE_MAX)
        return false;
    char rule[RULE_MAX] = "";
    memcpy(rule, bytes + 1, (size_t)(end - bytes - 1));
    return !rule[0] || zone_parse_rule(rule, zone);
}

static void drop_implied_eras(struct zone *zone)
{
    struct zone rule_alone = *zone;
    rule_alone.era_count = 0;
    for (size_t count = zone->era_count; count > 0; zone->era_count = --count) {
        struct zone_era last = zone_era_get(zone, count - 1);
        int64_t start_s = count > 1 ? zone_era_get(zone, count - 2).end_s : first_useful_s;
        struct zone_span implied = zone_span_at(&rule_alone, last.end_s - 1);
        if (implied.offset_s != last.offset_s || implied.start_s > start_s)
            return;
    }
}

const char *zone_parse(const unsigned char *file, size_t size, struct zone *out,
                       unsigned char eras[ZONE_ERAS_MAX * ZONE_ERA_SIZE])
{
    struct block legacy, block;
    if (!read_block(file, size, 4, &legacy) || file[4] < '2')
        return "is not a TZif file of version 2 or later";
    if (!read_block(file + legacy.size, size - legacy.size, 8, &block))
        return damaged;
    if (block.leap_count > 0)
        return "counts leap seconds, which the system clock does not";
    *out = (struct zone){.eras = eras};
    const char *cause = read_eras(&block, out, eras);
    if (cause)
        return cause;
    size_t used = legacy.size + block.size;
    if (!read_footer(file + used, size - used, out))
        return "ends with a rule that cannot be read";
    drop_implied_eras(out);
    return NULL;
}

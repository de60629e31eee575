/* A time zone from 1970 on: a table of past offsets from UTC, then a yearly rule for ever. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZONE_OFFSET_MAX_S = 26 * 3600,
    ZONE_REACH_S = 3 * 86400, /* more than any two offsets differ */
    ZONE_ERA_SIZE = 8,
    ZONE_ERAS_MAX = 400,
};

/* The day of a yearly change: one of POSIX's three forms, as 16 bits. */
enum {
    ZONE_DAY_NONE = 0,
    ZONE_DAY_OF_MONTH = 1 << 14,  /* Mm.w.d: plus m << 6 | w << 3 | d */
    ZONE_DAY_NO_LEAP = 2 << 14,   /* Jn: plus n */
    ZONE_DAY_WITH_LEAP = 3 << 14, /* n: plus n */
    ZONE_DAY_FORM_MASK = 3 << 14,
};

struct zone_change {
    uint16_t day;
    int32_t time_s; /* on the clock that it ends */
};

struct zone {
    const unsigned char *eras; /* packed and in order; the rule starts where the last one ends */
    size_t era_count;
    int32_t standard_offset_s;
    int32_t daylight_offset_s;
    struct zone_change to_daylight; /* ZONE_DAY_NONE without daylight saving */
    struct zone_change to_standard;
};

/* A stretch of UTC with one offset. */
struct zone_span {
    int64_t start_s;
    int64_t end_s;
    int32_t offset_s;
    int32_t offset_before_s;
};

struct zone_era {
    int64_t end_s;
    int32_t offset_s;
};

struct zone_era zone_era_get(const struct zone *zone, size_t index);
void zone_era_put(unsigned char *eras, size_t index, struct zone_era era);

/* How many eras have ended at `utc_s`. */
size_t zone_eras_ended(const struct zone *zone, int64_t utc_s);

/* `end_s` is later than `utc_s` even if the zone is garbage. */
struct zone_span zone_span_at(const struct zone *zone, int64_t utc_s);

/* When the zone's clocks read `local_s`: never (a gap), once, or twice. Returns how often. */
int zone_to_utc(const struct zone *zone, int64_t local_s, int64_t utc_s[2]);

/* Reads a TZif file (RFC 9636). Returns NULL, or what is wrong with it. `out` points to `eras`. */
const char *zone_parse(const unsigned char *file, size_t size, struct zone *out,
                       unsigned char eras[ZONE_ERAS_MAX * ZONE_ERA_SIZE]);

/* Reads a TZ string such as "EST5EDT,M3.2.0,M11.1.0" into the rule's fields. */
bool zone_parse_rule(const char *text, struct zone *out);

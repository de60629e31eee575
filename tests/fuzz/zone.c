/* A TZif file. What is accepted can be searched forwards and backwards. */
#include "core/zone.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned char eras[ZONE_ERAS_MAX * ZONE_ERA_SIZE];
    struct zone zone;
    if (zone_parse(data, size, &zone, eras))
        return 0;
    for (int64_t at_s = 0; at_s < 9000000000; at_s += 700000001) {
        struct zone_span span = zone_span_at(&zone, at_s);
        REQUIRE(span.start_s <= at_s && at_s < span.end_s);
        int64_t utc_s[2];
        int count = zone_to_utc(&zone, at_s + span.offset_s, utc_s);
        REQUIRE(count == 2 || (count == 1 && utc_s[0] == at_s));
    }
    return 0;
}

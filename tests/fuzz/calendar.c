/* A time, then a calendar's blob, as a stray write in shared memory could leave it. */
#include <string.h>

#include "core/calendar.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int64_t after_ns;
    if (size < sizeof after_ns)
        return 0;
    memcpy(&after_ns, data, sizeof after_ns);
    data += sizeof after_ns;
    size -= sizeof after_ns;
    int64_t next_ns = calendar_next(data, size, after_ns);
    REQUIRE(next_ns > after_ns || next_ns == INT64_MAX);

    struct calendar contents;
    unsigned char copy[CALENDAR_MAX_SIZE];
    if (calendar_decode(data, size, &contents)) {
        REQUIRE(calendar_next(copy, calendar_encode(&contents, copy), after_ns) == next_ns);
        calendar_forget_before(&contents, after_ns);
        REQUIRE(calendar_encode(&contents, copy) <= size);
    }
    return 0;
}

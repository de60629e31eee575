/* Where a repeating timer goes next. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct recurrence {
    int64_t every;        /* 0 with a calendar */
    const void *calendar; /* as calendar_next takes it */
    uint32_t calendar_size;
    uint64_t count; /* 0: no limit */
    int64_t until;  /* 0: no limit */
    bool fold;
};

struct recurrence_step {
    uint64_t missed; /* further occurrences that were due by now */
    int64_t next;    /* NEVER after the last */
};

/* The step past `occurrence`, which was due at `at`. */
struct recurrence_step recurrence_step(const struct recurrence *rule, int64_t at,
                                       uint64_t occurrence, int64_t now);

/* A cron expression as bit masks, and the search for its next match on a clock with no zone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CRON_CAUSE_SIZE = 200, CRON_LAST_YEAR = 2262 };

/* Bit n stands for the value n. */
struct cron {
    uint64_t seconds;
    uint64_t minutes;
    uint32_t hours;
    uint32_t days;
    uint16_t months;
    uint8_t weekdays; /* 0 is Sunday */
    bool either_day;  /* a date needs to match only one of days and weekdays */
    bool interval;    /* "every so often" and not "at these times": matters when clocks change */
};

/* On failure, `cause` names the field and what is wrong with it. */
bool cron_parse(const char *text, struct cron *out, char cause[CRON_CAUSE_SIZE]);

/* The first match at or after `local_s`, or INT64_MAX. Takes any masks. */
int64_t cron_match_from(const struct cron *cron, int64_t local_s);

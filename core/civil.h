/* Gregorian dates. A "day" counts from 1970-01-01. Valid for the years 1 to 9999. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/nanos.h"

enum {
    CIVIL_DAY_S = 86400,
    CIVIL_EPOCH_DAY = 719468, /* 1970-01-01, counted from 1 March of the year 0 */
};

struct civil_date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* 1 to 31 */
};

static inline bool civil_is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int civil_month_length(int year, int month)
{
    if (month == 2)
        return 28 + civil_is_leap(year);
    return 30 + ((month + month / 8) & 1);
}

static inline bool civil_is_valid(struct civil_date date)
{
    return date.year >= 1 && date.year <= 9999 && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && date.day <= civil_month_length(date.year, date.month);
}

/* Both directions count years from March, which puts the leap day last. */
static inline int civil_to_day(struct civil_date date)
{
    unsigned year = (unsigned)date.year - (date.month <= 2);
    unsigned month = (unsigned)(date.month <= 2 ? date.month + 9 : date.month - 3);
    unsigned days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int)days + date.day - 1 - CIVIL_EPOCH_DAY;
}

static inline struct civil_date civil_from_day(int day)
{
    unsigned quarter_days = 4 * (unsigned)(day + CIVIL_EPOCH_DAY) + 3;
    unsigned century = quarter_days / 146097;
    unsigned in_century = quarter_days % 146097 | 3;
    unsigned in_year = in_century % 1461 / 4;
    unsigned month = (5 * in_year + 2) / 153;
    return (struct civil_date){
        .year = (int)(100 * century + in_century / 1461 + (month >= 10)),
        .month = (int)(month >= 10 ? month - 9 : month + 3),
        .day = (int)(in_year - (153 * month + 2) / 5 + 1),
    };
}

/* 0 is Sunday. */
static inline int civil_weekday(int day)
{
    return (int)((unsigned)(day + CIVIL_EPOCH_DAY + 3) % 7);
}

static inline int civil_day_of(int64_t seconds)
{
    uint64_t since_year_0 = (uint64_t)(seconds + (int64_t)CIVIL_EPOCH_DAY * CIVIL_DAY_S);
    return (int)(since_year_0 / CIVIL_DAY_S) - CIVIL_EPOCH_DAY;
}

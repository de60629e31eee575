/* Times as spreadsheets write them. */
#pragma once

#include "core/zone.h"

enum date_order { DATES_UNKNOWN, DATES_DAY_FIRST, DATES_MONTH_FIRST };
#define DATE_ORDER_CHOICES "auto|dmy|mdy"

/* `zone` is for a time with no offset, and may be NULL. Returns NULL, or what is wrong. */
const char *parse_sheet_time(const char *text, enum date_order order, const struct zone *zone,
                             int64_t *utc_ns);

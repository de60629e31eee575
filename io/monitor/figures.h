/* Every figure of a snapshot, described once for text, JSON and Prometheus. */
#pragma once

#include "io/cli/values.h"
#include "io/monitor/snapshot.h"

enum unit { UNIT_NUMBER, UNIT_NS, UNIT_BYTES, UNIT_PERMILLE, UNIT_YES_NO, UNIT_TEXT };
enum metric_type { NO_METRIC, GAUGE, COUNTER };

struct figure {
    const char *key; /* in JSON, and the stem of the metric's name; NULL ends a table */
    size_t offset;
    enum unit unit;
    enum metric_type type;
    const char *row;   /* the line of `stat` that shows it, or NULL */
    const char *label; /* on that line */
    const char *help;
};

extern const struct figure instance_figures[]; /* of a struct snapshot */
extern const struct figure channel_figures[];  /* of a struct channel_snapshot */
extern const struct figure activity_figures[]; /* of a struct activity */

/* The key must be there. */
const struct figure *find_figure(const struct figure *figures, const char *key);

/* For any unit but UNIT_TEXT. */
static inline int64_t figure_value(const struct figure *figure, const void *owner)
{
    return *(const int64_t *)((const char *)owner + figure->offset);
}

static inline bool figure_is_known(const struct figure *figure, const void *owner)
{
    return figure->unit == UNIT_TEXT ? ((const char *)owner)[figure->offset] != '\0'
                                     : figure_value(figure, owner) != UNKNOWN;
}

/* For people; "-" if it is UNKNOWN. */
const char *format_value(int64_t value, enum unit unit, char out[VALUE_TEXT_SIZE]);

/* The same, with a large number rounded to fit five columns: 123k, 4.56M. */
const char *format_briefly(int64_t value, enum unit unit, char out[VALUE_TEXT_SIZE]);
const char *format_figure(const struct figure *figure, const void *owner,
                          char out[VALUE_TEXT_SIZE]);

/* The reader's pid, "yes" if that is unknown, or "none". */
const char *format_reader(const struct channel_snapshot *channel, char out[VALUE_TEXT_SIZE]);

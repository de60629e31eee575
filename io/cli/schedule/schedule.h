/* A CSV schedule, checked and ready to arm. Reading one needs no instance. */
#pragma once

#include <duering.h>

#include "io/cli/schedule/times.h"
#include "shm/client/calendar.h"

enum past_rows { PAST_SKIP, PAST_FIRE, PAST_REFUSE };
#define PAST_ROWS_CHOICES "skip|fire|refuse"

struct schedule_options {
    const char *zone;     /* for rows that name none; may be NULL */
    const char *holidays; /* for every cron row; may be NULL */
    enum date_order dates;
    enum past_rows past;
    int64_t now_ns;
};

/* What many rows share. Each is found by its name, which comes first for that reason. */
struct schedule_channel {
    const char *name;
    due_channel id; /* 0 until it is declared */
};

struct schedule_place {
    const char *name; /* the zone, and after a space the row's own holidays */
    const char *zone;
    due_calendar *calendar; /* stands for the zone and all holidays; its cron means nothing */
    struct calendar contents;
};

struct schedule_row {
    struct schedule_channel *channel;
    const struct schedule_place *place; /* NULL without a zone */
    const char *cron;                   /* NULL for a row with `at` */
    const char *payload;
    int64_t at_ns;
    int64_t every_ns;
    int64_t until_ns;
    uint64_t tag;
    uint64_t key;
    uint64_t group;
    uint32_t line;
    bool urgent;
    bool key_given;
};

struct schedule {
    const char *name;
    struct schedule_options options;
    struct schedule_row *rows; /* in the file's order */
    size_t row_count;
    size_t row_capacity;
    void *channels, *places; /* trees of <search.h> */
    size_t place_count;
    struct kept *kept;
};

/* Reports each error with its line and column. Free the schedule whatever the result. */
bool schedule_parse(struct schedule *out, const char *name, const char *text,
                    const struct schedule_options *options);
void schedule_free(struct schedule *schedule);

/*
 * Fills in the row's timer as it is to be armed at `now_ns`, but for its channel. `calendar` is
 * room for spec->calendar. Returns the first deadline, or DUE_NEVER if the row's time has passed.
 */
int64_t schedule_row_spec(const struct schedule *schedule, const struct schedule_row *row,
                          int64_t now_ns, due_spec *spec, struct due_calendar *calendar);

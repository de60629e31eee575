/* Arms a checked schedule: every row that is missing, or none. */
#pragma once

#include "io/cli/schedule/schedule.h"

struct arming_options {
    bool durable;
    bool replace;
};

/* Rows, by what became of them. */
struct arming_counts {
    size_t armed;
    size_t existing;
    size_t replaced;
    size_t past;
    uint32_t first_past_line;
};

void count_past_row(struct arming_counts *counts, const struct schedule_row *row);

/* After a failure, SIGINT, SIGTERM or SIGHUP, it cancels what it armed, and reports why. */
bool arm_schedule(due_client *client, const struct schedule *schedule,
                  struct arming_options options, struct arming_counts *out);

/* The keys that make loading a file twice add nothing. */
#pragma once

#include "io/cli/schedule/schedule.h"
#include "io/cli/schedule/table.h"

/* A checksum of what the row means. `cron` is NULL for a row with `at`. */
uint64_t key_of_row(const struct schedule_row *row, const struct cron *cron);

/* Gives each repeat of a row a key of its own, and refuses a given key that is used twice. */
bool keys_make_unique(struct schedule *schedule, struct table *table);

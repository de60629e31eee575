/* A snapshot in each of its written forms. */
#pragma once

#include <stdio.h>

#include "io/monitor/snapshot.h"

void print_snapshot_text(const struct snapshot *snapshot);
void print_snapshot_json(const struct snapshot *snapshot);
void write_prometheus(FILE *to, const struct snapshot *snapshot);

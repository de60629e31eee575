/* A cold start: from a journal's contents into a new segment that nobody else can see yet. */
#pragma once

#include "io/journal/contents.h"

/* The sizes that the journal recorded, or else `defaults`; larger if its contents need that. */
struct geometry restore_geometry(const struct contents *contents, struct geometry defaults);

/* Fails, naming the flag to change, if the contents do not fit. */
int restore_check_room(const struct contents *contents, struct geometry geometry);

/* `utc_offset` is UTC minus the monotonic clock, now. */
int restore(const struct contents *contents, const struct segment *segment, int64_t utc_offset);

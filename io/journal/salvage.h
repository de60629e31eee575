/* Writes what could be read of a damaged journal as a whole one. */
#pragma once

#include "io/journal/contents.h"
#include "io/journal/disk.h"

/* Returns 0 or a negative errno. */
int salvage(const struct contents *contents, struct disk *disk);

/* One line of progress on standard error, if that is a terminal. */
#pragma once

#include <stddef.h>

/* Cheap enough to call for every row. `total` is 0 if it is not known. */
void progress_show(const char *action, size_t done, size_t total);
void progress_clear(void);

/* Text files as UTF-8 with plain newlines. On failure each call reports why and returns NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { TEXT_MAX_MIB = 512, TEXT_MAX_LINES = 5000000 };

/* `path` may be "-" for standard input. The caller frees the result. */
char *text_read(const char *path, const char *encoding);

/* The same for bytes in memory. `name` is for messages. */
char *text_decode(const char *name, const void *bytes, size_t size, const char *encoding);

/* A file of dates and # comments, as a checked list for due_calendar_open. */
char *text_read_holidays(const char *path);

bool text_knows_encoding(const char *encoding);

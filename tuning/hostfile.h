/* Reads the small text files of /sys, /proc and /etc. `root` is "" or a copy of those trees. */
#pragma once

#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Room for any value that we read, such as the CPU list of a large host. */
enum { HOST_VALUE_MAX = 4096 };

/* The file's text without trailing space. False, and empty, if it cannot be read whole. */
__attribute__((format(printf, 3, 4))) bool host_read(const char *root, char text[HOST_VALUE_MAX],
                                                     const char *path_format, ...);

/* The file's leading decimal number, or `otherwise`. */
__attribute__((format(printf, 3, 4))) long long host_number(const char *root, long long otherwise,
                                                            const char *path_format, ...);

/* What follows `prefix` on the last line that starts with it. */
bool host_field(const char *root, const char *path, const char *prefix, char text[HOST_VALUE_MAX]);

/* Returns `full`, which is empty if the path is too long. */
char *host_path(const char *root, const char *path, char full[PATH_MAX]);

bool host_has(const char *root, const char *path);
FILE *host_open(const char *root, const char *path);

/* The matches keep `root` in front. Free them with globfree, even if there are none. */
__attribute__((format(printf, 2, 3))) glob_t host_glob(const char *root, const char *format, ...);

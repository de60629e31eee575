/* A settings file: `name = value` lines, with the names of a command's flags. */
#pragma once

#include <json-c/json.h>

#include "io/cli/flags.h"

/* Sets the flags that the command line has not given. Reports, and returns an exit status. */
int read_settings_file(const char *path, struct flag *flags);

/* Prints the flags that were given, as such a file. */
void print_settings(const struct flag *flags);

/* The same as an object. Durations are in nanoseconds, and sizes in bytes. */
json_object *settings_as_json(const struct flag *flags);

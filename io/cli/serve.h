/* The daemon's settings, for commands that must agree with serve. */
#pragma once

#include "io/daemon/daemon.h"

/* The defaults, changed by the file unless `path` is NULL. Reports, and returns an exit status. */
int read_daemon_settings(const char *path, struct daemon_settings *out);

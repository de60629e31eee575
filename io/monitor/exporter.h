/* Serves a monitor's metrics over HTTP. */
#pragma once

#include "io/monitor/monitor.h"

/* PORT, :PORT, HOST:PORT or [IPV6]:PORT. Returns an exit status after SIGINT or SIGTERM. */
int export_metrics(struct monitor *monitor, const char *address);

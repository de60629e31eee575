/* duering metrics: prints Prometheus text once, or serves it. */
#include "io/cli/commands.h"
#include "io/cli/output.h"
#include "io/monitor/exporter.h"
#include "io/monitor/report.h"

int command_metrics(int argc, char **argv)
{
    SCOPED_MONITOR(monitor);
    const char *address = NULL;
    bool json = false;
    struct flag flags[] = {
        {"listen", FLAG_TEXT, &address, "[HOST:]PORT",
         "serve it over HTTP (default host: 127.0.0.1)"},
        SAMPLE_FLAG(monitor),
        MONITOR_FLAGS(monitor),
        JSON_FLAG(&json),
        {0},
    };
    const struct usage usage = {
        NULL, "Prints Prometheus text once, and exits 1 while no daemon serves.", 0, 0, flags};
    parse_arguments(argc, argv, &usage);
    if (address && flag_given(flags, "sample"))
        return usage_error("--sample does not go with --listen, which watches all the time");
    if (address && json)
        return usage_error("--json does not go with --listen, which serves Prometheus text");

    int status = monitor_start(&monitor);
    if (status)
        return status;
    if (address)
        return export_metrics(&monitor, address);
    monitor_glance(&monitor);
    if (json)
        print_snapshot_json(&monitor.observer.snapshot);
    else
        write_prometheus(stdout, &monitor.observer.snapshot);
    return monitor_require_daemon(&monitor);
}

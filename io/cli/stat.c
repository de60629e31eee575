/* duering stat: prints one snapshot of an instance, as text or JSON. */
#include "io/cli/commands.h"
#include "io/monitor/monitor.h"
#include "io/monitor/report.h"

int command_stat(int argc, char **argv)
{
    SCOPED_MONITOR(monitor);
    bool json = false;
    struct flag flags[] = {SAMPLE_FLAG(monitor), MONITOR_FLAGS(monitor), JSON_FLAG(&json), {0}};
    const struct usage usage = {
        NULL, "Prints an instance's figures and anomalies. Exits 1 while no daemon serves.", 0, 0,
        flags};
    parse_arguments(argc, argv, &usage);

    int status = monitor_start(&monitor);
    if (status)
        return status;
    monitor_glance(&monitor);
    (json ? print_snapshot_json : print_snapshot_text)(&monitor.observer.snapshot);
    return monitor_require_daemon(&monitor);
}

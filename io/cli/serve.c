/* duering serve, grow and destroy: the life of a whole instance. */
#include "io/cli/serve.h"

#include "io/cli/attach.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/settings_file.h"

static struct daemon_settings settings = {
    .quota_percent = DEFAULT_QUOTA_PERCENT,
    .cpu = -1,
    .lead_ns = DEFAULT_LEAD_NS,
};
static const char *settings_path;
static bool check_only, as_json;

enum { FIRST_SETTING = 3 }; /* a file may set the flags from here on */

static struct flag flags[] = {
    {"config", FLAG_TEXT, &settings_path, "FILE", "read 'name = value' lines; flags win"},
    {"check", FLAG_SWITCH, &check_only, NULL, "check and print the settings, and change nothing"},
    {"json", FLAG_SWITCH, &as_json, NULL, "with --check: print JSON"},
    [FIRST_SETTING] = NAME_FLAG(&settings.name),
    {"timers", FLAG_U32, &settings.timers, "N",
     "slots in the table (default: the live size, or 1M)", .positive = true},
    {"clients", FLAG_U32, &settings.clients, "N", "clients at once (default: the live size, or 64)",
     .positive = true},
    {"channels", FLAG_U32, &settings.channels, "N", "channels (default: the live size, or 1024)",
     .positive = true},
    {"quota", FLAG_U32, &settings.quota_percent, "PERCENT",
     "of the table that one client may fill (default: 90)", .positive = true},
    {"hugepages", FLAG_CHOICE, &settings.hugepages, "auto|require|off",
     "put the segment on hugepages (default: auto)"},
    {"group", FLAG_TEXT, &settings.group, "GROUP", "share the instance with this Unix group",
     .positive = true},
    {"cpu", FLAG_INT, &settings.cpu, "N", "of the firing thread (default: isolated, or the last)"},
    {"fifo", FLAG_INT, &settings.fifo_priority, "PRIORITY",
     "run the firing thread as SCHED_FIFO (default: 0, off)"},
    {"lead", FLAG_DURATION, &settings.lead_ns, "DURATION",
     "hand events to readers this early (default: 10ms)"},
    {"pace", FLAG_CHOICE, &settings.pace, "uring|spin",
     "how the firing thread waits (default: uring)"},
    {"state-dir", FLAG_TEXT, &settings.state_dir, "DIR", "keep durable timers here",
     .positive = true},
    {"record-dir", FLAG_TEXT, &settings.record_dir, "DIR", "record every timer's history here",
     .positive = true},
    {"record-size", FLAG_SIZE, &settings.record_bytes, "SIZE", "cap on the recording's files",
     .positive = true},
    {"standby", FLAG_SWITCH, &settings.standby, NULL, "take over when the active daemon ends"},
    {0},
};

int read_daemon_settings(const char *path, struct daemon_settings *out)
{
    int status = path ? read_settings_file(path, flags + FIRST_SETTING) : EXIT_SUCCESS;
    *out = settings;
    return status;
}

static int run_with_settings(int argc, char **argv, const char *description,
                             int (*action)(const struct daemon_settings *))
{
    parse_arguments(argc, argv, &(struct usage){.description = description, .flags = flags});
    if (as_json && !check_only)
        return usage_error("--json goes with --check");
    int status = read_daemon_settings(settings_path, &settings);
    if (status)
        return status;
    int code = daemon_check(&settings);
    if (code < 0)
        return report_refusal(code);
    if (as_json) {
        print_json(settings_as_json(flags + FIRST_SETTING));
        return EXIT_SUCCESS;
    }
    if (check_only) {
        puts("# The settings are valid. Those not shown have their defaults.");
        print_settings(flags + FIRST_SETTING);
        return EXIT_SUCCESS;
    }
    code = action(&settings);
    return code < 0 ? report_error(code) : EXIT_SUCCESS;
}

int command_serve(int argc, char **argv)
{
    return run_with_settings(
        argc, argv, "Runs an instance's daemon in the foreground, until SIGTERM or SIGINT.",
        daemon_run);
}

int command_grow(int argc, char **argv)
{
    return run_with_settings(
        argc, argv,
        "Moves a stopped instance's timers into a segment with more --timers, --clients or\n"
        "--channels. No client may be attached. Takes the same options and file as serve.",
        instance_grow);
}

int command_destroy(int argc, char **argv)
{
    const char *name = NULL;
    bool force = false;
    const struct usage usage = {
        .description = "Removes a stopped instance's shared memory, never its state directory.",
        .flags =
            (struct flag[]){
                NAME_FLAG(&name),
                {"force", FLAG_SWITCH, &force, NULL, "even if timers or clients remain"},
                {0},
            },
    };
    parse_arguments(argc, argv, &usage);
    int code = instance_destroy(name, force);
    return code < 0 ? report_refusal(code) : EXIT_SUCCESS;
}

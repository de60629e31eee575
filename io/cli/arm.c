/* duering arm: turns flags into one timer. */
#include <inttypes.h>
#include <string.h>

#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "shm/client/spec.h"

static due_spec spec;
static struct {
    const char *instance, *channel, *payload, *cron, *zone, *holidays;
    bool urgent, ack, durable, each_period, replace, json;
} asked;

static struct flag flags[] = {
    {"to", FLAG_TEXT, &asked.channel, "CHANNEL", "the channel that gets the event"},
    {"after", FLAG_DURATION, &spec.after, "DURATION", "fire this long from now"},
    {"at", FLAG_TIME, &spec.at, "TIME", "fire at this RFC 3339 time"},
    {"clock", FLAG_CHOICE, &spec.clock, CLOCK_CHOICES,
     "default: utc with --at, --until or --cron; else monotonic"},
    {"tag", FLAG_U64, &spec.tag, "N", "64 bits that come back in the event"},
    {"payload", FLAG_TEXT, &asked.payload, "TEXT", "bytes that come back in the event"},
    {"every", FLAG_DURATION, &spec.every, "DURATION", "repeat with this period", .positive = true},
    {"cron", FLAG_TEXT, &asked.cron, "SCHEDULE", "repeat by five cron fields, or six with seconds"},
    {"zone", FLAG_TEXT, &asked.zone, "ZONE", "the schedule's time zone, such as Europe/London"},
    {"holidays", FLAG_TEXT, &asked.holidays, "DATES", "skip these, as in 2027-12-24,2027-12-31"},
    {"count", FLAG_U64, &spec.count, "N", "end after this many occurrences", .positive = true},
    {"until", FLAG_TIME, &spec.until, "TIME", "end with the last occurrence up to this time"},
    {"each-period", FLAG_SWITCH, &asked.each_period, NULL, "deliver missed periods one by one"},
    {"key", FLAG_U64, &spec.key, "N", "your own name for it, unique in the channel",
     .positive = true},
    {"replace", FLAG_SWITCH, &asked.replace, NULL, "cancel the timer that has this key"},
    {"group", FLAG_U64, &spec.group, "N", "the group that it is cancelled with", .positive = true},
    {"urgent", FLAG_SWITCH, &asked.urgent, NULL, "overtake every normal event"},
    {"late-limit", FLAG_DURATION, &spec.late_limit, "DURATION", "mark a later event as expired",
     .positive = true},
    {"ack", FLAG_SWITCH, &asked.ack, NULL, "hold the event until it is acknowledged"},
    {"lease", FLAG_DURATION, &spec.lease, "DURATION", "deliver a held event again after this long",
     .positive = true},
    {"durable", FLAG_SWITCH, &asked.durable, NULL, "survive a reboot; on disk before exit 0"},
    NAME_FLAG(&asked.instance),
    JSON_FLAG(&asked.json),
    {0},
};

static const struct usage usage = {
    .synopsis = "--to CHANNEL (--after D | --at TIME | --every D | --cron SCHEDULE)",
    .description = "Arms a timer and prints its id. A new channel is created, with a warning.",
    .flags = flags,
};

static bool given(const char *name)
{
    return flag_given(flags, name);
}

static int check_combination(void)
{
    static const char *const needs[][2] = {
        {"cron", "zone"}, {"zone", "cron"},   {"holidays", "cron"},
        {"lease", "ack"}, {"replace", "key"},
    };
    static const char *const of_repeating[] = {"count", "until", "each-period"};
    bool repeats = given("every") || given("cron");

    if (!given("to"))
        return usage_error("--to CHANNEL is required");
    if (!given("after") && !given("at") && !repeats)
        return usage_error("give a time: --after, --at, --every or --cron");
    if (given("after") && given("at"))
        return usage_error("give --after or --at, not both");
    if (given("every") && given("cron"))
        return usage_error("give --every or --cron, not both");
    if (given("cron") && given("clock") && spec.clock != DUE_UTC)
        return usage_error("--cron runs on --clock utc");
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        if (given(needs[i][0]) && !given(needs[i][1]))
            return usage_error("--%s needs --%s", needs[i][0], needs[i][1]);
    for (size_t i = 0; i < sizeof of_repeating / sizeof *of_repeating; i++)
        if (given(of_repeating[i]) && !repeats)
            return usage_error("--%s needs --every or --cron", of_repeating[i]);
    return EXIT_SUCCESS;
}

static void complete_spec(void)
{
    if (!given("clock") && (given("at") || given("until") || given("cron")))
        spec.clock = DUE_UTC;
    int64_t offset_ns = clock_offset(spec.clock); /* once, or an occurrence could pass `until` */
    if (given("at"))
        spec.at = utc_to_clock(spec.at, offset_ns);
    if (given("until"))
        spec.until = utc_to_clock(spec.until, offset_ns);
    if (given("after") && spec.after == 0)
        spec.after = 1; /* a zero would put the first occurrence one period away */
    spec.payload = asked.payload;
    spec.payload_size = asked.payload ? (uint32_t)strlen(asked.payload) : 0;
    spec.flags = (asked.urgent ? DUE_URGENT : 0) | (asked.ack ? DUE_ACK : 0) |
                 (asked.durable ? DUE_DURABLE : 0) | (asked.replace ? DUE_REPLACE : 0) |
                 (asked.each_period ? DUE_EACH_PERIOD : 0);
}

/* A channel cannot be removed, so it is made only for a timer that can be armed. */
static int find_or_create_channel(due_client *client)
{
    int code = due_find_channel(client, asked.channel, &spec.to);
    if (code != DUE_ENOCHANNEL)
        return code;
    code = rehearse_arm(client, &spec);
    if (code >= 0)
        code = due_declare_channel(client, asked.channel, &spec.to);
    if (code == 1)
        report_warning("created channel '%s', which nobody has read yet", asked.channel);
    return code;
}

static int print_timer(due_timer timer)
{
    if (asked.json) {
        json_object *object = json_object_new_object();
        json_add_timer(object, timer);
        print_json(object);
    } else {
        printf("%" PRIu64 "\n", timer);
    }
    return flush_output() ? EXIT_SUCCESS : report_failure("timer %" PRIu64 " is armed", timer);
}

static int arm(void)
{
    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(asked.instance, &client);
    if (status)
        return status;
    due_timer timer = 0;
    int code = find_or_create_channel(client);
    if (code >= 0)
        code = due_arm(client, &spec, &timer);
    if (code == DUE_EEXIST)
        return report_failure("timer %" PRIu64 " has key %" PRIu64 " already; --replace cancels it",
                              timer, spec.key);
    if (code < 0)
        return report_refusal(code);
    status = asked.durable ? sync_changes(client) : EXIT_SUCCESS;
    return print_timer(timer) ? EXIT_FAILURE : status;
}

int command_arm(int argc, char **argv)
{
    parse_arguments(argc, argv, &usage);
    int status = check_combination();
    if (status)
        return status;
    complete_spec();
    if (!asked.cron)
        return arm();

    due_calendar *calendar;
    int code = due_calendar_open(asked.cron, asked.zone, asked.holidays, &calendar);
    if (code < 0)
        return report_refusal(code);
    spec.calendar = calendar;
    status = arm();
    due_calendar_close(calendar);
    return status;
}

/* duering next: prints when a calendar will fire. It needs no instance. */
#include <duering.h>

#include "io/cli/attach.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/schedule/text.h"
#include "io/cli/values.h"
#include "shm/segment/clock.h"

static void print_firing(int64_t at_ns, bool json)
{
    if (!json) {
        puts(format_time(at_ns, VALUE_TEXT));
        return;
    }
    json_object *object = json_object_new_object();
    json_add_text(object, "at", format_time(at_ns, VALUE_TEXT));
    json_add_int(object, "at_ns", at_ns);
    print_json(object);
}

static int print_firings(const due_calendar *calendar, int64_t at_ns, uint64_t count, bool json)
{
    for (uint64_t printed = 0; printed < count && !ferror(stdout); printed++) {
        at_ns = due_calendar_next(calendar, at_ns);
        if (at_ns == DUE_NEVER) {
            flush_output();
            return report_failure("no further firing comes before April 2262, where times end");
        }
        print_firing(at_ns, json);
    }
    return EXIT_SUCCESS;
}

int command_next(int argc, char **argv)
{
    const char *zone = NULL, *holidays_path = NULL;
    int64_t from_ns = read_clock(CLOCK_REALTIME);
    uint64_t count = 5;
    bool json = false;
    struct flag flags[] = {
        {"zone", FLAG_TEXT, &zone, "ZONE", "an IANA zone, such as America/New_York (required)"},
        {"from", FLAG_TIME, &from_ns, "TIME", "start after this time (default: now)"},
        {"count", FLAG_U64, &count, "N", "how many firings (default: 5)", true},
        {"holidays", FLAG_TEXT, &holidays_path, "FILE", "dates on which nothing fires"},
        JSON_FLAG(&json),
        {0},
    };
    const struct usage usage = {
        "'CRON' --zone ZONE",
        "Prints the next firings of a cron expression, in UTC. It has five fields, or six with\n"
        "seconds first, and goes in quotes: duering next '30 9 * * mon-fri' --zone Asia/Tokyo",
        1, 1, flags};
    const char *cron = parse_arguments(argc, argv, &usage)[0];
    if (!zone)
        return usage_error("--zone is required: an IANA zone such as America/New_York, or UTC");
    char *holidays = NULL;
    if (holidays_path && !(holidays = text_read_holidays(holidays_path)))
        return EXIT_FAILURE;
    due_calendar *calendar;
    int code = due_calendar_open(cron, zone, holidays, &calendar);
    free(holidays);
    int status = code < 0 ? report_refusal(code) : print_firings(calendar, from_ns, count, json);
    due_calendar_close(calendar);
    return status;
}

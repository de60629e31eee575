/* duering load: arms a CSV schedule, or shows what it would arm. */
#include <inttypes.h>
#include <string.h>

#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/schedule/arming.h"
#include "io/cli/schedule/text.h"
#include "io/cli/values.h"
#include "shm/segment/clock.h"

struct request {
    const char *instance;
    const char *path;
    const char *holidays_path;
    const char *encoding;
    struct schedule_options reading;
    struct arming_options arming;
    bool dry_run;
    bool json;
};

static void print_row_json(const struct schedule_row *row, int64_t first_ns)
{
    bool past = first_ns == DUE_NEVER;
    json_object *object = json_object_new_object();
    json_add_text(object, "channel", row->channel->name);
    json_add_text(object, "at", past ? NULL : format_time(first_ns, VALUE_TEXT));
    json_add_bool(object, "past", past);
    json_add_text(object, "cron", row->cron);
    json_add_text(object, "zone", row->cron ? row->place->zone : NULL);
    json_add_int(object, "every_ns", row->every_ns);
    json_add_text(object, "until", row->until_ns ? format_time(row->until_ns, VALUE_TEXT) : NULL);
    json_add_uint(object, "tag", row->tag);
    json_add_uint(object, "key", row->key);
    json_add_uint(object, "group", row->group);
    json_add_bool(object, "urgent", row->urgent);
    json_add_payload(object, row->payload, strlen(row->payload));
    print_json(object);
}

static void print_quoted(const char *label, const char *text)
{
    printf("  %s '", label);
    print_text(stdout, text, strlen(text));
    putchar('\'');
}

static void print_row(const struct schedule_row *row, int64_t first_ns)
{
    printf("%-20s  %s  tag %" PRIu64,
           first_ns == DUE_NEVER ? "past" : format_time(first_ns, VALUE_TEXT), row->channel->name,
           row->tag);
    if (row->cron) {
        print_quoted("cron", row->cron);
        printf(" in %s", row->place->zone);
    }
    if (row->every_ns)
        printf("  every %s", format_duration(row->every_ns, VALUE_TEXT));
    if (row->until_ns)
        printf("  until %s", format_time(row->until_ns, VALUE_TEXT));
    if (row->key_given)
        printf("  key %" PRIu64, row->key);
    if (row->group)
        printf("  group %" PRIu64, row->group);
    if (row->urgent)
        fputs("  urgent", stdout);
    if (*row->payload)
        print_quoted("payload", row->payload);
    putchar('\n');
}

static void warn_of_past_rows(const struct schedule *schedule, const struct arming_counts *counts)
{
    if (counts->past)
        report_warning(
            "%s: skipped %zu %s whose time has passed, the first on line %u (see --past)",
            schedule->name, counts->past, counts->past == 1 ? "row" : "rows",
            counts->first_past_line);
}

static int show_schedule(const struct schedule *schedule, bool json)
{
    struct arming_counts counts = {0};
    for (size_t i = 0; i < schedule->row_count && !ferror(stdout); i++) {
        const struct schedule_row *row = &schedule->rows[i];
        due_spec spec;
        struct due_calendar calendar;
        int64_t first_ns =
            schedule_row_spec(schedule, row, schedule->options.now_ns, &spec, &calendar);
        if (first_ns == DUE_NEVER)
            count_past_row(&counts, row);
        (json ? print_row_json : print_row)(row, first_ns);
    }
    if (!json)
        printf("%zu checked, none armed: this was a dry run\n", schedule->row_count);
    flush_output();
    warn_of_past_rows(schedule, &counts);
    return EXIT_SUCCESS;
}

static void print_counts(const struct arming_counts *counts, size_t rows, bool json)
{
    if (!json) {
        printf("%zu armed, %zu already armed, %zu replaced, %zu past\n", counts->armed,
               counts->existing, counts->replaced, counts->past);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_uint(object, "rows", rows);
    json_add_uint(object, "armed", counts->armed);
    json_add_uint(object, "existing", counts->existing);
    json_add_uint(object, "replaced", counts->replaced);
    json_add_uint(object, "past", counts->past);
    print_json(object);
}

static int load_schedule(const struct schedule *schedule, const struct request *request)
{
    due_client *client;
    int code = due_open(request->instance, NULL, &(due_options){.flags = DUE_OPEN_LAZY}, &client);
    if (code < 0)
        return report_error(code);
    struct arming_counts counts;
    bool loaded = arm_schedule(client, schedule, request->arming, &counts);
    due_close(client);
    if (!loaded)
        return EXIT_FAILURE;
    warn_of_past_rows(schedule, &counts);
    if (request->holidays_path && counts.existing && !request->arming.replace)
        report_warning(
            "rows with no key that were already armed keep their holidays; --replace renews them");
    print_counts(&counts, schedule->row_count, request->json);
    return EXIT_SUCCESS;
}

static int run(const struct request *request)
{
    char *text = text_read(request->path, request->encoding);
    if (!text)
        return EXIT_FAILURE;
    const char *name = strcmp(request->path, "-") == 0 ? "standard input" : request->path;
    struct schedule schedule;
    bool valid = schedule_parse(&schedule, name, text, &request->reading);
    free(text);
    int status = EXIT_FAILURE;
    if (valid && request->dry_run)
        status = show_schedule(&schedule, request->json);
    else if (valid)
        status = load_schedule(&schedule, request);
    else if (!request->dry_run)
        report_failure("nothing was loaded");
    schedule_free(&schedule);
    return status;
}

int command_load(int argc, char **argv)
{
    struct request request = {.encoding = "UTF-8"};
    struct schedule_options *reading = &request.reading;
    struct flag flags[] = {
        {"dry-run", FLAG_SWITCH, &request.dry_run, NULL,
         "check and print the rows; needs no daemon"},
        {"zone", FLAG_TEXT, &reading->zone, "ZONE", "the zone of rows that name none", true},
        {"holidays", FLAG_TEXT, &request.holidays_path, "FILE", "dates on which no cron row fires"},
        {"past", FLAG_CHOICE, &reading->past, PAST_ROWS_CHOICES,
         "what to do with rows whose time has passed (default: skip)"},
        {"dates", FLAG_CHOICE, &reading->dates, DATE_ORDER_CHOICES,
         "how to read 03/04/2027 (default: refuse it if ambiguous)"},
        {"encoding", FLAG_TEXT, &request.encoding, "NAME", "the file's (default: UTF-8)", true},
        {"durable", FLAG_SWITCH, &request.arming.durable, NULL, "make the timers survive a reboot"},
        {"replace", FLAG_SWITCH, &request.arming.replace, NULL, "arm anew the rows already armed"},
        NAME_FLAG(&request.instance),
        JSON_FLAG(&request.json),
        {0},
    };
    const struct usage usage = {
        "FILE",
        "Checks every row of a CSV schedule (- for standard input), then arms those not yet "
        "armed.\n"
        "Columns: channel, and at or cron; optionally zone, tag, payload, every, until, holidays,\n"
        "key, group and urgent. A file may have 5,000,000 lines and 512 MiB.",
        1, 1, flags};
    request.path = parse_arguments(argc, argv, &usage)[0];
    if (!text_knows_encoding(request.encoding))
        return usage_error("unknown encoding '%s': `iconv --list` names the known ones",
                           request.encoding);
    reading->now_ns = read_clock(CLOCK_REALTIME);
    char *holidays = NULL;
    if (request.holidays_path && !(holidays = text_read_holidays(request.holidays_path)))
        return EXIT_FAILURE;
    reading->holidays = holidays;
    int status = run(&request);
    free(holidays);
    return status;
}

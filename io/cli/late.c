/* duering late: says which events were badly late, and why. It needs no daemon. */
#include <inttypes.h>

#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/values.h"
#include "io/monitor/late_log.h"

static const struct {
    const char *name, *meaning;
} causes[LATE_CAUSES] = {
    [LATE_ARMED] = {"armed_late", "its deadline had passed when it was armed or moved"},
    [LATE_STAGED] = {"staged_late", "the daemon was down, stalled or busy when it fell due"},
    [LATE_NOT_POLLING] = {"reader_not_polling", "the reader was absent, or did not poll in time"},
    [LATE_BACKLOG] = {"backlog", "the reader was still taking events that came before it"},
    [STILL_NO_DAEMON] = {"no_daemon", "still not delivered, and no daemon serves"},
    [STILL_NO_READER] = {"no_reader", "still not delivered, and its channel has no reader"},
    [STILL_UNREAD] = {"unread", "still not delivered, though its channel has a reader"},
};

static int by_delivery(const void *left, const void *right)
{
    const struct late_record *a = left, *b = right;
    int64_t first = nanos_add(a->due_at, a->late_ns), second = nanos_add(b->due_at, b->late_ns);
    if (first != second)
        return first < second ? -1 : 1;
    return (a->due_at > b->due_at) - (a->due_at < b->due_at);
}

static void print_record(const struct late_record *record, const char *channel, bool json)
{
    int64_t utc_ns = nanos_sub(record->due_at, clock_offset(DUE_MONOTONIC));
    const char *time = format_time(nanos_sub(utc_ns, utc_ns % MICROSECOND), VALUE_TEXT);
    if (!json) {
        printf("%-27s  %7s  %-18s  %s  tag=%" PRIu64 " timer=%" PRIu64 "\n", time,
               format_duration(record->late_ns, VALUE_TEXT), causes[record->cause].name, channel,
               record->tag, record->timer);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_timer(object, record->timer);
    json_add_text(object, "channel", channel);
    json_add_uint(object, "tag", record->tag);
    json_add_int(object, "at_ns", record->due_at);
    json_add_text(object, "time", time);
    json_add_int(object, "late_ns", record->late_ns);
    json_add_bool(object, "delivered", record->cause < STILL_NO_DAEMON);
    json_add_text(object, "cause", causes[record->cause].name);
    json_add_text(object, "text", causes[record->cause].meaning);
    print_json(object);
}

static void print_list(const struct snapshot *snapshot, struct late_list *list, bool json)
{
    bool seen[LATE_CAUSES] = {0};
    qsort(list->records, list->count, sizeof *list->records, by_delivery);
    if (!json)
        printf("%-27s  %7s  %-18s  CHANNEL\n", "DEADLINE", "LATE", "CAUSE");
    for (const struct late_record *r = list->records; r < list->records + list->count; r++) {
        print_record(r, snapshot->channels[r->channel - 1].name, json);
        seen[r->cause] = true;
    }
    if (json)
        return;
    putchar('\n');
    for (int cause = 0; cause < LATE_CAUSES; cause++)
        if (seen[cause])
            printf("%s: %s\n", causes[cause].name, causes[cause].meaning);
}

static int answer(const struct observer *observer, struct late_query query, bool json)
{
    struct late_list list = {0};
    bool particular = query.timer || query.by_tag;
    find_logged(observer, query, &list);
    if (particular)
        find_undelivered(observer, query, &list);
    if (list.count)
        print_list(&observer->snapshot, &list, json);
    free(list.records);
    if (!list.count && particular)
        return report_failure(
            "it is neither overdue nor on record as 1ms late. A channel keeps %d entries, one for "
            "each run of late events: leave out --tag and --timer to see those around its deadline",
            LATE_EVENTS_KEPT - 1);
    if (!list.count && !json)
        puts("No event has been delivered 1ms late or more.");
    return EXIT_SUCCESS;
}

int command_late(int argc, char **argv)
{
    const char *instance = NULL;
    bool json = false;
    struct late_query query = {0};
    struct flag flags[] = {
        {"tag", FLAG_U64, &query.tag, "N", "only this tag, also if it is still not delivered"},
        {"timer", FLAG_U64, &query.timer, "ID", "only this timer, likewise", .positive = true},
        NAME_FLAG(&instance),
        JSON_FLAG(&json),
        {0},
    };
    const struct usage usage = {
        "[CHANNEL]",
        "Prints the latest events that were 1ms late or more, and why. Needs no daemon.", 0, 1,
        flags};
    const char *channel = *parse_arguments(argc, argv, &usage);
    query.by_tag = flag_given(flags, "tag");

    __attribute__((cleanup(observer_close))) struct observer observer;
    int code = observer_open(&observer, instance);
    if (code < 0 || (code = observer_look(&observer)) < 0)
        return report_refusal(code);
    if (channel && !(query.channel = segment_find_channel(&observer.segment, channel)))
        return report_failure("instance %s has no channel '%s'", observer.snapshot.name, channel);
    return answer(&observer, query, json);
}

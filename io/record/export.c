#include "io/record/export.h"

#include <inttypes.h>

#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/details.h"
#include "io/cli/output.h"
#include "io/cli/values.h"

enum { MOST_CAUSES = 5 };

static const struct {
    const char *name, *causes[MOST_CAUSES];
} kinds[RECORD_KINDS] = {
    [RECORD_START] = {"start"},
    [RECORD_ARM] = {"arm"},
    [RECORD_PENDING] = {"pending"},
    [RECORD_REARM] = {"rearm"},
    [RECORD_PRIORITY] = {"priority"},
    [RECORD_CANCEL] = {"cancel", {"id", "key", "replace"}},
    [RECORD_ACK] = {"ack"},
    [RECORD_DELIVERY] = {"delivery", {"deadline", "died", "closed"}},
    [RECORD_GROUP] = {"group", {"cancel", "close", "reopen"}},
    [RECORD_CHANNEL] = {"channel"},
    [RECORD_ATTACH] = {"attach", {NULL, "earlier"}},
    [RECORD_CLOSE] = {"close"},
    [RECORD_DEPART] = {"depart", {NULL, "died", "closed"}},
    [RECORD_CLOCK] = {"clock"},
    [RECORD_GAP] = {"gap", {"overflow", "killed", "stalled", "unrecorded_client", "unwritten"}},
    [RECORD_SNAPSHOT] = {"snapshot"},
    [RECORD_SNAPSHOT_END] = {"snapshot_end"},
};

static void add_timer(json_object *object, const struct record *record)
{
    const struct detail details[] = {
        {"urgent", DETAIL_MARK, record->flags & DUE_URGENT},
        {"fire_on_exit", DETAIL_MARK, record->flags & DUE_FIRE_ON_EXIT},
        {"cancel_on_exit", DETAIL_MARK, record->flags & DUE_CANCEL_ON_EXIT},
        {"ack", DETAIL_MARK, record->flags & DUE_ACK},
        {"durable", DETAIL_MARK, record->flags & DUE_DURABLE},
        {"each_period", DETAIL_MARK, record->flags & DUE_EACH_PERIOD},
        {"held", DETAIL_MARK, record->flags & RECORD_HELD},
        {"ended", DETAIL_MARK, record->flags & RECORD_LAST},
        {"expired", DETAIL_MARK, record->flags & RECORD_EXPIRED},
        {"calendar", DETAIL_MARK, record->byte_count},
        {"slots", DETAIL_NUMBER, record->slots},
        {"key", DETAIL_NUMBER, record->key},
        {"occurrence", DETAIL_NUMBER, record->occurrence},
        {"missed", DETAIL_NUMBER, record->missed},
        {"deliveries", DETAIL_NUMBER, record->deliveries},
        {"count", DETAIL_NUMBER, record->count},
        {"every", DETAIL_DURATION, (uint64_t)record->every},
        {"until", DETAIL_DURATION, (uint64_t)record->until},
        {"late_limit", DETAIL_DURATION, (uint64_t)record->late_limit},
        {"lease", DETAIL_DURATION, (uint64_t)record->lease},
        {0},
    };
    json_add_timer(object, record->timer);
    if (record->kind == RECORD_CANCEL && record->cause == CANCEL_BY_REPLACE)
        return; /* the replacing client never read the rest */
    json_add_uint(object, "tag", record->tag);
    json_add_int(object, "at_ns", record->at);
    json_add_text(object, "clock", clock_name(record->clock));
    if (record->kind == RECORD_DELIVERY)
        json_add_int(object, "late_ns", record_lateness(record));
    if (record->kind == RECORD_REARM)
        json_add_int(object, "from_ns", record->from);
    json_add_details(object, details);
}

bool export_record(const struct recording *recording, const struct record *record, void *context)
{
    json_object *object = json_object_new_object();
    (void)context;
    json_add_text(object, "kind", kinds[record->kind].name);
    if (record->cause < MOST_CAUSES && kinds[record->kind].causes[record->cause])
        json_add_text(object, "cause", kinds[record->kind].causes[record->cause]);
    json_add_text(object, "time", format_time(record_utc(record), VALUE_TEXT));
    json_add_int(object, "time_ns", record->time);
    json_add_int(object, "utc_offset_ns", record->utc_offset);
    if (record->client != NO_CLIENT) {
        json_add_int(object, "client", record->client);
        json_add_int(object, "pid", recording->pids[record->client]);
    }
    if (record->channel)
        json_add_text(object, "channel", recording_channel(recording, record->channel));
    if (record->kind != RECORD_START && record->kind <= RECORD_DELIVERY)
        add_timer(object, record);
    if (record->group)
        json_add_uint(object, "group", record->group);
    if (record->kind == RECORD_CLOCK)
        json_add_int(object, "tai_offset_ns", record->tai_offset);
    if (record->kind == RECORD_SNAPSHOT)
        json_add_uint(object, "lost", record->lost);
    print_json(object);
    return !ferror(stdout);
}

void json_add_recording(json_object *object, const struct recording *recording)
{
    bool any = recording->records != 0;
    json_add_text(object, "from", any ? format_time(recording->first_utc, VALUE_TEXT) : NULL);
    json_add_text(object, "to", any ? format_time(recording->last_utc, VALUE_TEXT) : NULL);
    json_add_uint(object, "files", recording->files);
    json_add_uint(object, "damaged_files", recording->damaged);
    json_add_uint(object, "records", recording->records);
    json_add_uint(object, "gaps", recording->gaps);
    json_add_uint(object, "lost_records", recording->lost);
    json_add_uint(object, "breaks", recording->breaks);
}

void print_recording(const struct recording *recording)
{
    printf("recording  records %" PRIu64 ", files %" PRIu64, recording->records, recording->files);
    if (recording->records)
        printf(", from %s to %s", format_time(recording->first_utc, VALUE_TEXT),
               format_time(recording->last_utc, VALUE_TEXT));
    printf("\nomissions  gaps %" PRIu64 ", lost records %" PRIu64 ", breaks %" PRIu64
           ", damaged files %" PRIu64 "\n",
           recording->gaps, recording->lost, recording->breaks, recording->damaged);
}

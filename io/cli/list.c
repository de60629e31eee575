/* duering list: prints pending and held timers by deadline. It needs no daemon. */
#include <inttypes.h>
#include <string.h>

#include "core/nanos.h"
#include "io/cli/attach.h"
#include "io/cli/clocks.h"
#include "io/cli/commands.h"
#include "io/cli/details.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/values.h"

enum { BATCH = 256, CLOCKS = DUE_TAI + 1 };

/* Only this much of each timer is kept for sorting. The rest is looked up as it is printed. */
struct entry {
    int64_t utc_ns;
    due_timer timer;
};

struct listing {
    due_client *client;
    bool json;
    int64_t now_utc_ns;
    int64_t clock_offset_ns[CLOCKS];
    struct entry *entries;
    size_t count;
};

static int64_t in_utc(const struct listing *listing, const due_spec *spec, int64_t ns)
{
    return shift_time(ns, -listing->clock_offset_ns[spec->clock % CLOCKS]);
}

static int collect(struct listing *listing, const due_channel *channel)
{
    static due_info batch[BATCH];
    uint64_t cursor = 0;
    for (size_t capacity = 0;;) {
        int count = channel ? due_list(listing->client, *channel, &cursor, batch, BATCH)
                            : due_list_all(listing->client, &cursor, batch, BATCH);
        if (count <= 0)
            return count < 0 ? report_error(count) : EXIT_SUCCESS;
        if (listing->count + BATCH > capacity) {
            capacity = 2 * capacity + BATCH;
            struct entry *larger = reallocarray(listing->entries, capacity, sizeof *larger);
            if (!larger)
                return report_failure("out of memory");
            listing->entries = larger;
        }
        for (const due_info *info = batch; info < batch + count; info++)
            listing->entries[listing->count++] =
                (struct entry){in_utc(listing, &info->spec, info->spec.at), info->timer};
    }
}

static int by_deadline(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->utc_ns != b->utc_ns)
        return a->utc_ns < b->utc_ns ? -1 : 1;
    return (a->timer > b->timer) - (a->timer < b->timer);
}

static void print_as_json(const struct listing *listing, const due_info *info, const char *channel,
                          const struct detail *details)
{
    const due_spec *spec = &info->spec;
    int64_t utc_ns = in_utc(listing, spec, spec->at);
    json_object *object = json_object_new_object();
    json_add_timer(object, info->timer);
    json_add_text(object, "channel", channel);
    json_add_uint(object, "tag", spec->tag);
    json_add_int(object, "at_ns", spec->at);
    json_add_text(object, "clock", clock_name(spec->clock));
    json_add_text(object, "time", utc_ns == DUE_NEVER ? NULL : format_time(utc_ns, VALUE_TEXT));
    json_add_payload(object, spec->payload, spec->payload_size);
    json_add_details(object, details);
    if (spec->until)
        json_add_int(object, "until_ns", spec->until);
    print_json(object);
}

static void print_as_row(const struct listing *listing, const due_info *info, const char *channel,
                         const struct detail *details)
{
    const due_spec *spec = &info->spec;
    int64_t utc_ns = in_utc(listing, spec, spec->at);
    int64_t left_ns = shift_time(utc_ns, -listing->now_utc_ns);
    bool never = utc_ns == DUE_NEVER;
    printf("%-19" PRIu64 "  %-24s  %9s  %-9s  ", info->timer,
           never ? "never" : format_time(utc_ns - utc_ns % MILLISECOND, VALUE_TEXT),
           never ? "-" : format_duration(left_ns, VALUE_TEXT), clock_name(spec->clock));
    print_text(stdout, channel, strlen(channel));
    printf("  tag=%" PRIu64, spec->tag);
    if (spec->until)
        printf(" until=%s", format_time(in_utc(listing, spec, spec->until), VALUE_TEXT));
    print_details(details, spec->payload, spec->payload_size);
}

static void print_timer(const struct listing *listing, const due_info *info)
{
    const due_spec *spec = &info->spec;
    const struct detail details[] = {
        {"key", DETAIL_NUMBER, spec->key},
        {"group", DETAIL_NUMBER, spec->group},
        {"every", DETAIL_DURATION, (uint64_t)spec->every},
        {"calendar", DETAIL_MARK, info->has_calendar},
        {"count", DETAIL_NUMBER, spec->count},
        {"occurrence", DETAIL_NUMBER, info->occurrence},
        {"each_period", DETAIL_MARK, spec->flags & DUE_EACH_PERIOD},
        {"urgent", DETAIL_MARK, spec->flags & DUE_URGENT},
        {"durable", DETAIL_MARK, spec->flags & DUE_DURABLE},
        {"fire_on_exit", DETAIL_MARK, spec->flags & DUE_FIRE_ON_EXIT},
        {"cancel_on_exit", DETAIL_MARK, spec->flags & DUE_CANCEL_ON_EXIT},
        {"late_limit", DETAIL_DURATION, (uint64_t)spec->late_limit},
        {"ack", DETAIL_MARK, spec->flags & DUE_ACK},
        {"lease", DETAIL_DURATION, (uint64_t)spec->lease},
        {"held", DETAIL_MARK, info->held},
        {"deliveries", DETAIL_NUMBER, info->deliveries},
        {0},
    };
    char channel[DUE_NAME_MAX + 1];
    bool named = due_channel_name(listing->client, spec->to, channel) >= 0;
    (listing->json ? print_as_json : print_as_row)(listing, info, named ? channel : "?", details);
}

static int print_all(const struct listing *listing)
{
    if (listing->count == 0)
        return EXIT_SUCCESS;
    static char buffer[1 << 16]; /* as large as a pipe: fewer writes, and fewer wake-ups */
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    qsort(listing->entries, listing->count, sizeof *listing->entries, by_deadline);
    if (!listing->json)
        printf("%-19s  %-24s  %9s  %-9s  CHANNEL\n", "TIMER", "DEADLINE", "IN", "CLOCK");
    for (size_t i = 0; i < listing->count && !ferror(stdout); i++) {
        due_info info;
        int code = due_lookup(listing->client, listing->entries[i].timer, &info);
        if (code >= 0)
            print_timer(listing, &info);
        else if (code != DUE_ENOTPENDING)
            return report_error(code);
    }
    return EXIT_SUCCESS;
}

int command_list(int argc, char **argv)
{
    const char *instance = NULL;
    struct listing listing = {0};
    const struct usage usage = {
        "[CHANNEL]", "Prints the pending and held timers, earliest first. Needs no daemon.", 0, 1,
        (struct flag[]){NAME_FLAG(&instance), JSON_FLAG(&listing.json), {0}}};
    const char *channel_name = *parse_arguments(argc, argv, &usage);

    SCOPED_CLIENT *client = NULL;
    due_channel channel;
    int code = due_open(instance, NULL, &(due_options){.flags = DUE_OPEN_INSPECT | DUE_OPEN_LAZY},
                        &client);
    if (code >= 0 && channel_name)
        code = due_find_channel(client, channel_name, &channel);
    if (code < 0)
        return report_refusal(code);

    listing.client = client;
    listing.now_utc_ns = due_now_on(NULL, DUE_UTC);
    for (uint32_t clock = 0; clock < CLOCKS; clock++)
        listing.clock_offset_ns[clock] = clock_offset(clock);
    int status = collect(&listing, channel_name ? &channel : NULL);
    if (!status)
        status = print_all(&listing);
    free(listing.entries);
    return status;
}

/* duering replay: checks a recording on the simulated clock, or exports it as JSON lines. */
#include "io/record/replay.h"

#include <inttypes.h>

#include "io/cli/attach.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/values.h"
#include "io/record/export.h"

static const char *const kind_names[DIFFERENCE_KINDS] = {"missing", "extra", "early",
                                                         "out_of_order", "other_result"};

struct listing {
    uint32_t room;
    json_object *array; /* NULL for text */
};

static void list_difference(const struct difference *difference, void *context)
{
    struct listing *listing = context;
    const char *kind = kind_names[difference->kind],
               *time = format_time(difference->utc, VALUE_TEXT);
    if (!listing->room)
        return;
    listing->room--;
    if (!listing->array) {
        printf("%s %s: timer %" PRIu64 " on %s: %s\n", time, kind, difference->timer,
               difference->channel, difference->what);
        return;
    }
    json_object *object = json_object_new_object();
    json_add_text(object, "kind", kind);
    json_add_text(object, "time", time);
    json_add_timer(object, difference->timer);
    json_add_text(object, "channel", difference->channel);
    json_add_text(object, "what", difference->what);
    json_object_array_add(listing->array, object);
}

static void print_as_json(const struct recording *recording, const struct replay *replay,
                          uint64_t total, json_object *listed)
{
    json_object *object = json_object_new_object();
    json_add_recording(object, recording);
    json_add_uint(object, "checked", replay->checked);
    json_add_uint(object, "order_checked", replay->order_checked);
    json_add_uint(object, "unchecked", replay->unchecked);
    json_add_uint(object, "differences", total);
    for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
        json_add_uint(object, kind_names[kind], replay->differences[kind]);
    json_object_object_add(object, "listed", json_object_get(listed));
    print_json(object);
}

static void print_as_text(const struct recording *recording, const struct replay *replay,
                          uint64_t total)
{
    print_recording(recording);
    printf("replay     checked %" PRIu64 ", for order too %" PRIu64 ", unchecked %" PRIu64 "\n",
           replay->checked, replay->order_checked, replay->unchecked);
    printf("result     differences %" PRIu64, total);
    for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
        if (replay->differences[kind])
            printf(", %s %" PRIu64, kind_names[kind], replay->differences[kind]);
    putchar('\n');
}

static bool check(struct recording *recording, const char *path, bool json, uint32_t limit)
{
    static struct replay replay;
    struct listing listing = {limit, json ? json_object_new_array() : NULL};
    uint64_t total = 0;
    replay.report = list_difference;
    replay.context = &listing;
    recording->visit = replay_record;
    recording->context = &replay;
    bool read = recording_read_directory(recording, path);
    replay_finish(&replay);
    replay.context = NULL;
    for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
        total += replay.differences[kind];
    if (read && json)
        print_as_json(recording, &replay, total, listing.array);
    else if (read)
        print_as_text(recording, &replay, total);
    json_object_put(listing.array);
    if (total && flush_output())
        report_failure("the recording differs from its replay");
    return read && !total;
}

int command_replay(int argc, char **argv)
{
    bool json = false, export = false;
    uint32_t limit = 20;
    const struct usage usage = {
        "DIR",
        "Runs the recording that `serve --record-dir DIR` made through the simulated clock.\n"
        "Exits 1 if the two differ, or if a file is damaged.",
        1, 1,
        (struct flag[]){
            {"export", FLAG_SWITCH, &export, NULL, "print each record as a line of JSON instead"},
            {"limit", FLAG_U32, &limit, "N", "differences to list (default: 20); all are counted"},
            JSON_FLAG(&json),
            {0},
        }};
    const char *path = parse_arguments(argc, argv, &usage)[0];
    __attribute__((cleanup(recording_free))) struct recording recording = {.visit = export_record};
    bool good =
        export ? recording_read_directory(&recording, path) : check(&recording, path, json, limit);
    return good && !recording.damaged ? EXIT_SUCCESS : EXIT_FAILURE;
}

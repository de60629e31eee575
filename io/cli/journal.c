/* duering journal: check a state directory, or salvage a damaged one. Neither needs an instance. */
#include <inttypes.h>
#include <string.h>

#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/journal/directory.h"
#include "io/journal/salvage.h"

enum action { ACTION_CHECK, ACTION_SALVAGE };

static void print_as_json(const struct contents *contents, const char *kept)
{
    json_object *object = json_object_new_object();
    json_add_uint(object, "format", contents->header.version);
    json_add_uint(object, "bytes", contents->file_size);
    json_add_uint(object, "commits", contents->commits);
    json_add_uint(object, "timers", contents->timers);
    json_add_uint(object, "channels", contents->channel_count);
    json_add_uint(object, "torn_bytes", contents->torn.to - contents->torn.from);
    json_add_uint(object, "damaged_places", contents->damaged_places);
    json_add_uint(object, "damaged_bytes", contents->damaged_bytes);
    if (contents->damaged_places)
        json_add_uint(object, "first_damage", contents->first_damage.from);
    if (*kept)
        json_add_text(object, "kept_as", kept);
    print_json(object);
}

static void print_as_text(const struct contents *contents, const char *kept)
{
    printf("bytes      %" PRIu64 "\n", contents->file_size);
    printf("commits    %" PRIu64 "\n", contents->commits);
    printf("timers     %" PRIu64 "\n", contents->timers);
    printf("channels   %" PRIu32 "\n", contents->channel_count);
    if (contents->torn.to)
        printf("torn tail  %" PRIu64 " bytes at byte %" PRIu64 ": a commit that was cut short\n",
               contents->torn.to - contents->torn.from, contents->torn.from);
    if (contents->damaged_places)
        printf("damage     %" PRIu64 " bytes in %" PRIu64 " place%s, the first at byte %" PRIu64
               "\n",
               contents->damaged_bytes, contents->damaged_places,
               contents->damaged_places == 1 ? "" : "s", contents->first_damage.from);
    else
        puts("damage     none");
    if (*kept)
        printf("Salvaged, and the damaged file is kept as %s. Arms in the damaged bytes are lost, "
               "and cancels there are undone: check `duering list` before readers attach.\n",
               kept);
}

static int replace(const struct state_directory *directory, const struct contents *contents,
                   char kept[NAME_MAX])
{
    struct real_disk disk;
    int code = directory_keep_damaged(directory, kept);
    if (code < 0)
        return report_error(code);
    real_disk_open(&disk, directory->file);
    int error = salvage(contents, &disk.disk);
    real_disk_close(&disk);
    return error < 0 ? report_failure("writing a new journal in %s: %s", directory->path,
                                      strerror(-error))
                     : EXIT_SUCCESS;
}

static int act(enum action action, const struct state_directory *directory,
               const struct contents *contents, bool json)
{
    char kept[NAME_MAX] = "";
    bool salvages = action == ACTION_SALVAGE && contents->damaged_places;
    if (salvages && replace(directory, contents, kept) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    (json ? print_as_json : print_as_text)(contents, kept);
    int code = salvages ? 0 : contents_check(contents, directory->path);
    return code < 0 ? report_error(code) : EXIT_SUCCESS;
}

int command_journal(int argc, char **argv)
{
    const char *path = NULL;
    enum action action = ACTION_CHECK;
    bool json = false;
    const struct usage usage = {
        .synopsis = "check|salvage --state-dir DIR",
        .description =
            "check reads a journal, and exits 1 if it is damaged. salvage writes a new "
            "one from all\nthat can still be read, and keeps the damaged file beside it.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (struct flag[]){{"state-dir", FLAG_TEXT, &path, "DIR", "as given to duering serve",
                                  .positive = true},
                                 JSON_FLAG(&json),
                                 {0}},
    };
    char **operands = parse_arguments(argc, argv, &usage);
    take_operand(&(struct flag){"action", FLAG_CHOICE, &action, "check|salvage"}, operands[0]);
    if (!path)
        return usage_error("give --state-dir");

    struct state_directory directory;
    struct contents contents = {0};
    int code = directory_open(&directory, path, false);
    if (code == 0 && action == ACTION_SALVAGE)
        code = directory_lock(&directory);
    if (code == 0)
        code = contents_read(&contents, directory.file, directory.path);
    /* A daemon's commits may have overtaken our reading, which looks like a hole. */
    if (code == 0 && contents.damaged_places) {
        contents_free(&contents);
        code = contents_read(&contents, directory.file, directory.path);
    }
    int status = code < 0 ? report_error(code) : act(action, &directory, &contents, json);
    contents_free(&contents);
    directory_close(&directory);
    return status;
}

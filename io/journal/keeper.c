#include "io/journal/keeper.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "io/daemon/clocks.h"
#include "io/daemon/log.h"
#include "io/daemon/storage.h"
#include "io/journal/restore.h"
#include "io/pace/side_thread.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"
#include "shm/segment/futex.h"

#define UNASKED_COMMIT_NS (100 * MILLISECOND)
#define UNASKED_RETRY_NS SECOND

void keeper_init(struct keeper *keeper)
{
    keeper->directory.file = -1;
    sched_getaffinity(0, sizeof keeper->cpus, &keeper->cpus);
}

static bool has_directory(const struct keeper *keeper)
{
    return keeper->directory.file >= 0;
}

/* Without --state-dir, an instance that has a journal keeps it: its clients count on that. */
static int open_for_live(struct state_directory *directory, const char *state_dir,
                         const struct instance *instance, const struct segment *segment)
{
    char recorded[PATH_MAX];
    recorded_directory(segment, recorded);
    if (!state_dir && !*recorded)
        return 0;
    int status = directory_open(directory, state_dir ? state_dir : recorded, state_dir);
    if (status < 0 && !state_dir)
        return failf(status, "instance %s has durable timers, and needs a --state-dir: %s",
                     instance->name, due_explain(status));
    return status < 0 ? status : directory_check_live(directory, instance, segment);
}

int keeper_check(const char *state_dir, const struct instance *instance,
                 const struct segment *segment)
{
    struct state_directory directory = {.file = -1};
    int status = open_for_live(&directory, state_dir, instance, segment);
    directory_close(&directory);
    return status;
}

static int enlist(const struct keeper *keeper, const struct segment *segment)
{
    struct journal_status *status = segment->journal;
    if (!LOAD(status->lineage) && getrandom(&status->lineage, sizeof status->lineage, 0) < 0)
        return fail_errno("naming the journal");
    memcpy(status->directory, keeper->directory.path, strlen(keeper->directory.path) + 1);
    STORE(segment->pulse->durable, 1);
    return 0;
}

int keeper_adopt(struct keeper *keeper, const char *state_dir, const struct instance *instance,
                 const struct segment *segment)
{
    int status = open_for_live(&keeper->directory, state_dir, instance, segment);
    if (status < 0 || !has_directory(keeper) || (status = directory_lock(&keeper->directory)) < 0)
        return status;
    if (!state_dir)
        daemon_log("keeping the instance's state directory, %s", keeper->directory.path);
    return enlist(keeper, segment);
}

int keeper_load(struct keeper *keeper, const struct daemon_settings *settings,
                struct geometry *geometry)
{
    struct state_directory *directory = &keeper->directory;
    struct contents *contents = &keeper->contents;
    *geometry = settings_geometry(settings, DEFAULT_GEOMETRY);
    if (!settings->state_dir)
        return 0;
    int status = directory_open(directory, settings->state_dir, true);
    if (status < 0 || (status = directory_check_writable(directory)) < 0 ||
        (status = directory_lock(directory)) < 0)
        return status;
    if ((status = contents_read(contents, directory->file, directory->path)) == DUE_ENOSTATE)
        return 0;
    if (status < 0 || (status = contents_check(contents, directory->path)) < 0 ||
        (status = directory_check_unclaimed(directory, &contents->header)) < 0)
        return status;
    *geometry = settings_geometry(settings, restore_geometry(contents, DEFAULT_GEOMETRY));
    return restore_check_room(contents, *geometry);
}

int keeper_restore(struct keeper *keeper, const struct segment *segment)
{
    const struct contents *contents = &keeper->contents;
    if (!contents->bytes)
        return has_directory(keeper) ? enlist(keeper, segment) : 0;
    int status = restore(contents, segment, clocks_measure().utc);
    if (status < 0)
        return status;
    if (contents->torn.to)
        daemon_log("%s/" JOURNAL_FILE " has a torn tail: left out %" PRIu64
                   " bytes at byte %" PRIu64 ", a commit that was cut short",
                   keeper->directory.path, contents->torn.to - contents->torn.from,
                   contents->torn.from);
    daemon_log("restored %" PRIu64 " durable timer%s from %s", contents->timers,
               contents->timers == 1 ? "" : "s", keeper->directory.path);
    for (uint32_t number = 1; number <= contents->channel_count; number++)
        segment->channels[number].declared_at = read_clock(CLOCK_MONOTONIC);
    segment->journal->parent_lineage = contents->header.lineage;
    return enlist(keeper, segment);
}

/* ---- The thread ---- */

/* The segment has all that a damaged file had, but someone should still look at that disk. */
static void study_old_journal(struct keeper *keeper)
{
    const struct state_directory *directory = &keeper->directory;
    struct contents *contents = &keeper->contents;
    char kept[NAME_MAX];
    if (contents->bytes || contents_read(contents, directory->file, directory->path) == 0)
        tracker_inherit(&keeper->journal.tracker, contents);
    if (contents->damaged_places && directory_keep_damaged(directory, kept) == 0)
        daemon_log("%s/" JOURNAL_FILE " is damaged at byte %" PRIu64
                   ": keeping it as %s, and writing a new one from shared memory",
                   directory->path, contents->first_damage.from, kept);
    contents_free(contents);
}

/* Writes to a file that has lost its name succeed, and no reboot would find them. */
static void notice_removal(struct keeper *keeper)
{
    const struct writer *file = &keeper->journal.file;
    if (!writer_is_open(file) || real_disk_names(&keeper->disk, file->file))
        return;
    daemon_log("%s/" JOURNAL_FILE " was removed or replaced: writing a new one from shared memory",
               keeper->directory.path);
    journal_start_over(&keeper->journal);
}

static int commit(struct keeper *keeper, struct clock_offsets *offsets, bool seal)
{
    struct journal_status *status = keeper->journal.tracker.segment.journal;
    int64_t start = read_clock(CLOCK_MONOTONIC);
    uint64_t commits = LOAD(status->commits);
    int earlier_error = -LOAD(status->error);
    if (!LOAD(status->behind_since))
        STORE(status->behind_since, start);
    if (clocks_have_stepped(offsets))
        *offsets = clocks_measure();
    notice_removal(keeper);
    int error = (seal ? journal_seal : journal_commit)(&keeper->journal, offsets->utc);
    if (!error)
        STORE(status->behind_since, 0);
    if (LOAD(status->commits) != commits)
        STORE(status->commit_ns, read_clock(CLOCK_MONOTONIC) - start);
    if (error && error != earlier_error)
        daemon_log("cannot write the journal in %s: %s; timers go on, and due_sync fails",
                   keeper->directory.path, strerror(-error));
    if (!error && earlier_error)
        daemon_log("the journal in %s is up to date again", keeper->directory.path);
    return error;
}

static void *run(void *argument)
{
    struct keeper *keeper = argument;
    struct journal *journal = &keeper->journal;
    uint32_t *bell = &journal->tracker.segment.sync->bell;
    struct clock_offsets offsets = clocks_measure();
    real_disk_open(&keeper->disk, keeper->directory.file);
    study_old_journal(keeper);
    for (bool asked = true, last = false; !last;) {
        uint32_t rung = LOAD_ACQUIRE(*bell); /* pairs with futex_ring */
        last = LOAD(keeper->stopping);
        int error = commit(keeper, &offsets, !asked);
        if (last || journal_compact_some(journal))
            continue;
        bool rests = LOAD(keeper->resting) && !journal->needs_seal;
        futex_await(bell, rung, error ? UNASKED_RETRY_NS : rests ? NEVER : UNASKED_COMMIT_NS);
        asked = LOAD(*bell) != rung;
    }
    if (journal->needs_seal && writer_is_open(&journal->file))
        commit(keeper, &offsets, true);
    real_disk_close(&keeper->disk);
    return NULL;
}

int keeper_start(struct keeper *keeper, const struct instance *instance,
                 const struct segment *segment, int firing_cpu, bool firing_spins)
{
    if (!has_directory(keeper))
        return 0;
    int status = journal_open(&keeper->journal, segment, &keeper->disk.disk, instance->path);
    if (status < 0 ||
        (status = side_thread_start(&keeper->thread, "duering-journal",
                                    side_thread_cpus(&keeper->cpus, firing_cpu, firing_spins), run,
                                    keeper)) < 0)
        return status;
    keeper->runs = true;
    return 0;
}

void keeper_rest(struct keeper *keeper, bool resting)
{
    if (!keeper->runs)
        return;
    STORE(keeper->resting, resting);
    futex_ring(&keeper->journal.tracker.segment.sync->bell);
}

void keeper_close(struct keeper *keeper)
{
    if (keeper->runs) {
        STORE(keeper->stopping, true);
        futex_ring(&keeper->journal.tracker.segment.sync->bell);
        pthread_join(keeper->thread, NULL);
    }
    keeper->runs = false;
    journal_close(&keeper->journal);
    contents_free(&keeper->contents);
    directory_close(&keeper->directory);
}

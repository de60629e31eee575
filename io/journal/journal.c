#include "io/journal/journal.h"

#include <stdio.h>

#include "shm/segment/futex.h"

enum { SLACK_BYTES = 4 << 20, SLICE_BYTES = 512 << 10 };

int journal_open(struct journal *journal, const struct segment *segment, struct disk *disk,
                 const char *instance_path)
{
    struct geometry sizes = segment->geometry;
    *journal = (struct journal){
        .disk = disk,
        .header = {.lineage = LOAD(segment->journal->lineage),
                   .timers = sizes.timers,
                   .clients = sizes.clients,
                   .channels = sizes.channels},
        .slack_bytes = SLACK_BYTES,
        .slice_bytes = SLICE_BYTES,
    };
    snprintf(journal->header.instance_path, sizeof journal->header.instance_path, "%s",
             instance_path);
    return tracker_open(&journal->tracker, segment, &journal->file, &journal->draft);
}

void journal_start_over(struct journal *journal)
{
    writer_close(&journal->draft);
    writer_close(&journal->file);
}

void journal_close(struct journal *journal)
{
    journal_start_over(journal);
    tracker_close(&journal->tracker);
}

static struct journal_status *status_of(const struct journal *journal)
{
    return journal->tracker.segment.journal;
}

static int begin_draft(struct journal *journal)
{
    int error = writer_open(&journal->draft, journal->disk, &journal->header);
    if (error < 0)
        return error;
    journal->draft.utc_offset = journal->utc_offset;
    journal->copied = 0;
    tracker_forget_names(&journal->tracker);
    return 0;
}

/* The journal carries on, and grows a while before the next try. */
static void abandon_compaction(struct journal *journal)
{
    writer_close(&journal->draft);
    journal->compact_from = journal->file.written + journal->slack_bytes;
    COUNT(status_of(journal)->failures, 1);
}

static int install_draft(struct journal *journal)
{
    int error = writer_install(&journal->draft);
    if (error < 0)
        return error;
    writer_close(&journal->file);
    journal->file = journal->draft;
    journal->draft = (struct writer){0};
    journal->compact_from = 0;
    journal->needs_seal = false;
    COUNT(status_of(journal)->commits, 1);
    return 0;
}

static int finish_compaction(struct journal *journal)
{
    int error = install_draft(journal);
    if (error < 0 && journal->draft.is_draft) {
        abandon_compaction(journal);
        return 0;
    }
    COUNT(status_of(journal)->compactions, error == 0);
    return error;
}

static int pass(struct journal *journal)
{
    tracker_pass(&journal->tracker);
    bool whole = !journal->tracker.out_of_memory;
    journal->tracker.out_of_memory = false;
    return whole ? 0 : -ENOMEM;
}

static int rewrite(struct journal *journal)
{
    int error = begin_draft(journal);
    if (error < 0)
        return error;
    tracker_record_all(&journal->tracker);
    return (error = pass(journal)) < 0 ? error : install_draft(journal);
}

static int append(struct journal *journal, bool even_if_empty)
{
    uint64_t records = journal->tracker.records;
    int error = pass(journal);
    bool changed = journal->tracker.records != records;
    if (error == 0 && (changed || even_if_empty)) {
        error = writer_commit(&journal->file);
        journal->needs_seal = changed;
        COUNT(status_of(journal)->commits, error == 0);
    }
    bool copied = journal->copied == journal->header.timers && writer_is_open(&journal->draft);
    return error == 0 && copied ? finish_compaction(journal) : error;
}

static void report(struct journal *journal, uint64_t ticket, int error)
{
    struct journal_status *status = status_of(journal);
    uint64_t *answered = error ? &status->refused : &status->synced;
    bool awaited = LOAD(*answered) != ticket;
    /* Both releases pair with due_sync_poll, so that a refusal is never seen without its cause. */
    if (error) {
        STORE(status->error, -error);
        COUNT(status->failures, 1);
        STORE_RELEASE(*answered, ticket);
    } else {
        STORE(status->bytes, journal->file.file_size);
        STORE(status->timers, journal->tracker.timers);
        STORE_RELEASE(*answered, ticket);
        STORE_RELEASE(status->error, 0);
    }
    if (awaited)
        futex_ring(&status->progress);
}

static int commit(struct journal *journal, int64_t utc_offset, bool even_if_empty)
{
    /* Pairs with due_sync_start: the marks that were set before these tickets are in view. */
    uint64_t ticket = LOAD_ACQUIRE(journal->tracker.segment.sync->tickets);
    even_if_empty |= utc_offset != journal->utc_offset;
    journal->utc_offset = journal->file.utc_offset = journal->draft.utc_offset = utc_offset;
    int error = writer_is_open(&journal->file) ? append(journal, even_if_empty) : rewrite(journal);
    /* After a failed sync the kernel may call lost pages clean, so no later one proves anything. */
    if (error < 0)
        journal_start_over(journal);
    report(journal, ticket, error);
    return error;
}

int journal_commit(struct journal *journal, int64_t utc_offset)
{
    return commit(journal, utc_offset, false);
}

int journal_seal(struct journal *journal, int64_t utc_offset)
{
    return commit(journal, utc_offset, journal->needs_seal);
}

static bool compaction_is_due(const struct journal *journal)
{
    uint64_t names = journal->header.channels * sizeof(struct channel_record);
    uint64_t size = journal->file.written;
    return writer_is_open(&journal->file) && size >= journal->compact_from &&
           size > 2 * journal->tracker.timer_bytes + names + journal->slack_bytes;
}

bool journal_compact_some(struct journal *journal)
{
    struct writer *draft = &journal->draft;
    if (!writer_is_open(draft) && !compaction_is_due(journal))
        return false;
    int error = writer_is_open(draft) ? 0 : begin_draft(journal);
    if (error == 0) {
        journal->copied = tracker_copy(&journal->tracker, journal->copied, journal->slice_bytes);
        error = journal->copied < journal->header.timers ? writer_sync(draft) : draft->error;
    }
    if (error < 0)
        abandon_compaction(journal);
    return error == 0;
}

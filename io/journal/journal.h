/*
 * Keeps one file in step with a live segment, and answers tickets. It has no thread, clock or
 * directory of its own, so that tests can drive it through every failure.
 *
 * Compaction copies the pending timers into a draft, a slice at a time, while commits go to both
 * files. With no journal open, at the start and after a failure, a commit writes a whole new one.
 */
#pragma once

#include "io/journal/tracker.h"

struct journal {
    struct disk *disk;
    struct file_header header;
    struct tracker tracker;
    struct writer file, draft;
    uint64_t slack_bytes; /* it compacts when the file is this much over twice its timers */
    uint64_t slice_bytes;
    uint64_t compact_from; /* nor before the file has this size, once a compaction has failed */
    uint32_t copied;       /* the draft has the slots before this one */
    int64_t utc_offset;    /* in the last commit */
    bool needs_seal;
};

int journal_open(struct journal *journal, const struct segment *segment, struct disk *disk,
                 const char *instance_path);
void journal_close(struct journal *journal);

/* Gives the files up, so that the next commit writes a whole new one. */
void journal_start_over(struct journal *journal);

/* Puts every change so far on disk, and answers the tickets so far. Returns 0 or -errno. */
int journal_commit(struct journal *journal, int64_t utc_offset);

/* The same, but writes an empty commit if need be: only a later one proves that one was whole. */
int journal_seal(struct journal *journal, int64_t utc_offset);

/* Does one slice, if a compaction is due or under way. If so, a commit should follow soon. */
bool journal_compact_some(struct journal *journal);

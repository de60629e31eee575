/* Reads a journal file, which may hold anything, into the state that its whole commits give. */
#pragma once

#include "io/journal/format.h"

struct span {
    uint64_t from, to;
};

struct contents {
    struct file_header header; /* if it is damaged: zeros, but for the salt */
    bool header_is_whole;
    uint64_t file_size, commits;
    int64_t utc_offset;

    /* The records are those of every whole frame, before and after any damage. */
    uint64_t damaged_places, damaged_bytes;
    struct span first_damage;
    struct span torn; /* the last commit, if it was cut short; it is left out */

    uint64_t timers;
    uint32_t channel_count;
    const struct channel_record **channels; /* by number; NULL where damage took one */
    const struct record *closed_groups;     /* may be NULL */

    char *bytes; /* the file, whose records move to the front */
    size_t records_size, heirs_from;
    uint64_t *latest; /* by slot: where its timer's record is, plus one; or 0 */
};

/* Damage is no failure here: ask contents_check. A newer version is. Always contents_free. */
int contents_parse(struct contents *contents, const void *bytes, size_t size);

/* The same for a state directory's journal. DUE_ENOSTATE if there is none. */
int contents_read(struct contents *contents, int directory, const char *directory_path);

/* Only the header, which takes no time. */
int contents_read_header(struct contents *contents, int directory, const char *directory_path);

void contents_free(struct contents *contents);

/* Fails, naming the place and the way forward, if the file is damaged. */
int contents_check(const struct contents *contents, const char *directory_path);

/* The pending timers in the order written, and then NULL. Start with `*cursor` at 0. */
const struct timer_record *contents_next(const struct contents *contents, size_t *cursor);

/*
 * The index from (channel, key) to slot. An entry is added and removed only by its slot's holder.
 *
 * A key stays unique without a lock: an armer adds its entry, turns its slot to KEYING, and only
 * then looks for rivals. Of two armers at least one sees the other, and knocks it back to RESERVED
 * so that it has to look again. Nobody waits for a rival, which may be stopped or dead.
 */
#pragma once

#include "shm/segment/table.h"

enum { KEY_BUCKET_ENTRIES = 16 };

/* A key may go into either of two buckets, and at most half of all entries are in use. */
static inline uint32_t key_buckets_for(uint32_t timers)
{
    return timers * 2 / KEY_BUCKET_ENTRIES + 2;
}

/* Both take the key and the channel from the slot. */
int key_insert(const struct segment *segment, uint32_t index);
void key_remove(const struct segment *segment, uint32_t index);

/* The pending timer that has the key, or 0. */
uint64_t key_find(const struct segment *segment, uint32_t channel, uint64_t key);

/* The same, but also knocks back every armer of the key, other than the one in slot `own`. */
uint64_t key_contest(struct holder *holder, uint32_t channel, uint64_t key, uint32_t own);

struct timer;

/* Reads the key's timer or, in the middle of a DUE_REPLACE, the one that is about to be. */
bool key_heir(const struct segment *segment, uint32_t channel, uint64_t key, struct timer *timer);

/*
 * Arms a slot that is in the index and whose control word is `keying`, first cancelling the key's
 * timer if `replace`. Returns 0, 1 if it was knocked back, or DUE_EEXIST and the other timer.
 */
int key_settle(struct holder *holder, uint32_t index, uint64_t keying, bool replace,
               uint64_t *other);

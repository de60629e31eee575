/*
 * Turns what has changed in a live segment into records. It knows what it has said of each slot,
 * reads without locks, and writes nothing shared but marks, so no client ever waits for it.
 *
 * A pass is not an instant. It may see a key's old timer gone, and not the one that replaces it,
 * whose slot it has passed or whose armer is stopped. So it looks each such key up afterwards, and
 * records what it finds as an heir, anew in each pass until the timer is seen in its slot.
 */
#pragma once

#include "io/journal/contents.h"
#include "io/journal/writer.h"

/* What the journal says of one slot. */
struct tracked {
    uint64_t control; /* 0: no timer */
    int64_t at;
    uint64_t key;
    uint32_t size; /* of its record */
    uint16_t channel;
    bool stale; /* record it again, even if it looks the same */
};

struct lost_key {
    uint64_t key, channel;
};

struct tracker {
    struct segment segment;
    struct writer *journal, *draft; /* records go to whichever are open */
    uint64_t records;               /* how many passes have written */
    uint64_t timers, timer_bytes;   /* that are pending */
    bool out_of_memory;             /* the last pass is not to be committed */

    struct tracked *slots;
    uint64_t *occupied, *grouped; /* a bit for each slot */
    struct sweep sweep;
    uint64_t group_epoch, closed_digest;
    uint8_t *channels; /* by number: 0 if unrecorded, or else 1 + read_by_application */
    struct lost_key *lost;
    size_t lost_count, lost_room;
    bool has_heirs;
    struct record *scratch;
    void *memory;
    size_t memory_size;
};

int tracker_open(struct tracker *tracker, const struct segment *segment, struct writer *journal,
                 struct writer *draft);
void tracker_close(struct tracker *tracker);

/* Learns the keys of the journal that is being replaced, so that none is lost in mid-replace. */
void tracker_inherit(struct tracker *tracker, const struct contents *contents);

/* Records every change that was made before the call. */
void tracker_pass(struct tracker *tracker);

/* Records every timer, trusting no mark and nothing said before. A pass must follow. */
void tracker_record_all(struct tracker *tracker);

/* Makes the next pass record the channels and the closed groups, changed or not. */
void tracker_forget_names(struct tracker *tracker);

/* Copies about `bytes` of timers, from slot `first` on, to the draft. Returns the next slot. */
uint32_t tracker_copy(struct tracker *tracker, uint32_t first, uint64_t bytes);

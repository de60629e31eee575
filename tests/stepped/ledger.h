/*
 * The oracle: a record of every timer, and of what each call has told its caller. A call that is in
 * flight, or whose client was killed in it, may have taken effect or not.
 */
#pragma once

#include "tests/stepped/world.h"

enum { MOST_RECORDS = 1024, MOST_DEADLINES = 16, MOST_PAYLOAD = 160 };

/* Moments are 0 until they have happened. */
struct record {
    due_spec spec; /* with an absolute `at`, and the record's number as tag */
    due_timer id;
    uint32_t life; /* of the client that armed it */
    uint64_t armed, refused;
    uint64_t touched; /* when a call on it last began or ended */
    uint64_t gone;    /* no call that begins after this may find it */
    uint32_t calls_in_flight;
    bool dawdled; /* its arm took so long that it went by an old pulse, and waits for a tick */
    bool ended;   /* by a last delivery, a cancel or an acknowledgement */
    bool excused; /* it may have ended without anyone being told */
    bool unsure;  /* a killed reader may have taken one of its events */
    uint32_t deadline_count;
    struct deadline {
        int64_t at;
        uint64_t set, superseded;
        bool refused;
    } deadlines[MOST_DEADLINES];
    struct delivery {
        uint64_t occurrence, missed;
        uint32_t count, life;
        int64_t polled_ns;
    } last;
};

extern struct record records[MOST_RECORDS];
extern uint32_t record_count;

void ledger_open(void);
void fill_payload(uint64_t tag, char out[MOST_PAYLOAD]);

/* False if the call cannot be made, as its timer has no id yet. Makes its times absolute. */
bool ledger_begin(struct party *actor, struct call *call);
void ledger_end(struct party *actor, const struct call *call, int status, due_timer id);
void ledger_delivered(const struct party *reader, const due_event *event);
void ledger_killed(struct party *actor);
void ledger_life_is_over(uint32_t life);

bool life_is_ending(uint32_t life);
int64_t latest_deadline(const struct record *record);

/* Reads the slot without a pause. False unless the timer is pending and not void. */
bool peek(uint32_t index, struct timer *timer);
bool is_pending(const struct record *record);

static inline bool comes_once(const struct record *record)
{
    return !record->spec.every && !(record->spec.flags & DUE_ACK);
}

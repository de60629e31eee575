/*
 * The books that every workload keeps, so that a lost, repeated or early timer shows. The handler
 * only notes what fired; ledger_settle checks it later, outside the timed part where it can be.
 *
 * Ids below `working` are the workload's. The `pending` ids above them are the background.
 */
#pragma once

#include "bench/subjects/subject.h"

/* No run lasts long enough for a background timer to fire. */
#define BACKGROUND_MIN_NS (600 * SECOND)
#define BACKGROUND_MAX_NS (1200 * SECOND)

struct ledger {
    uint32_t working;
    uint32_t pending;
    uint32_t outstanding; /* expected, and not yet settled */
    int64_t *due_ns;      /* by id; 0 unless expected */
    uint32_t *free_ids;   /* a stack */
    uint32_t free_count;
    uint32_t *fired;   /* since the last settlement */
    int64_t *fired_ns; /* the handler's own clock, for the first `stamps` of them */
    uint32_t fired_count;
    uint32_t stamps;
    uint64_t early;
    struct samples lateness; /* kept if it has a capacity */
    bool blocking;
};

extern struct ledger ledger;

/* Opens the subject and arms the background. With `samples`, every event's lateness is kept. */
void ledger_open(uint32_t working, size_t samples);

static inline void ledger_expect(uint32_t id, int64_t at_ns)
{
    ledger.due_ns[id] = at_ns;
    ledger.outstanding++;
}

/* Arms a free id, and expects it. */
static inline void ledger_arm(int64_t at_ns, int64_t now)
{
    require(ledger.free_count > 0, "the subject has fallen too far behind");
    uint32_t id = ledger.free_ids[--ledger.free_count];
    subject_arm_at(id, at_ns, now);
    ledger_expect(id, at_ns);
}

/* Checks what has fired, and frees those ids. */
void ledger_settle(void);

/* Reads until everything expected has fired, without settling. Returns the time then. */
int64_t ledger_collect(void);

/* Collects and settles the rest, and makes sure that nothing more comes. */
void ledger_close(void);

void run_lateness(void);
void run_mixed(void);
void run_sleeping(void);
void run_churn(void);
void run_burst(void);
void run_throughput(void);
void run_lifecycle(void);
void run_empty_poll(void);

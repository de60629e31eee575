/*
 * One private segment, with the daemon and four clients as fibers. The first two clients each read
 * a channel. A party that is killed or closes starts again, as a new process would.
 */
#pragma once

#include "shm/client/client.h"
#include "shm/engine/engine.h"
#include "tests/stepped/fiber.h"

enum { READERS = 2, ACTORS = 4, DAEMON = ACTORS, PARTIES };
enum { TIMERS = 128, PLACES = 6, GROUPS = 3, KEYS = 3, MOST_EVENTS = 4 };

#define TICK_NS MILLISECOND

enum call_kind {
    CALL_NONE,
    CALL_ARM,
    CALL_CANCEL,
    CALL_REARM,
    CALL_URGENT,
    CALL_ACK,
    CALL_CANCEL_KEY,
    CALL_CANCEL_GROUP,
    CALL_CLOSE_GROUP,
    CALL_REOPEN_GROUP,
    CALL_POLL,
    CALL_CLOSE,
};

/* Times in the spec are from now. Calls other than an arm take their arguments from it too. */
struct call {
    enum call_kind kind;
    uint32_t timer; /* the ledger's number for it */
    due_spec spec;
    uint64_t began; /* a moment */
    int64_t began_ns;
    uint32_t deadline; /* which of the timer's deadlines a rearm proposes */
};

struct party {
    struct fiber fiber;
    bool (*waits_for)(const struct party *party); /* NULL while it is at work */
    bool stopped;
    int64_t wake_at;
    bool bell;

    /* The rest is for clients. */
    uint32_t life;
    due_client *client;
    bool asking, attached;
    int place;            /* or -1 */
    uint64_t attached_at; /* a moment */
    struct call next, current;
};

struct world {
    struct client_host host;
    struct segment segment;
    struct engine engine;
    struct engine_settings settings;
    struct party parties[PARTIES];
    uint32_t life_in[PLACES];
    uint32_t lives, kills, closes, nap;
    uint64_t random;
    uint64_t moment;     /* counts what the checks have to put in order */
    bool ending;         /* a client that closes stays away */
    struct sighting {    /* the daemon's last pass that left nothing to collect */
        uint64_t moment; /* when it began */
        int64_t now;
    } staged;
};

extern struct world world;

/* Returns with every client attached and all parties asleep. */
void world_open(uint64_t seed);
void world_close(void);
uint64_t random_below(uint64_t limit);

#define RANDOM_OF(type, ...) \
    ((const type[]){__VA_ARGS__}[random_below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

bool party_can_run(const struct party *party);
void party_run(struct party *party, uint64_t steps);
void party_kill(struct party *party);

/* Runs the parties that are not stopped until all of them sleep. The clock stands still. */
void world_settle(void);

/* Makes world_settle kill or stop a party once its fiber has made this many steps. */
void world_plan_fault(struct party *victim, uint64_t step, bool kill);
bool world_fault_is_pending(void);

/* calls.c */
void make_call(struct party *actor, struct call call);

/* main.c. A violation prints how to replay the run, and exits. */
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void violation(const char *format, ...);

#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

static inline int party_number(const struct party *party)
{
    return (int)(party - world.parties);
}

/* Channels are numbered from 1. */
static inline struct party *reader_of(uint32_t channel)
{
    return &world.parties[channel - 1];
}

/* The parties' main loops: what io/daemon and due_wait do, with flags in place of descriptors. */
#include "tests/stepped/world.h"

#include <string.h>

#include "core/mix.h"
#include "shm/client/poll.h"
#include "shm/client/sleep.h"
#include "tests/stepped/ledger.h"

enum { GUARD_BYTES = 1 << 24, MOST_STEPS_TO_SETTLE = 5000000 };

static const char *const channel_names[ACTORS] = {"first", "second"};
static const struct geometry geometry = {TIMERS, PLACES, 4, 4096};

struct world world;
static struct party *const daemon_party = &world.parties[DAEMON];
static struct party *running;

static struct {
    struct party *victim;
    uint64_t step;
    bool kill;
} fault;

uint64_t random_below(uint64_t limit)
{
    return mix(world.random += UINT64_C(0x9e3779b97f4a7c15)) % limit;
}

static void wait_for(struct party *party, bool (*condition)(const struct party *))
{
    party->waits_for = condition;
    while (!condition(party))
        fiber_yield();
    party->waits_for = NULL;
}

/* ---- The daemon ---- */

static struct party *actor_in(uint32_t place)
{
    for (struct party *actor = world.parties; actor < daemon_party; actor++)
        if (actor->place == (int)place)
            return actor;
    return NULL;
}

static void ring_bell(void *context, uint32_t place)
{
    (void)context;
    STEP();
    if (actor_in(place))
        actor_in(place)->bell = true;
}

static bool has_gone(uint32_t place)
{
    return world.engine.seats[place].state == SEAT_TAKEN &&
           (!actor_in(place) || world.segment.places[place].client.closed);
}

static void see_off_leavers(void)
{
    for (uint32_t place = 0; place < PLACES; place++) {
        if (!has_gone(place))
            continue;
        if (actor_in(place))
            actor_in(place)->place = -1;
        trace("daemon sees off place %u", place);
        engine_depart(&world.engine, place);
        ledger_life_is_over(world.life_in[place]);
    }
}

static void admit(struct party *actor)
{
    uint32_t life = actor->life;
    int place = engine_admit(&world.engine, channel_names[party_number(actor)], false, 0);
    if (place < 0 || actor->life != life)
        return;
    trace("daemon admits client %d to place %d", party_number(actor), place);
    actor->place = place;
    world.life_in[place] = life;
}

static void serve_callers(void)
{
    for (struct party *actor = world.parties; actor < daemon_party; actor++) {
        if (actor->asking && actor->place < 0)
            admit(actor);
        else if (actor->asking && engine_is_ready(&world.engine, (uint32_t)actor->place))
            actor->asking = false;
    }
}

static bool daemon_has_news(const struct party *daemon)
{
    bool news = daemon->bell || world.host.now >= daemon->wake_at;
    for (uint32_t place = 0; place < PLACES; place++)
        news |= has_gone(place);
    for (const struct party *actor = world.parties; actor < daemon; actor++)
        news |= actor->asking;
    return news;
}

static void nap(int64_t until)
{
    struct summons *summons = world.segment.summons;
    daemon_party->wake_at = until;
    daemon_party->bell = false;
    world.nap = (LOAD(summons->nap) + 1) | 1;
    EXCHANGE(summons->nap, world.nap);
    if (!LOAD(summons->wanted))
        wait_for(daemon_party, daemon_has_news);
    STORE(summons->nap, world.nap + 1);
}

static void pass(void)
{
    struct engine *engine = &world.engine;
    struct sighting began = {++world.moment, world.host.now};
    bool ticks = began.now >= engine->next_tick;
    uint64_t staged = world.segment.status->staged, scanned = engine->scan.done;
    int64_t next = engine_pass(engine, began.now);
    bool unfinished = engine->collect_again || engine->scan.done < engine->scan.until;
    if (ticks && !unfinished)
        world.staged = began;
    /* It may ask to spin beside a full ring, which is pointless while the clock stands still. */
    bool progress = staged != world.segment.status->staged || scanned != engine->scan.done;
    if (next > began.now || !(unfinished || progress))
        nap(later(next, began.now + 1));
}

static void daemon_main(void)
{
    REQUIRE(engine_open(&world.engine, &world.segment, &world.settings) == 0, "no memory");
    engine_start(&world.engine, world.host.now);
    for (uint32_t place = 0; place < PLACES; place++)
        ring_bell(NULL, place);
    for (;;) {
        see_off_leavers();
        if (!engine_is_recovering(&world.engine))
            serve_callers();
        pass();
    }
}

/* ---- Clients ---- */

static bool is_answered(const struct party *actor)
{
    return !actor->asking;
}

static bool actor_has_news(const struct party *actor)
{
    return actor->next.kind || actor->bell || world.host.now >= actor->wake_at;
}

static bool never(const struct party *actor)
{
    (void)actor;
    return false;
}

static void attach(struct party *actor)
{
    bool reads = party_number(actor) < READERS;
    actor->life = ++world.lives;
    actor->client = client_create(&world.segment, &world.host, reads);
    REQUIRE(actor->client, "no memory");
    actor->asking = true;
    wait_for(actor, is_answered);
    fiber_begin_atomic(); /* thousands of loads, and no store */
    client_join(actor->client, (uint32_t)actor->place, reads ? party_number(actor) + 1 : 0);
    fiber_end_atomic();
    actor->attached = true;
    actor->attached_at = ++world.moment;
}

static void sleep_for_news(struct party *actor)
{
    due_client *client = actor->client;
    int64_t due = client->channel ? reader_upcoming(client, world.host.now).hint.at : NEVER;
    actor->bell = false;
    actor->wake_at = due;
    if (client->channel && (due <= world.host.now || !reader_fall_asleep(client, due)))
        return;
    wait_for(actor, actor_has_news);
    if (client->channel)
        STORE(client->place->asleep_until, LONG_AGO);
}

static void actor_main(void)
{
    struct party *actor = running;
    while (!world.ending) {
        attach(actor);
        while (actor->client) {
            sleep_for_news(actor);
            struct call call = actor->next;
            actor->next.kind = CALL_NONE;
            if (call.kind)
                make_call(actor, call);
            else if (actor->client->channel)
                make_call(actor, (struct call){.kind = CALL_POLL});
        }
    }
    wait_for(actor, never);
}

static bool no_catching_up(due_client *client, enum catch_up how)
{
    (void)client, (void)how;
    return false;
}

static void hang_up(due_client *client)
{
    (void)client;
    running->place = -1;
    running->client = NULL;
}

/* ---- Scheduling ---- */

static void start_afresh(struct party *party)
{
    if (party->client)
        client_free(party->client);
    *party = (struct party){.fiber = party->fiber, .place = -1};
    fiber_start(&party->fiber, party == daemon_party ? daemon_main : actor_main);
}

bool party_can_run(const struct party *party)
{
    return !party->stopped && (!party->waits_for || party->waits_for(party));
}

void party_run(struct party *party, uint64_t steps)
{
    running = party;
    fiber_run(&party->fiber, steps);
    /* summon_daemon notes this just before it writes to the daemon's FIFO. */
    daemon_party->bell |= party->client && party->client->woken_nap == world.nap;
}

void party_kill(struct party *party)
{
    trace("party %d is killed", party_number(party));
    world.kills++;
    if (party == daemon_party) {
        engine_close(&world.engine);
        for (struct party *actor = world.parties; actor < daemon_party; actor++)
            if (actor->asking)
                actor->place = -1; /* its connection breaks, and it calls again */
    } else {
        ledger_killed(party);
    }
    start_afresh(party);
}

void world_plan_fault(struct party *victim, uint64_t step, bool kill)
{
    fault.victim = victim;
    fault.step = step;
    fault.kill = kill;
}

bool world_fault_is_pending(void)
{
    return fault.victim;
}

static void run_towards_fault(struct party *party, uint64_t steps)
{
    if (party == fault.victim && fault.step - party->fiber.steps < steps)
        steps = fault.step - party->fiber.steps;
    party_run(party, steps);
    if (party != fault.victim || party->fiber.steps < fault.step)
        return;
    fault.victim = NULL;
    trace("the planned fault strikes party %d", party_number(party));
    if (fault.kill)
        party_kill(party);
    else
        party->stopped = true;
}

void world_settle(void)
{
    uint64_t spent = 0;
    for (bool ran = true; ran;) {
        ran = false;
        for (struct party *party = world.parties; party < world.parties + PARTIES; party++) {
            if (!party_can_run(party))
                continue;
            uint64_t steps =
                200 + random_below(400); /* uneven, or two armers of a key could duel */
            run_towards_fault(party, steps);
            REQUIRE((spent += steps) < MOST_STEPS_TO_SETTLE, "party %d never rests",
                    party_number(party));
            ran = true;
        }
    }
}

/* ---- Setting up ---- */

/* The rings start near their wrap by themselves. */
static void start_near_wraps(struct segment *segment)
{
    for (uint32_t index = 0; index < TIMERS; index += 2) {
        uint64_t edge = index % 8 ? UINT32_MAX : LAST_GENERATION;
        segment->slots[index].control = make_control(edge - 1 - random_below(4), SLOT_FREE, 0);
    }
    for (uint32_t i = 0; i < (PLACES + 1) * PLACES; i++)
        segment->returned[i] = UINT32_MAX - (uint32_t)random_below(3);
    for (uint32_t place = 0; place < PLACES; place++)
        segment->places[place].daemon.doorbell = UINT64_MAX - random_below(8);
    segment->places[PLACES].client.order =
        (UINT64_C(1) << RANDOM_OF(int, 32, 43, 62)) - 20 * (uint64_t)ORDER_STEP;
    segment->summons->nap = UINT32_MAX - 2 * (uint32_t)random_below(20) - 1;
    *segment->group_epoch = UINT32_MAX - random_below(4);
}

/* A wild address lands in the guards on either side. */
static void *blank_segment(void)
{
    static char *memory;
    size_t size = segment_size(geometry);
    if (!memory) {
        memory = mmap(NULL, size + 2 * (size_t)GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0);
        REQUIRE(memory != MAP_FAILED &&
                    mprotect(memory + GUARD_BYTES, size, PROT_READ | PROT_WRITE) == 0,
                "no memory");
    }
    return memset(memory + GUARD_BYTES, 0, size);
}

void world_open(uint64_t seed)
{
    struct world old = world;
    world = (struct world){.random = mix(seed)};
    world.host = (struct client_host){1000 * SECOND + (int64_t)random_below(300 * SECOND),
                                      no_catching_up, .leave = hang_up};
    world.settings =
        (struct engine_settings){RANDOM_OF(int64_t, TICK_NS / 2, 2 * TICK_NS, 5 * TICK_NS),
                                 TICK_NS,
                                 TICK_NS + TICK_NS / 4,
                                 RANDOM_OF(int64_t, 0, 10 * TICK_NS),
                                 90,
                                 ring_bell,
                                 NULL};
    segment_format(&world.segment, blank_segment(), geometry, seed);
    start_near_wraps(&world.segment);
    fault.victim = NULL;
    ledger_open();
    for (int i = 0; i < PARTIES; i++) {
        world.parties[i].fiber.stack = old.parties[i].fiber.stack;
        start_afresh(&world.parties[i]);
    }
    world_settle();
}

void world_close(void)
{
    engine_close(&world.engine);
    for (struct party *actor = world.parties; actor < daemon_party; actor++)
        if (actor->client)
            client_free(actor->client);
}

/*
 * Stray writes all over a segment that is in use, between and inside the engine's steps. Timers are
 * lost then, but the engine has to go on, and come to rest once the writes stop.
 */
#include <string.h>

#include "tests/stepped/modes.h"
#include "tests/stepped/world.h"

enum { RING_HEAD_BYTES = 384 };
enum { ROUNDS = 150, MOST_STEPS_A_PASS = 2000000, MOST_PASSES_TO_REST = 200 };

static uint64_t passes;
static bool calm, resting;

struct region {
    void *start, *end;
};

/* The parts that steer the engine are small, so each is picked as often as the whole. */
static struct region random_region(const struct segment *s)
{
    const struct wheel *wheel = &world.engine.wheel;
    char *all = (char *)s->header;
    struct ring_pair rings = ring_pair_of(s, (uint32_t)random_below(PLACES), (int)random_below(2));
    char *ring = (char *)(random_below(2) ? rings.ordered : rings.late).shared;
    struct slot *slot = &s->slots[random_below(TIMERS)];
    bool has_wheel = wheel->chunks;
    const struct region regions[] = {
        {all, all + s->size},
        {all, s->wheel},
        {s->wheel, all + s->read_only_size},
        {has_wheel ? (void *)wheel->chunks : all,
         has_wheel ? (void *)(wheel->chunks + 8) : s->wheel},
        {has_wheel ? (void *)wheel->positions : all, all + s->read_only_size},
        {s->slots, s->slots + TIMERS},
        {slot, &slot->tag},
        {&slot->order, slot + 1},
        {s->soon.slots, s->soon.slots + TIMERS},
        {s->soon.lines, s->soon.lines + 8},
        {s->summons, s->born + PLACES},
        {s->places, s->returned},
        {s->keys, s->rings},
        {ring, ring + RING_HEAD_BYTES},
    };
    return regions[random_below(sizeof regions / sizeof *regions)];
}

/* Plain noise fails the first check that it meets, so much of this is nearly right. */
static uint64_t random_word(const struct region *region, uint64_t old)
{
    uint64_t noise = random_below(UINT64_MAX), other;
    size_t words = (size_t)((char *)region->end - (char *)region->start) / 8;
    memcpy(&other, (char *)region->start + 8 * random_below(words), 8);
    uint64_t small = noise % 130 | (noise >> 8) % 5 << 32;
    uint64_t control = control_become(old, noise >> 20 & 7, noise % (2 * TIMERS));
    return RANDOM_OF(uint64_t, noise, noise, other, other, small, small >> 32, control,
                     old ^ UINT64_C(1) << noise % 64, old + 1, old - 1, UINT64_MAX, INT64_MAX,
                     (uint64_t)INT64_MIN, (uint64_t)world.host.now + noise % SECOND);
}

static void scribble(struct region region)
{
    uint64_t *end = region.end;
    uint64_t *word =
        (uint64_t *)region.start + random_below((size_t)(end - (uint64_t *)region.start));
    for (int left = RANDOM_OF(int, 1, 1, 1, 2, 8, 64, 2000); left && word < end; left--, word++)
        *word = random_word(&region, *word);
}

static void change_seats(struct engine *engine)
{
    uint32_t place = (uint32_t)random_below(PLACES);
    uint64_t choice = random_below(12);
    if (choice == 0 && engine->seats[place].state == SEAT_TAKEN)
        engine_depart(engine, place);
    else if (choice == 1)
        engine_admit(engine, RANDOM_OF(char *, "first", "second", "third", NULL), place % 2, 0);
    else if (choice == 2)
        engine_set_clocks(engine, (int64_t)random_below(SECOND), 0);
}

static void serve(void)
{
    for (;; passes++) {
        if (!calm)
            change_seats(&world.engine);
        world.host.now += calm ? TICK_NS : RANDOM_OF(int64_t, 0, TICK_NS, TICK_NS, SECOND / 5);
        resting = engine_pass(&world.engine, world.host.now) > world.host.now && calm;
        fiber_yield();
    }
}

static void start_and_serve(void)
{
    engine_close(&world.engine);
    REQUIRE(engine_open(&world.engine, &world.segment, &world.settings) == 0, "no memory");
    engine_start(&world.engine, world.host.now);
    serve();
}

static void come_to_rest(struct fiber *fiber)
{
    calm = true;
    resting = false;
    for (uint64_t first = passes; !resting;) {
        uint64_t steps = fiber->steps;
        fiber_run(fiber, MOST_STEPS_A_PASS);
        REQUIRE(fiber->steps - steps < MOST_STEPS_A_PASS, "a pass never ends");
        REQUIRE(passes - first < MOST_PASSES_TO_REST, "the engine never rests");
    }
}

/* The engine checks a ring before it fills it, so only a write in between tests the rest. */
static void harass_staging(struct fiber *fiber)
{
    const struct engine *engine = &world.engine;
    if (!engine->taken_count || random_below(4))
        return;
    const struct engine_lane *lane =
        &engine->seats[engine->taken[random_below(engine->taken_count)]].lanes[LANE_NORMAL];
    char *ring = (char *)(random_below(2) ? lane->rings.ordered : lane->rings.late).shared;
    for (int steps = 0; steps < 100 && lane->backlog.count; steps++) {
        fiber_run(fiber, 1);
        scribble((struct region){ring, ring + RING_HEAD_BYTES});
    }
}

void run_scribbled(uint64_t seed)
{
    struct fiber *fiber = &world.parties[DAEMON].fiber;
    world_open(seed);
    stir(500);
    /* The clients are left as they stand: they are promised nothing after a stray write. */
    for (int engines = 0; engines < 3; engines++) {
        uint64_t odds = RANDOM_OF(uint64_t, 1, 4, 30);
        calm = false;
        fiber_start(fiber, start_and_serve);
        for (int round = 0; round < ROUNDS; round++) {
            fiber_run(fiber, 1 + random_below(RANDOM_OF(uint64_t, 4, 60, 1000)));
            if (!random_below(odds))
                scribble(random_region(&world.segment));
            harass_staging(fiber);
        }
        come_to_rest(fiber);
    }
    world_close();
}

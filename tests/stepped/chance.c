/* Random histories. Each seed first picks what to stress, so that rare races come up often. */
#include "tests/stepped/audit.h"
#include "tests/stepped/modes.h"

/* Each is "one time in so many", or 0 for never. */
static struct temper {
    uint32_t key, group, period, ack, exit, urgent, far;
    uint32_t arm, kill, stop, resume, close, time;
    uint32_t recent, longest_slice;
    int64_t burst_at; /* unless 0, the deadline of every timer */
} temper;

static bool one_in(uint32_t odds)
{
    return odds && !random_below(odds);
}

static uint32_t random_odds(void)
{
    return RANDOM_OF(uint32_t, 0, 0, 2, 6);
}

static void choose_temper(void)
{
    temper.key = random_odds();
    temper.group = random_odds();
    temper.period = random_odds();
    temper.ack = random_odds();
    temper.exit = random_odds();
    temper.urgent = random_odds();
    temper.far = random_odds();
    temper.arm = RANDOM_OF(uint32_t, 1, 2, 3, 5);
    temper.kill = RANDOM_OF(uint32_t, 0, 0, 60, 400);
    temper.stop = RANDOM_OF(uint32_t, 0, 15, 100);
    temper.resume = RANDOM_OF(uint32_t, 10, 60, 300);
    temper.close = RANDOM_OF(uint32_t, 0, 0, 30);
    temper.time = RANDOM_OF(uint32_t, 8, 40, 200);
    temper.recent = RANDOM_OF(uint32_t, 2, 6, 40);
    temper.longest_slice = RANDOM_OF(uint32_t, 6, 25, 100);
    temper.burst_at = one_in(5) ? world.host.now : 0;
}

/* On a coarse grid, so that many timers share a deadline. */
static int64_t random_deadline(void)
{
    if (temper.burst_at)
        return temper.burst_at;
    int64_t span = one_in(temper.far)
                       ? RANDOM_OF(int64_t, 40, 170, 250, 400, 900, 300000) * MILLISECOND
                       : RANDOM_OF(int64_t, -2, 0, 0, 0, 1, 2, 4, 8) * MILLISECOND;
    return (world.host.now + span) / MILLISECOND * MILLISECOND;
}

static void make_periodic(due_spec *spec)
{
    spec->every = RANDOM_OF(int64_t, 1, 3, 200) * MILLISECOND;
    spec->count = 2 + random_below(3);
    spec->flags |= one_in(2) ? DUE_EACH_PERIOD : 0;
    if (spec->every == MILLISECOND && !(spec->flags & (DUE_EACH_PERIOD | DUE_ACK))) {
        /* The first fold takes the occurrence number up to where its low bits wrap. */
        int64_t behind = RANDOM_OF(int64_t, 1, 2, 3) * (DETAIL_TURN_MASK + 1) - 4;
        spec->at -= behind * spec->every;
        spec->count += (uint64_t)behind + 11;
    }
}

static due_spec random_spec(void)
{
    due_spec spec = {.at = random_deadline()};
    spec.to = 1 + (uint32_t)random_below(READERS);
    spec.payload_size = RANDOM_OF(uint32_t, 0, 0, 8, 13, 16, 40, 150);
    spec.flags = one_in(temper.urgent) ? DUE_URGENT : 0;
    if (one_in(temper.key)) {
        spec.key = 1 + random_below(KEYS) * random_below(2);
        spec.flags |= one_in(2) ? DUE_REPLACE : 0;
    }
    if (one_in(temper.group))
        spec.group = 1 + random_below(GROUPS) * random_below(2);
    if (one_in(temper.ack)) {
        spec.flags |= DUE_ACK;
        spec.lease = RANDOM_OF(int64_t, 0, 20, 500) * MILLISECOND;
    }
    if (one_in(temper.period))
        make_periodic(&spec);
    if (one_in(temper.exit))
        spec.flags |= spec.every || one_in(2) ? DUE_CANCEL_ON_EXIT : DUE_FIRE_ON_EXIT;
    return spec;
}

static struct call random_call(void)
{
    struct call call = {CALL_ARM, .spec = random_spec()};
    if (one_in(temper.close)) {
        call.kind = CALL_CLOSE;
    } else if (!record_count || one_in(temper.arm)) {
        return call;
    } else if (call.spec.group && one_in(2)) {
        call.kind = RANDOM_OF(enum call_kind, CALL_CANCEL_GROUP, CALL_CANCEL_GROUP,
                              CALL_CLOSE_GROUP, CALL_REOPEN_GROUP, CALL_REOPEN_GROUP);
    } else if (call.spec.key && one_in(4)) {
        call.kind = CALL_CANCEL_KEY;
    } else {
        call.kind = one_in(temper.ack)      ? CALL_ACK
                    : one_in(temper.urgent) ? CALL_URGENT
                    : one_in(3)             ? CALL_CANCEL
                                            : CALL_REARM;
        call.timer =
            record_count - 1 - (uint32_t)random_below(earlier(record_count, temper.recent));
        call.spec.at = random_deadline();
    }
    return call;
}

static void take_turn(struct party *party)
{
    if (party->stopped) {
        party->stopped = !one_in(temper.resume);
        return;
    }
    if (party->attached && !party->next.kind && one_in(party_number(party) < READERS ? 6 : 2))
        party->next = random_call();
    if (!party_can_run(party))
        return;
    bool sprints = party_number(party) == DAEMON && one_in(3); /* its passes are long */
    party_run(party, 1 + random_below(sprints ? 600 : temper.longest_slice));
    if (one_in(temper.kill))
        party_kill(party);
    else if ((party->stopped = one_in(temper.stop)))
        trace("party %d is stopped", party_number(party));
}

void stir(uint32_t turns)
{
    choose_temper();
    for (; turns; turns--) {
        take_turn(&world.parties[random_below(PARTIES)]);
        if (one_in(temper.time))
            world.host.now += (int64_t)random_below(one_in(20) ? 300 * MILLISECOND : 2 * TICK_NS);
        if (one_in(300))
            audit_promptness();
    }
}

void run_by_chance(uint64_t seed)
{
    world_open(seed);
    stir(1500);
    for (int i = 0; i < 3; i++) { /* with whoever is still stopped */
        audit_promptness();
        world.host.now += (int64_t)random_below(400 * MILLISECOND);
    }
    audit_ending();
    world_close();
}

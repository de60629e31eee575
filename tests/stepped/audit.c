#include "tests/stepped/audit.h"

#include <inttypes.h>

#include "shm/segment/groups.h"
#include "shm/segment/keys.h"

/* Enough to work off any backlog, at a ring's worth a tick. */
enum { MOST_TICKS_TO_CATCH_UP = 40 };
enum { MOST_SLOTS_A_TIMER = 3 + (MOST_PAYLOAD + PIECE_BYTES - 1) / PIECE_BYTES };

/* Nothing has happened to it since its arm returned. */
static bool is_untouched(const struct record *record)
{
    return record->armed && record->touched == record->armed && !record->dawdled &&
           comes_once(record) && !(record->spec.flags & DUE_FIRE_ON_EXIT);
}

static bool sorts_before(const struct record *record, const due_event *event)
{
    const struct record *other = &records[event->tag];
    bool urgent = record->spec.flags & DUE_URGENT;
    if (urgent != !!(event->flags & DUE_EVENT_URGENT))
        return urgent;
    if (record->spec.at != event->at)
        return record->spec.at < event->at;
    return record->life == other->life && record < other;
}

static bool is_among(const struct record *record, const due_event *events, int count)
{
    for (int i = 0; i < count; i++)
        if (events[i].tag == record->spec.tag)
            return true;
    return false;
}

void audit_order(const struct party *reader, const due_event *events, int count,
                 struct sighting staged)
{
    const struct record *first = &records[events->tag];
    for (const struct record *record = records; record < records + record_count; record++) {
        if (reader_of(record->spec.to) != reader || record == first || !is_untouched(record) ||
            !sorts_before(record, events))
            continue;
        bool had_arrived = record->armed < staged.moment && record->spec.at <= staged.now &&
                           reader->attached_at < staged.moment;
        /* What a reader queues for itself does not wait for the daemon. */
        bool armed_just_before = is_untouched(first) && first->life != reader->life &&
                                 record->life == first->life && record < first &&
                                 record->spec.at == first->spec.at &&
                                 !((record->spec.flags ^ first->spec.flags) & DUE_URGENT);
        REQUIRE(!(had_arrived || armed_just_before) ||
                    !(is_pending(record) || is_among(record, events, count)),
                "timer %" PRIu64 " overtook timer %" PRIu64 "%s", events->tag, record->spec.tag,
                had_arrived ? "" : ", which its client armed first");
    }
}

void audit_keys(void)
{
    bool used[READERS + 1][KEYS + 1] = {0};
    struct timer timer;
    for (uint32_t index = 0; index < TIMERS; index++) {
        if (!peek(index, &timer) || !timer.key)
            continue;
        bool *seen = &used[shape_channel(timer.shape)][timer.key];
        REQUIRE(!*seen, "two pending timers have key %" PRIu64, timer.key);
        *seen = true;
    }
}

static bool has_stopped_call(const struct record *record, enum call_kind kind)
{
    for (const struct party *actor = world.parties; actor < world.parties + ACTORS; actor++)
        if (actor->stopped && actor->current.kind == kind &&
            &records[actor->current.timer] == record)
            return true;
    return false;
}

static bool is_closing(uint32_t life)
{
    for (const struct party *actor = world.parties; actor < world.parties + ACTORS; actor++)
        if (actor->life == life && actor->current.kind == CALL_CLOSE)
            return true;
    return false;
}

/* When it has to be delivered at the latest, whichever way a stopped client's call comes out. */
static int64_t owed_at(const struct timer *timer)
{
    const struct record *record = &records[timer->tag];
    if (reader_of(record->spec.to)->stopped || has_stopped_call(record, CALL_ARM) ||
        has_stopped_call(record, CALL_ACK))
        return NEVER;
    if (has_stopped_call(record, CALL_REARM))
        return comes_once(record) ? latest_deadline(record) : NEVER;
    if (timer->shape & SHAPE_FIRE_ON_EXIT && !control_deliveries(timer->control) &&
        life_is_ending(record->life) && !is_closing(record->life))
        return LONG_AGO;
    if (control_state(timer->control) == SLOT_HELD &&
        record->last.life != reader_of(record->spec.to)->life)
        return LONG_AGO; /* for a reader that is gone */
    return timer_own_due(timer);
}

static const struct record *first_overdue(int64_t by)
{
    struct timer timer;
    for (uint32_t index = 0; index < TIMERS; index++)
        if (peek(index, &timer) && owed_at(&timer) <= by)
            return &records[timer.tag];
    return NULL;
}

/* A new timer needs no tick to arrive: the summons and the bell have to bring it. */
static void audit_wake_ups(void)
{
    for (const struct record *record = records; record < records + record_count; record++) {
        const struct party *reader = reader_of(record->spec.to);
        if (is_untouched(record) && record->spec.at <= world.host.now && !reader->stopped &&
            !reader_is_starved(&reader->client->reader, world.host.now))
            REQUIRE(!is_pending(record), "timer %" PRIu64 " is due, and everyone sleeps",
                    record->spec.tag);
    }
}

void audit_promptness(void)
{
    const struct party *daemon = &world.parties[DAEMON];
    int64_t by = world.host.now;
    trace("everyone settles");
    world_settle();
    if (!daemon->stopped)
        audit_wake_ups();
    const struct record *late;
    for (int ticks = 0; !daemon->stopped && (late = first_overdue(by)); ticks++) {
        REQUIRE(ticks < MOST_TICKS_TO_CATCH_UP, "timer %" PRIu64 " is overdue, and does not come",
                late->spec.tag);
        world.host.now += TICK_NS;
        world_settle();
    }
}

static void pass_time(int64_t span)
{
    world.host.now += span;
    audit_promptness();
}

static void call_and_settle(struct party *actor, struct call call)
{
    actor->next = call;
    world_settle();
}

static bool any_pending(void)
{
    struct timer timer;
    bool found = false;
    for (uint32_t index = 0; index < TIMERS; index++) {
        if (!peek(index, &timer))
            continue;
        found = true;
        if (control_state(timer.control) != SLOT_HELD)
            continue;
        struct record *record = &records[timer.tag];
        record->id = make_id(timer.control, index);
        call_and_settle(&world.parties[READERS], (struct call){CALL_ACK, (uint32_t)timer.tag});
    }
    return found;
}

/* A kill can repeat one credit, and a close can pass one on to the next client. None is lost. */
static void audit_quota(const struct holder *holder)
{
    uint32_t returns = 0;
    for (uint32_t by = 0; by <= PLACES; by++)
        returns += world.segment.returned[by * PLACES + holder->place];
    int64_t allowance = holder->allowance + (uint32_t)(returns - holder->returns_seen);
    int64_t excess = allowance - world.segment.status->quota;
    REQUIRE(excess >= 0 && excess <= (int64_t)(world.kills + world.closes) * MOST_SLOTS_A_TIMER,
            "place %u has no timer left, and an allowance of %" PRId64, holder->place, allowance);
}

static void audit_leaks(const struct segment *segment)
{
    for (uint32_t index = 0; index < TIMERS; index++) {
        uint64_t control = segment->slots[index].control;
        REQUIRE(control_state(control) == SLOT_FREE, "slot %u is leaked in state %d", index,
                control_state(control));
        REQUIRE(!control_usable(control) ||
                    (segment->free.slots[index] && segment->free.lines[index / LINE_SLOTS]),
                "slot %u is free, but not marked", index);
    }
    for (uint32_t i = 0; i < segment->key_buckets * KEY_BUCKET_ENTRIES; i++)
        REQUIRE(!segment->keys[i], "a key entry is leaked");
    for (uint32_t i = 0; i < segment->group_records; i++)
        REQUIRE(!segment->groups[i].group || segment->groups[i].state & GROUP_CLOSED,
                "a group record is leaked");
    for (uint32_t place = 0; place < PLACES; place++)
        REQUIRE(segment->seats[place].state == SEAT_VACANT, "place %u is leaked", place);
}

void audit_ending(void)
{
    world_plan_fault(NULL, 0, false);
    for (int i = 0; i < PARTIES; i++)
        world.parties[i].stopped = false;
    audit_promptness();
    for (int rounds = 0; any_pending(); rounds++) {
        REQUIRE(rounds < 30, "a timer never ends");
        pass_time(rounds < 2 ? 300 * MILLISECOND : 200 * SECOND);
    }
    pass_time(SECOND);
    pass_time(SECOND); /* the sweep for a cancelled group may have had to wait for another */
    for (const struct record *record = records; record < records + record_count; record++)
        REQUIRE(!record->armed || record->ended || record->excused ||
                    (record->spec.flags & DUE_CANCEL_ON_EXIT && life_is_ending(record->life)),
                "timer %" PRIu64 " was lost", record->spec.tag);
    for (int i = 0; i < ACTORS; i++)
        audit_quota(&world.parties[i].client->holder);
    world.ending = true;
    for (int i = 0; i < ACTORS; i++)
        call_and_settle(&world.parties[i], (struct call){.kind = CALL_CLOSE});
    audit_leaks(&world.segment);
}

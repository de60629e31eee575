#include "tests/stepped/ledger.h"

#include <inttypes.h>
#include <string.h>

#include "core/mix.h"

struct record records[MOST_RECORDS];
uint32_t record_count;

static struct group_history {
    uint64_t closed, reopened; /* moments; `closed` only while that is certain */
    uint32_t reopens_in_flight;
} groups[GROUPS + 1];

#define CHECK(record, condition, text) \
    REQUIRE(condition, "timer %" PRIu64 " " text, (record)->spec.tag)

void ledger_open(void)
{
    record_count = 0;
    memset(groups, 0, sizeof groups);
}

void fill_payload(uint64_t tag, char out[MOST_PAYLOAD])
{
    for (int i = 0; i < MOST_PAYLOAD; i++)
        out[i] = (char)mix(tag * MOST_PAYLOAD + i);
}

bool peek(uint32_t index, struct timer *timer)
{
    fiber_begin_atomic();
    bool found = timer_read(&world.segment, index, timer) && !timer_is_void(&world.segment, timer);
    fiber_end_atomic();
    return found;
}

bool is_pending(const struct record *record)
{
    struct timer timer;
    return record->id && peek(id_index(record->id), &timer) &&
           id_is_pending(record->id, timer.control);
}

bool life_is_ending(uint32_t life)
{
    for (const struct party *actor = world.parties; actor < world.parties + ACTORS; actor++)
        if (actor->life == life && actor->attached)
            return false;
    return true;
}

int64_t latest_deadline(const struct record *record)
{
    int64_t at = LONG_AGO;
    for (uint32_t i = 0; i < record->deadline_count; i++)
        if (!record->deadlines[i].refused && !record->deadlines[i].superseded)
            at = later(at, record->deadlines[i].at);
    return at;
}

static bool names_a_timer(const struct call *call)
{
    return call->kind >= CALL_ARM && call->kind <= CALL_ACK;
}

static void is_gone(struct record *record)
{
    record->gone = record->gone ? record->gone : ++world.moment;
}

static void has_ended(struct record *record)
{
    CHECK(record, !record->ended, "has had two outcomes");
    record->ended = true;
    is_gone(record);
}

bool ledger_begin(struct party *actor, struct call *call)
{
    call->began = ++world.moment;
    call->began_ns = world.host.now;
    call->spec.at += call->spec.at < world.host.now / 2 ? world.host.now : 0;
    if (call->kind == CALL_ARM) {
        call->spec.tag = call->timer = record_count;
        if (record_count == MOST_RECORDS)
            return false;
        records[record_count++] = (struct record){.spec = call->spec, .life = actor->life};
    }
    if (call->kind == CALL_REOPEN_GROUP) {
        groups[call->spec.group].closed = 0;
        groups[call->spec.group].reopens_in_flight++;
    }
    if (!names_a_timer(call))
        return true;
    struct record *record = &records[call->timer];
    if (call->timer >= record_count ||
        (call->kind == CALL_REARM && record->deadline_count == MOST_DEADLINES) ||
        (call->kind != CALL_ARM && !(call->kind == CALL_ACK ? record->id : record->armed)))
        return false;
    if (call->kind == CALL_ARM || call->kind == CALL_REARM)
        record->deadlines[call->deadline = record->deadline_count++].at = call->spec.at;
    record->touched = call->began;
    record->calls_in_flight++;
    return true;
}

/* Whether the call may end a timer without naming it. */
static bool sweeps_up(const struct call *call, const struct record *record)
{
    if (call->kind == CALL_CANCEL_GROUP || call->kind == CALL_CLOSE_GROUP)
        return record->spec.group == call->spec.group;
    bool replaces =
        call->kind == CALL_ARM && call->spec.flags & DUE_REPLACE && record != &records[call->timer];
    return (replaces || call->kind == CALL_CANCEL_KEY) && record->spec.key == call->spec.key &&
           record->spec.to == call->spec.to;
}

static void account_for_sweep(const struct call *call, bool definite)
{
    for (struct record *record = records; record < records + record_count; record++) {
        if (!sweeps_up(call, record))
            continue;
        record->excused |= !is_pending(record);
        if (definite && record->armed && record->armed < call->began)
            is_gone(record);
    }
}

static void end_arm(const struct call *call, struct record *record, int status, due_timer id)
{
    const struct group_history *group = &groups[call->spec.group];
    if (status < 0) {
        CHECK(record,
              status == DUE_EFULL || (status == DUE_ECLOSED && call->spec.group) ||
                  (status == DUE_EEXIST && id && !(call->spec.flags & DUE_REPLACE)),
              "was refused for no reason");
        CHECK(record, !record->id, "was refused, yet delivered");
        record->refused = world.moment;
        return;
    }
    CHECK(record, !group->closed || group->closed > call->began, "was armed into a closed group");
    CHECK(record, id && (!record->id || record->id == id), "was delivered under another id");
    for (const struct record *other = records; other < records + record_count; other++)
        CHECK(record, other == record || other->id != id, "has an id that was used before");
    record->id = id;
    record->dawdled = world.host.now - call->began_ns > 100 * MILLISECOND;
    record->armed = record->deadlines[0].set = world.moment;
}

static void end_rearm(const struct call *call, struct record *record, int status)
{
    struct deadline *own = &record->deadlines[call->deadline];
    own->refused = true;
    if (status < 0)
        return;
    bool in_time = false;
    for (struct deadline *each = record->deadlines;
         each < record->deadlines + record->deadline_count; each++) {
        in_time |= !each->refused && each->at > call->began_ns;
        if (each->set && each->set < call->began && !each->superseded)
            each->superseded = world.moment;
    }
    CHECK(record, in_time || !(record->spec.flags & DUE_FIRE_ON_EXIT),
          "had tripped, and a rearm undid that");
    own->refused = false;
    own->set = world.moment;
}

static void end_change(const struct call *call, struct record *record, int status)
{
    if (call->kind == CALL_REARM)
        end_rearm(call, record, status);
    if (status == DUE_ETRIPPED && record->spec.flags & DUE_FIRE_ON_EXIT)
        return;
    CHECK(record, status == 0 || status == DUE_ENOTPENDING, "gave an unexpected error");
    if (status < 0) {
        if (call->kind != CALL_ACK)
            is_gone(record);
        return;
    }
    CHECK(record, !record->gone || record->gone > call->began, "was changed after it had gone");
    if (call->kind == CALL_CANCEL || (call->kind == CALL_ACK && !record->spec.every))
        has_ended(record);
    else if (call->kind == CALL_ACK)
        record->excused |= !is_pending(record);
}

static void end_group_call(const struct call *call)
{
    struct group_history *group = &groups[call->spec.group];
    if (call->kind == CALL_REOPEN_GROUP) {
        group->reopens_in_flight--;
        group->reopened = world.moment;
    } else if (call->kind == CALL_CLOSE_GROUP && !group->reopens_in_flight &&
               group->reopened < call->began) {
        group->closed = world.moment;
    }
}

void ledger_end(struct party *actor, const struct call *call, int status, due_timer id)
{
    struct record *record = &records[call->timer];
    world.moment++;
    if (names_a_timer(call)) {
        record->touched = world.moment;
        record->calls_in_flight--;
    }
    if (call->kind == CALL_ARM)
        end_arm(call, record, status, id);
    else if (names_a_timer(call))
        end_change(call, record, status);
    else if (call->kind == CALL_CLOSE)
        ledger_life_is_over(actor->life);
    else
        REQUIRE(status >= 0 || (call->kind == CALL_CANCEL_KEY && status == DUE_ENOTPENDING),
                "a call failed: %s", due_explain(status));
    end_group_call(call);
    if (status == 0 || call->kind != CALL_ARM)
        account_for_sweep(call, true);
}

void ledger_killed(struct party *actor)
{
    const struct call *call = &actor->current;
    struct record *named = &records[call->timer];
    account_for_sweep(call, false);
    if (names_a_timer(call)) /* it stays in flight for good */
        named->excused |=
            call->kind != CALL_REARM && call->kind != CALL_URGENT && !is_pending(named);
    if (call->kind != CALL_POLL)
        return;
    for (struct record *record = records; record < records + record_count; record++) {
        if (reader_of(record->spec.to) != actor)
            continue;
        record->unsure = true;
        record->excused |= !(record->spec.flags & DUE_ACK) && !is_pending(record);
    }
}

void ledger_life_is_over(uint32_t life)
{
    for (struct record *record = records; record < records + record_count; record++)
        if (record->life == life && record->spec.flags & DUE_CANCEL_ON_EXIT && record->armed)
            is_gone(record);
}

/* A timer that comes more than once may have been claimed just before a rearm. */
static bool may_be_due_at(const struct record *record, int64_t at, uint64_t poll_began)
{
    for (uint32_t i = 0; i < record->deadline_count; i++) {
        const struct deadline *each = &record->deadlines[i];
        int64_t every = record->spec.every;
        if (!each->refused &&
            (every ? at >= each->at && (at - each->at) % every == 0 : at == each->at) &&
            (!each->superseded || (!comes_once(record) && each->superseded > poll_began)))
            return true;
    }
    return false;
}

static void check_contents(const struct record *record, const due_event *event)
{
    char payload[MOST_PAYLOAD];
    fill_payload(record->spec.tag, payload);
    CHECK(record,
          event->payload_size == record->spec.payload_size &&
              memcmp(event->payload, payload, event->payload_size) == 0 &&
              event->key == record->spec.key && event->group == record->spec.group &&
              (!record->id || event->timer == record->id),
          "arrived damaged");
}

static void check_repeat(const struct record *record, const due_event *event, uint32_t life)
{
    const struct delivery *last = &record->last;
    const due_spec *spec = &record->spec;
    if (last->count && event->occurrence == last->occurrence) {
        CHECK(record, spec->flags & DUE_ACK && event->deliveries > last->count, "came twice");
        CHECK(record,
              life != last->life || record->deadline_count > 1 ||
                  (spec->lease && world.host.now >= last->polled_ns + spec->lease),
              "came again while it was held");
    } else if (spec->every) {
        uint64_t next = last->count ? last->occurrence + last->missed + 1 : 0;
        bool moved = record->deadline_count > 1; /* an acknowledgement then folds by the new grid */
        CHECK(record,
              event->occurrence >= next ||
                  (moved && spec->flags & DUE_ACK && event->occurrence > last->occurrence),
              "repeated an occurrence");
        CHECK(record, event->occurrence == next || record->unsure || spec->flags & DUE_ACK,
              "skipped an occurrence");
        CHECK(record, event->occurrence + event->missed < spec->count, "outran its count");
        CHECK(record, moved || event->at == spec->at + (int64_t)event->occurrence * spec->every,
              "left its grid");
    }
}

void ledger_delivered(const struct party *reader, const due_event *event)
{
    const struct call *poll = &reader->current;
    REQUIRE(event->tag < record_count, "an event has a tag that nobody armed");
    struct record *record = &records[event->tag];
    CHECK(record, reader_of(record->spec.to) == reader, "went to the wrong channel");
    CHECK(record, !record->refused, "was refused, yet delivered");
    CHECK(record, event->at + (int64_t)event->missed * record->spec.every <= world.host.now,
          "was early");
    CHECK(record, !record->gone || record->gone > poll->began, "was delivered after it had gone");
    if (event->reason == DUE_REASON_DEADLINE)
        CHECK(record, may_be_due_at(record, event->at, poll->began),
              "was delivered for a deadline that it no longer had");
    else
        CHECK(record, record->spec.flags & DUE_FIRE_ON_EXIT && life_is_ending(record->life),
              "tripped while its client lived");
    check_contents(record, event);
    check_repeat(record, event, reader->life);
    record->id = event->timer;
    record->last = (struct delivery){event->occurrence, event->missed, event->deliveries,
                                     reader->life, poll->began_ns};
    if (!(record->spec.flags & DUE_ACK) && (!record->spec.every || event->flags & DUE_EVENT_LAST))
        has_ended(record);
}

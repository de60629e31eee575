/* Replays the records that are about one timer. */
#include "io/record/twin.h"

static void replay_differs(struct replay *replay, enum difference_kind kind,
                           const struct twin *twin, const char *what)
{
    const struct recording *recording = replay->state.recording;
    struct difference difference = {kind, twin->id, recording_channel(recording, twin->channel),
                                    what, recording->last_utc};
    replay->differences[kind]++;
    replay->report(&difference, replay->context);
}

/* From here on it is not checked, until a snapshot lists it. */
static void stop_checking(struct replay *replay, struct twin *twin)
{
    if (twin->mirrored)
        due_cancel(replay->state.mirror.stranger, twin->mirrored);
    twin->mirrored = 0;
    twin->epoch = 0;
}

bool raced_with_voiding(const struct replay_state *state)
{
    return state->closing || state->record->began <= state->voiding_until;
}

static bool raced_with_change(const struct record *record, const struct twin *twin)
{
    return record->began <= twin->busy_until;
}

/* The record does not fit the simulation. That is a difference, unless it has an excuse. */
static void misfit(struct replay *replay, struct twin *twin, enum difference_kind kind,
                   const char *what, bool excused)
{
    if (twin_is_checked(replay, twin) && !excused) {
        replay->checked++;
        replay_differs(replay, kind, twin, what);
    } else {
        replay->unchecked++;
    }
    stop_checking(replay, twin);
}

static void fits(struct replay *replay, struct twin *twin)
{
    const struct record *record = replay->state.record;
    ++*(twin_is_checked(replay, twin) ? &replay->checked : &replay->unchecked);
    twin->busy_until = later(twin->busy_until, record->ended);
    twin->in_time = record->flags & RECORD_IN_TIME;
    twin->clock_steps = replay->state.clock_steps;
    twin->overtaken = false;
    if (record->flags & RECORD_LAST)
        twin->mirrored = 0;
}

void expect_ended(struct replay *replay, struct twin *twin, const char *what)
{
    struct timer timer;
    if (twin_is_checked(replay, twin) && mirror_find(&replay->state.mirror, twin->mirrored, &timer))
        replay_differs(replay, DIFFERENCE_MISSING, twin, what);
    stop_checking(replay, twin);
}

/* Clears whatever stands in the arm's way, so that one difference does not bring on others. */
static int arm_regardless(struct replay *replay, struct twin *twin, bool excused)
{
    struct replay_state *state = &replay->state;
    int status = mirror_arm(&state->mirror, state->record, &twin->mirrored);
    if (status == DUE_ECLOSED) {
        if (!excused && state->epoch == FIRST_CHECKED_EPOCH)
            replay_differs(replay, DIFFERENCE_RESULT, twin, "it was armed into a closed group");
        due_reopen_group(state->mirror.stranger, state->record->group);
        status = mirror_arm(&state->mirror, state->record, &twin->mirrored);
    }
    if (status == DUE_EEXIST) {
        struct twin *rival = &state->twins[state->twin_of[id_index(twin->mirrored)]];
        if (excused)
            stop_checking(replay, rival);
        expect_ended(replay, rival, "it never ended, yet its key was armed again");
        status = mirror_arm(&state->mirror, state->record, &twin->mirrored);
    }
    return status;
}

int replay_arm(struct replay *replay)
{
    struct replay_state *state = &replay->state;
    const struct record *record = state->record;
    uint32_t index = id_index(record->timer);
    struct twin *twin = &state->twins[index];
    bool listed = record->kind == RECORD_PENDING;
    if (listed && twin->id == record->timer && twin_is_checked(replay, twin)) {
        twin->snapshot = state->snapshot;
        if (!twin->mirrored)
            misfit(replay, twin, DIFFERENCE_EXTRA, "it had ended, yet a snapshot lists it", false);
        return 0;
    }
    expect_ended(replay, twin, "it never ended, yet its slot was armed again");
    bool orphan = record->flags & (DUE_FIRE_ON_EXIT | DUE_CANCEL_ON_EXIT) &&
                  mirror_client(&state->mirror, record->client) == state->mirror.stranger;
    bool unsure = record->flags & RECORD_UNSURE || orphan || state->in_gap ||
                  (record->group && raced_with_voiding(state));
    *twin = (struct twin){.id = record->timer,
                          .epoch = unsure ? 0 : state->epoch,
                          .snapshot = state->snapshot,
                          .channel = record->channel,
                          .in_arm_order = !listed};
    state->twin_count = (uint32_t)later(state->twin_count, index + 1);
    int status = arm_regardless(replay, twin, unsure || listed || raced_with_voiding(state));
    if (status == DUE_ENOCHANNEL)
        return status;
    twin->mirrored = status < 0 ? 0 : twin->mirrored;
    if (status == 0)
        state->twin_of[id_index(twin->mirrored)] = index;
    if (status < 0 && listed)
        stop_checking(replay, twin);
    else if (status < 0)
        misfit(replay, twin, DIFFERENCE_RESULT, due_explain(status), false);
    else if (!listed)
        fits(replay, twin);
    return 0;
}

/* A dead-man timer's deadline and reason depend on when the daemon saw its client go. */
static bool may_have_tripped(const struct replay *replay, const struct timer *timer)
{
    return timer->shape & SHAPE_FIRE_ON_EXIT &&
           !armer_is_attached(&replay->state.mirror.stranger->holder.segment, timer->order);
}

static bool began_as_recorded(const struct record *record, const struct timer *timer)
{
    if (record->kind == RECORD_CANCEL && record->cause == CANCEL_BY_REPLACE)
        return true;
    return record->from == timer->at &&
           !(record->flags & RECORD_WAS_URGENT) == !(timer->control & DETAIL_URGENT);
}

static int apply_change(struct mirror *mirror, const struct record *record, due_timer id)
{
    due_client *client = mirror_client(mirror, record->client);
    switch (record->kind) {
    case RECORD_REARM:
        return due_rearm(client, id, record->at);
    case RECORD_PRIORITY:
        return due_set_urgent(client, id, record->flags & DUE_URGENT);
    case RECORD_ACK:
        return due_ack(client, id);
    default:
        return due_cancel(client, id);
    }
}

static void change(struct replay *replay, struct twin *twin, struct timer *timer)
{
    struct mirror *mirror = &replay->state.mirror;
    const struct record *record = replay->state.record;
    bool tripped = may_have_tripped(replay, timer);
    bool excused = raced_with_change(record, twin) || tripped;
    if (!began_as_recorded(record, timer) && !(excused && record->kind == RECORD_CANCEL)) {
        misfit(replay, twin, DIFFERENCE_RESULT, "it had another deadline or priority before",
               excused);
        return;
    }
    int status = apply_change(mirror, record, twin->mirrored);
    bool pending = mirror_find(mirror, twin->mirrored, timer);
    if (status < 0) /* a wall clock's offset is recorded only to a few microseconds */
        misfit(replay, twin, DIFFERENCE_RESULT, due_explain(status),
               excused || (status == DUE_ETRIPPED && record->clock));
    else if (pending != !(record->flags & RECORD_LAST) || (pending && timer->at != record->at))
        misfit(replay, twin, DIFFERENCE_RESULT, "the change left it in another state", excused);
    else
        fits(replay, twin);
}

static const char *fault_in_event(const struct record *record, const due_event *event, bool tripped,
                                  bool pending)
{
    if (!tripped && (event->at != record->at || event->reason != record->cause))
        return "its event has another deadline or reason";
    if (event->tag != record->tag || event->clock != record->clock)
        return "its event has another tag or clock";
    if (event->occurrence != record->occurrence || event->missed != record->missed ||
        event->deliveries != record->deliveries)
        return "its event has another count of occurrences, missed periods or deliveries";
    if (!(event->flags & DUE_EVENT_URGENT) != !(record->flags & DUE_URGENT) ||
        (!tripped && !(event->flags & DUE_EVENT_EXPIRED) != !(record->flags & RECORD_EXPIRED)) ||
        pending != !(record->flags & RECORD_LAST))
        return "its event has other flags";
    return NULL;
}

static void deliver(struct replay *replay, struct twin *twin, struct timer *timer)
{
    struct mirror *mirror = &replay->state.mirror;
    const struct record *record = replay->state.record;
    due_client *reader = mirror->readers[twin->channel];
    bool tripped = may_have_tripped(replay, timer);
    bool excused = raced_with_change(record, twin) || (tripped && timer->shape & SHAPE_ACK);
    int64_t now = tripped ? later(record->now, timer_own_due(timer)) : record->now;
    due_event event;
    if (record->channel != twin->channel || reader != mirror_client(mirror, record->client)) {
        misfit(replay, twin, DIFFERENCE_RESULT,
               "it went to a client that does not read its channel", false);
        return;
    }
    if (now >= timer_own_due(timer))
        replay_check_order(replay, reader, twin, timer);
    if (!mirror_claim(mirror, reader, timer, now, &event)) {
        misfit(replay, twin, DIFFERENCE_EARLY, "it was delivered before it was due", excused);
        return;
    }
    const char *fault =
        fault_in_event(record, &event, tripped, mirror_find(mirror, twin->mirrored, timer));
    if (fault)
        misfit(replay, twin, DIFFERENCE_RESULT, fault, excused);
    else if (twin->overtaken && twin_is_checked(replay, twin))
        replay_differs(replay, DIFFERENCE_OUT_OF_ORDER, twin,
                       "it was delivered after an event that belongs behind it");
    if (!fault)
        fits(replay, twin);
}

void replay_touch(struct replay *replay)
{
    struct replay_state *state = &replay->state;
    const struct record *record = state->record;
    struct twin *twin = &state->twins[id_index(record->timer)];
    struct timer timer;
    if (twin->id != record->timer) {
        struct twin unknown = {record->timer, .epoch = state->epoch, .channel = record->channel};
        misfit(replay, &unknown, DIFFERENCE_EXTRA, "it was never armed, or had ended long before",
               !state->knows_all);
    } else if (!mirror_find(&state->mirror, twin->mirrored, &timer)) {
        /* A cancel's swap ignores the deadline, so a rearm can slip in after the cancel's time. */
        bool excused = twin->mirrored
                           ? raced_with_voiding(state)
                           : record->kind <= RECORD_PRIORITY && raced_with_change(record, twin);
        misfit(replay, twin, DIFFERENCE_EXTRA, "it had been delivered or cancelled already",
               excused);
    } else if (record->kind == RECORD_DELIVERY) {
        deliver(replay, twin, &timer);
    } else {
        change(replay, twin, &timer);
    }
}

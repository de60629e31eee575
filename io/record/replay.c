#include "io/record/replay.h"

#include <string.h>

#include "io/cli/output.h"
#include "io/record/twin.h"

static void change_group(struct replay_state *state)
{
    const struct record *record = state->record;
    due_client *client = mirror_client(&state->mirror, record->client);
    if (record->cause == GROUP_BY_REOPEN)
        due_reopen_group(client, record->group);
    else if (record->cause == GROUP_BY_CLOSE && !raced_with_voiding(state))
        due_close_group(client, record->group);
    else /* which of a racing close and reopen won is not known */
        due_cancel_group(client, record->group);
    state->voiding_until = later(state->voiding_until, record->ended);
}

static void set_closing(struct replay_state *state, bool closing)
{
    const struct record *record = state->record;
    state->closing += closing - state->is_closing[record->client];
    state->is_closing[record->client] = closing;
}

static void depart(struct replay_state *state)
{
    set_closing(state, state->record->kind == RECORD_CLOSE);
    mirror_detach(&state->mirror, state->record->client);
    state->voiding_until = later(state->voiding_until, state->record->ended);
}

static void begin_snapshot(struct replay_state *state)
{
    state->epoch += state->in_gap;
    state->in_gap = false;
    state->in_snapshot = true;
    state->snapshot++;
}

static void end_snapshot(struct replay *replay)
{
    struct replay_state *state = &replay->state;
    for (uint32_t index = 0; state->in_snapshot && index < state->twin_count; index++) {
        struct twin *twin = &state->twins[index];
        if (twin->mirrored && twin->snapshot != state->snapshot)
            expect_ended(replay, twin, "it was neither delivered nor cancelled, yet it is gone");
    }
    state->knows_all |= state->in_snapshot;
    state->in_snapshot = false;
}

static void report_overtaken(struct replay *replay)
{
    for (uint32_t index = 0; index < replay->state.twin_count; index++)
        if (replay->state.twins[index].overtaken)
            expect_ended(replay, &replay->state.twins[index],
                         "it was never delivered, though later events were");
}

void replay_finish(struct replay *replay)
{
    struct replay_state *state = &replay->state;
    if (state->twins && state->twin_of)
        report_overtaken(replay);
    if (state->twins)
        munmap(state->twins, state->mirror.geometry.timers * sizeof *state->twins);
    if (state->twin_of)
        munmap(state->twin_of, MAX_TIMERS * sizeof *state->twin_of);
    mirror_close(&state->mirror);
    memset(state, 0, sizeof *state);
}

static int start(struct replay *replay, const struct recording *recording,
                 const struct record *record)
{
    struct replay_state *state = &replay->state;
    state->twin_count = 0; /* what the last part left open may be in the break */
    replay_finish(replay);
    state->epoch = FIRST_CHECKED_EPOCH;
    int status = mirror_open(&state->mirror, recording->geometry, record);
    state->twins = map_private(recording->geometry.timers * sizeof *state->twins);
    state->twin_of = map_private(MAX_TIMERS * sizeof *state->twin_of);
    return state->twins && state->twin_of ? status : fail_errno("mapping memory for the replay");
}

static int apply(struct replay *replay)
{
    struct replay_state *state = &replay->state;
    switch (state->record->kind) {
    case RECORD_ARM:
    case RECORD_PENDING:
        return replay_arm(replay);
    case RECORD_REARM ... RECORD_DELIVERY:
        replay_touch(replay);
        break;
    case RECORD_GROUP:
        change_group(state);
        break;
    case RECORD_ATTACH:
        set_closing(state, false);
        return mirror_attach(&state->mirror, state->record);
    case RECORD_CLOSE:
    case RECORD_DEPART:
        depart(state);
        break;
    case RECORD_CLOCK:
        state->clock_steps += mirror_set_clocks(&state->mirror, state->record);
        break;
    case RECORD_GAP:
        state->in_gap = true;
        state->in_snapshot = state->knows_all = false;
        break;
    case RECORD_SNAPSHOT:
        begin_snapshot(state);
        break;
    case RECORD_SNAPSHOT_END:
        end_snapshot(replay);
        break;
    default:
        break;
    }
    return 0;
}

bool replay_record(const struct recording *recording, const struct record *record, void *context)
{
    struct replay *replay = context;
    int status = record->kind == RECORD_START ? start(replay, recording, record) : 0;
    replay->state.recording = recording;
    replay->state.record = record;
    if (status == 0) {
        mirror_advance(&replay->state.mirror, record->time);
        status = apply(replay);
    }
    if (status < 0)
        report_error(status);
    return status >= 0;
}

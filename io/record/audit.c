#include "io/record/audit.h"

#include <string.h>

#include "core/mix.h"
#include "io/cli/allocate.h"
#include "io/daemon/daemon.h"
#include "shm/segment/carver.h"

struct audited {
    uint64_t id; /* 0 unless it is pending */
    uint64_t group;
    uint32_t next, previous; /* in its group's list: a slot + 1, or 0 */
    uint32_t snapshot;
    uint16_t channel, slots;
    uint16_t exits_with; /* the place of the client whose exit cancels it, or NO_CLIENT */
    bool in_time;
};

static void reach(struct peak *peak, uint64_t value, int64_t utc)
{
    if (value > peak->most)
        *peak = (struct peak){value, utc};
}

static void move(struct level *level, int64_t by, int64_t utc)
{
    reach(&level->peak, level->now += (uint64_t)by, utc);
}

static void tally(struct rate *rate, int64_t width, int64_t utc)
{
    int64_t window = utc - utc % width;
    rate->count = window == rate->window ? rate->count + 1 : 1;
    rate->window = window;
    reach(&rate->peak, rate->count, window);
}

/* Runs the statement for the channel's figures, and for the total. */
#define FOR_BOTH(figures, audit, channel)                                                \
    for (struct usage_figures * (figures) = (audit)->state.by_channel[channel]; figures; \
         (figures) = (figures) == &(audit)->total ? NULL : &(audit)->total)

static void meet_channel(struct audit *audit, uint32_t channel, const char *name)
{
    struct usage_figures **figures = &audit->state.by_channel[channel];
    for (uint32_t i = 0; i < audit->channel_count && !*figures; i++)
        if (strcmp(audit->channels[i]->name, name) == 0)
            *figures = audit->channels[i];
    if (*figures)
        return;
    *figures = memset(must_allocate(NULL, sizeof **figures), 0, sizeof **figures);
    snprintf((*figures)->name, sizeof(*figures)->name, "%s", name);
    audit->channels =
        must_allocate(audit->channels, (audit->channel_count + 1) * sizeof(struct usage_figures *));
    audit->channels[audit->channel_count++] = *figures;
}

static uint32_t *group_list(struct audit_state *state, uint64_t group)
{
    return &state->group_lists[(uint16_t)mix(group)];
}

static void count_pending(struct audit *audit, const struct audited *timer, int sign)
{
    if (timer->exits_with != NO_CLIENT)
        audit->state.places[timer->exits_with].exit_timers += (uint32_t)sign;
    FOR_BOTH(figures, audit, timer->channel)
    {
        move(&figures->pending, sign, audit->state.utc);
        move(&figures->slots, sign * timer->slots, audit->state.utc);
    }
}

static void end_timer(struct audit *audit, struct audited *timer, bool cancelled)
{
    struct audit_state *state = &audit->state;
    if (!timer->id)
        return;
    timer->id = 0;
    count_pending(audit, timer, -1);
    FOR_BOTH(figures, audit, timer->channel)
    figures->cancels += cancelled;
    if (timer->next)
        state->timers[timer->next - 1].previous = timer->previous;
    if (timer->previous)
        state->timers[timer->previous - 1].next = timer->next;
    else if (timer->group)
        *group_list(state, timer->group) = timer->next;
}

static void begin_timer(struct audit *audit, struct audited *timer, const struct record *record)
{
    struct audit_state *state = &audit->state;
    uint32_t link = id_index(record->timer) + 1;
    bool exits = record->flags & DUE_CANCEL_ON_EXIT && record->client < state->geometry.clients;
    end_timer(audit, timer, false);
    *timer = (struct audited){.id = record->timer,
                              .group = record->group,
                              .channel = record->channel,
                              .slots = record->slots,
                              .exits_with = exits ? record->client : NO_CLIENT};
    state->timer_count = (uint32_t)later(state->timer_count, link);
    count_pending(audit, timer, 1);
    FOR_BOTH(figures, audit, timer->channel)
    figures->inherited += record->kind != RECORD_ARM;
    if (!timer->group)
        return;
    timer->next = *group_list(state, timer->group);
    *group_list(state, timer->group) = link;
    if (timer->next)
        state->timers[timer->next - 1].previous = link;
}

static void count_delay(struct audit *audit, const struct record *record)
{
    int64_t offsets[] = {0, record->utc_offset, audit->state.tai_offset};
    int64_t delay = nanos_sub(record->at, nanos_add(record->time, offsets[record->clock]));
    audit->within_lead += delay < audit->lead_ns;
    FOR_BOTH(figures, audit, record->channel)
    {
        if (record->at != NEVER)
            spread_add(&figures->delay, delay);
        if (record->kind == RECORD_ARM)
            tally(&figures->arms_a_second, SECOND, audit->state.utc);
        ++*(record->kind == RECORD_ARM ? &figures->arms : &figures->rearms);
    }
}

static void count_delivery(struct audit *audit, const struct record *record, bool in_time)
{
    int64_t lateness = record_lateness(record);
    FOR_BOTH(figures, audit, record->channel)
    {
        figures->deliveries++;
        spread_add(&figures->lateness, lateness);
        tally(&figures->deliveries_a_second, SECOND, audit->state.utc);
        tally(&figures->deliveries_a_millisecond, MILLISECOND, audit->state.utc);
    }
    if (in_time && record->client < audit->state.geometry.clients &&
        audit->state.places[record->client].since < nanos_sub(record->time, lateness))
        spread_add(&audit->handover, lateness);
}

static void take_timer_record(struct audit *audit, const struct record *record)
{
    struct audited *timer = &audit->state.timers[id_index(record->timer)];
    if (record->kind == RECORD_ARM ||
        (record->kind == RECORD_PENDING && timer->id != record->timer))
        begin_timer(audit, timer, record);
    bool known = timer->id == record->timer;
    if (record->kind == RECORD_ARM || record->kind == RECORD_REARM)
        count_delay(audit, record);
    if (record->kind == RECORD_DELIVERY)
        count_delivery(audit, record, known && timer->in_time);
    FOR_BOTH(figures, audit, record->channel)
    {
        figures->acks += record->kind == RECORD_ACK;
        /* Its arm was before the recording, or in a gap. */
        figures->inherited += !known && record->flags & RECORD_LAST;
        figures->cancels += !known && record->kind == RECORD_CANCEL;
    }
    if (known && record->kind <= RECORD_PENDING)
        timer->snapshot = audit->state.snapshot;
    if (known && record->kind != RECORD_PENDING)
        timer->in_time = record->flags & RECORD_IN_TIME;
    if (known && record->flags & RECORD_LAST)
        end_timer(audit, timer, record->kind == RECORD_CANCEL);
}

static void cancel_group(struct audit *audit, uint64_t group)
{
    for (uint32_t link = *group_list(&audit->state, group); link;) {
        struct audited *timer = &audit->state.timers[link - 1];
        link = timer->next;
        if (timer->group == group)
            end_timer(audit, timer, true);
    }
}

static void set_attached(struct audit *audit, const struct record *record)
{
    struct audit_state *state = &audit->state;
    bool attached = record->kind == RECORD_ATTACH;
    if (attached == state->places[record->client].attached)
        return;
    state->places[record->client].attached = attached;
    state->places[record->client].since = record->time;
    move(&audit->clients, attached ? 1 : -1, state->utc);
    for (uint32_t index = 0;
         !attached && state->places[record->client].exit_timers && index < state->timer_count;
         index++)
        if (state->timers[index].exits_with == record->client)
            end_timer(audit, &state->timers[index], true);
}

/* Timers that a whole snapshot has not listed ended in a gap. */
static void end_snapshot(struct audit *audit)
{
    struct audit_state *state = &audit->state;
    for (uint32_t index = 0; state->in_snapshot && index < state->timer_count; index++)
        if (state->timers[index].snapshot != state->snapshot)
            end_timer(audit, &state->timers[index], false);
    state->in_snapshot = false;
}

static void clear_state(struct audit *audit)
{
    struct audit_state *state = &audit->state;
    for (uint32_t index = 0; index < state->timer_count; index++)
        end_timer(audit, &state->timers[index], false);
    if (state->timers)
        munmap(state->timers, state->geometry.timers * sizeof *state->timers);
    audit->clients.now = 0;
    memset(state, 0, sizeof *state);
}

bool audit_record(const struct recording *recording, const struct record *record, void *context)
{
    struct audit *audit = context;
    struct audit_state *state = &audit->state;
    if (record->kind == RECORD_START) {
        clear_state(audit);
        state->geometry = recording->geometry;
        if (!(state->timers = map_private(state->geometry.timers * sizeof *state->timers)))
            exit(report_failure("out of memory"));
        return true;
    }
    state->utc = record_utc(record);
    audit->lead_ns = recording->header.lead_ns;
    audit->channels_declared = (uint32_t)later(audit->channels_declared, record->channel);
    if (record->kind <= RECORD_DELIVERY) {
        meet_channel(audit, record->channel, recording_channel(recording, record->channel));
        take_timer_record(audit, record);
    } else if (record->kind == RECORD_GROUP && record->cause != GROUP_BY_REOPEN) {
        cancel_group(audit, record->group);
    } else if (record->kind >= RECORD_ATTACH && record->kind <= RECORD_DEPART) {
        set_attached(audit, record);
    } else if (record->kind == RECORD_CLOCK) {
        state->tai_offset = record->tai_offset;
    } else if (record->kind == RECORD_SNAPSHOT) {
        state->snapshot++;
        state->in_snapshot = true;
    } else if (record->kind == RECORD_SNAPSHOT_END) {
        end_snapshot(audit);
    }
    return true;
}

void audit_free(struct audit *audit)
{
    clear_state(audit);
    for (uint32_t i = 0; i < audit->channel_count; i++)
        free(audit->channels[i]);
    free(audit->channels);
    memset(audit, 0, sizeof *audit);
}

/* The least of 1, 2, 5, 10, 20, ... that is enough, within the limits. */
static int64_t round_up(int64_t wanted, int64_t least, int64_t most)
{
    int64_t round = 1;
    for (int step = 0; round < earlier(wanted, most); step++)
        round = step % 3 == 1 ? round / 2 * 5 : round * 2;
    return later(least, earlier(round, most));
}

struct advice audit_advice(const struct audit *audit)
{
    enum { LEAST_TIMERS = 1000, LEAST_CLIENTS = 8, LEAST_CHANNELS = 16, EVIDENCE = 100 };
    /* Twice the peak, which a single client must be able to arm within its quota. */
    int64_t slots = (int64_t)audit->total.slots.peak.most * 2 * 100 / DEFAULT_QUOTA_PERCENT;
    struct advice advice = {
        (uint64_t)round_up(slots, LEAST_TIMERS, MAX_TIMERS),
        (uint64_t)round_up(2 * (int64_t)audit->clients.peak.most, LEAST_CLIENTS, MAX_CLIENTS),
        (uint64_t)round_up(2 * (int64_t)audit->channels_declared, LEAST_CHANNELS, MAX_CHANNELS),
        audit->lead_ns,
    };
    /* A daemon that stalls for longer than its lead makes events late by the difference. */
    int64_t late = spread_quantile(&audit->handover, 0.99);
    if (audit->handover.count >= EVIDENCE && late >= BADLY_LATE_NS)
        advice.lead_ns =
            round_up(nanos_add(audit->lead_ns, late), 0, later(audit->lead_ns, 100 * MILLISECOND));
    return advice;
}

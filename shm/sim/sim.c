/*
 * The simulated clock: a segment in private memory, with the engine and the clients on one thread.
 * The engine runs when a client summons it and when the clock reaches the end of what is staged.
 */
#include <stdlib.h>
#include <string.h>

#include "shm/client/poll.h"
#include "shm/engine/engine.h"

#define LEAD_NS SECOND /* the longer, the fewer passes */
#define SWEEP_PAUSE_NS (600 * SECOND)

enum { DEFAULT_TIMERS = 65536, DEFAULT_CLIENTS = 16, CHANNELS = 1024 };

struct sim_reader {
    due_client *client;
    due_handler *handler;
    void *context;
    struct hint reported; /* the event that due_sim_advance last stopped for */
};

struct due_sim {
    struct client_host host; /* first, so that a client's host is its simulation */
    struct segment segment;
    struct engine engine;
    uint32_t users; /* its clients, and itself until it is closed */
    uint32_t reader_count;
    bool advancing;
    struct sim_reader readers[];
};

static void run_engine(due_sim *sim)
{
    while (engine_pass(&sim->engine, sim->host.now) <= sim->host.now)
        ;
}

static bool catch_up(due_client *client, enum catch_up how)
{
    due_sim *sim = (due_sim *)client->host;
    if (how == CATCH_UP_IF_WANTED && !LOAD(sim->segment.summons->wanted))
        return false;
    if (how == CATCH_UP_AND_SWEEP)
        sim->engine.scan.next_sweep = LONG_AGO;
    run_engine(sim);
    return true;
}

struct turn {
    struct sim_reader *reader;
    struct upcoming next;
    bool contested; /* another reader may have an event at the same instant */
};

static bool comes_before(const struct upcoming *a, const struct upcoming *b, int64_t now)
{
    if (a->lane != b->lane && later(a->hint.at, now) == later(b->hint.at, now))
        return a->lane < b->lane;
    return hint_before(&a->hint, &b->hint);
}

static struct upcoming upcoming_for(due_sim *sim, due_client *client, bool checked)
{
    for (;;) {
        /* A needless stop for a handler's sake goes unseen. */
        struct upcoming next =
            checked ? reader_upcoming(client, sim->host.now) : reader_glance(client, sim->host.now);
        const struct lane *lanes = client->reader.lanes;
        int64_t held_back =
            earlier(lanes[LANE_URGENT].held_back.at, lanes[LANE_NORMAL].held_back.at);
        if (next.hint.at == LONG_AGO && !next.hint.id)
            continue;
        if (held_back >= next.hint.at)
            return next;
        uint64_t rung = LOAD(*client->reader.doorbell);
        run_engine(sim);
        if (LOAD(*client->reader.doorbell) == rung)
            return next;
    }
}

static bool takes_turns(const struct sim_reader *reader, const due_client *waiter)
{
    if (waiter && reader->client == waiter)
        return true;
    return reader->handler ? !reader->client->in_sim_handler : !waiter;
}

static bool is_idle_until(const struct reader *reader, int64_t time)
{
    return reader->look_at > time && !doorbell_has_rung(reader) &&
           !reader_is_starved(reader, NEVER - 1);
}

/* The next event of a reader with a handler, or of `waiter`; without one, of any reader. */
static struct turn next_turn(due_sim *sim, const due_client *waiter, bool checked)
{
    struct turn turn = {NULL, {NO_HINT, LANE_NORMAL}, false};
    if (LOAD(sim->segment.summons->wanted))
        run_engine(sim);
    for (struct sim_reader *each = sim->readers; each < sim->readers + sim->reader_count; each++) {
        if (!takes_turns(each, waiter) ||
            is_idle_until(&each->client->reader, later(turn.next.hint.at, sim->host.now)))
            continue;
        bool polls = !each->handler || each->client == waiter;
        struct upcoming next = upcoming_for(sim, each->client, polls || checked);
        if (polls && !waiter && !each->client->polled_since_sim_stop &&
            memcmp(&next.hint, &each->reported, sizeof next.hint) == 0)
            continue;
        bool ties = turn.reader &&
                    later(next.hint.at, sim->host.now) == later(turn.next.hint.at, sim->host.now);
        if (comes_before(&next, &turn.next, sim->host.now))
            turn = (struct turn){each, next, ties};
        turn.contested |= ties;
    }
    return turn;
}

/* Changes whenever the engine tells any reader anything. */
static uint64_t doorbell_total(const due_sim *sim)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < sim->reader_count; i++)
        total += LOAD(*sim->readers[i].client->reader.doorbell);
    return total;
}

/* Nothing is due before the end of what is staged: go there, or as far as is known to be empty. */
static bool skip_ahead(due_sim *sim, int64_t until, int64_t next_staged)
{
    uint64_t rung = doorbell_total(sim);
    run_engine(sim);
    if (LOAD(sim->segment.pulse->near_until) >= earlier(until, next_staged) ||
        doorbell_total(sim) != rung)
        return true;
    int64_t next = earlier(earlier(until, next_staged), engine_next_unstaged(&sim->engine));
    if (next == NEVER)
        return false;
    sim->host.now = later(sim->host.now, next);
    run_engine(sim);
    return true;
}

/* By value: the readers move when a client leaves. */
static int run_handler(struct sim_reader reader)
{
    reader.client->in_sim_handler = true;
    int status = due_dispatch(reader.client, reader.handler, reader.context, 1);
    reader.client->in_sim_handler = false;
    return status;
}

/* Returns 1 if it stopped for an event that somebody has to poll. */
static int advance(due_sim *sim, int64_t until, const due_client *waiter)
{
    for (;;) {
        int64_t staged_until = LOAD(sim->segment.pulse->near_until);
        struct turn turn = next_turn(sim, waiter, false);
        if (turn.contested) /* a cancelled timer must not win the turn for the one behind it */
            turn = next_turn(sim, waiter, true);
        if (staged_until != LOAD(sim->segment.pulse->near_until))
            continue; /* the engine ran, perhaps with news for a reader that had been looked at */
        int64_t stop = earlier(turn.next.hint.at, until);
        if (stop > staged_until || stop == NEVER) {
            if (!skip_ahead(sim, until, turn.next.hint.at) || sim->host.now > NEVER - 2 * LEAD_NS)
                return 0;
            continue;
        }
        sim->host.now = later(sim->host.now, stop);
        if (turn.next.hint.at > until) /* a handler that waits may take the clock past it */
            return 0;
        if (!turn.reader->handler || turn.reader->client == waiter) {
            turn.reader->reported = turn.next.hint;
            turn.reader->client->polled_since_sim_stop = false;
            return 1;
        }
        int status = run_handler(*turn.reader);
        if (status < 0)
            return status;
    }
}

static void let_go(due_sim *sim)
{
    if (--sim->users)
        return;
    engine_close(&sim->engine);
    instance_unmap(&sim->segment);
    free(sim);
}

static int sleep_until(due_client *client, int64_t until)
{
    return advance((due_sim *)client->host, until, client);
}

static int declare(due_client *client, const char *name, due_channel *out)
{
    return engine_declare_channel(&((due_sim *)client->host)->engine, name, out);
}

static struct sim_reader *reader_for(due_sim *sim, const due_client *client)
{
    struct sim_reader *reader = sim->readers;
    while (reader->client != client)
        reader++;
    return reader;
}

static void leave(due_client *client)
{
    due_sim *sim = (due_sim *)client->host;
    if (client->channel)
        *reader_for(sim, client) = sim->readers[--sim->reader_count];
    engine_depart(&sim->engine, client->holder.place);
    run_engine(sim);
    let_go(sim);
}

static int check_options(const due_sim_options *options)
{
    static const due_sim_options zeros;
    if (memcmp(options->reserved, zeros.reserved, sizeof zeros.reserved) != 0)
        return fail(DUE_EINVAL, "the options' reserved fields are not zero");
    if (options->timers < MIN_TIMERS || options->timers > MAX_TIMERS)
        return failf(DUE_EINVAL, "a simulation has %d to %d timers", MIN_TIMERS, MAX_TIMERS);
    if (options->clients > MAX_CLIENTS)
        return failf(DUE_EINVAL, "a simulation has at most %d clients", MAX_CLIENTS);
    if (options->start < 0 || options->utc < 0 || later(options->start, options->utc) > NEVER / 2)
        return fail(DUE_EINVAL, "a simulation starts at a time from 0 to 146 years");
    return 0;
}

static int start(due_sim *sim, const due_sim_options *options)
{
    struct geometry geometry = {options->timers, options->clients, CHANNELS, 4096};
    struct engine_settings settings = {LEAD_NS, 0, LEAD_NS, SWEEP_PAUSE_NS, 90, NULL, NULL};
    void *memory = map_private(segment_size(geometry));
    if (!memory)
        return fail_errno("mapping memory for the simulation");
    if (options->timers > DEFAULT_TIMERS)
        madvise(memory, segment_size(geometry), MADV_HUGEPAGE);
    segment_format(&sim->segment, memory, geometry, 0); /* the same ids in every run */
    sim->segment.pulse->durable = 1;
    int status = engine_open(&sim->engine, &sim->segment, &settings);
    if (status < 0)
        return status;
    int64_t utc_offset = options->utc - options->start;
    engine_start(&sim->engine, options->start);
    engine_set_clocks(&sim->engine, utc_offset, utc_offset + options->tai_offset_s * SECOND);
    run_engine(sim);
    return 0;
}

int due_sim_open(const due_sim_options *options, due_sim **out)
{
    due_sim_options chosen = options ? *options : (due_sim_options){0};
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    *out = NULL;
    chosen.timers = chosen.timers ? chosen.timers : DEFAULT_TIMERS;
    chosen.clients = chosen.clients ? chosen.clients : DEFAULT_CLIENTS;
    int status = check_options(&chosen);
    if (status < 0)
        return status;
    due_sim *sim = calloc(1, sizeof *sim + chosen.clients * sizeof *sim->readers);
    if (!sim)
        return fail_errno("allocating the simulation");
    sim->host = (struct client_host){chosen.start, catch_up, sleep_until, declare, leave};
    sim->users = 1;
    if ((status = start(sim, &chosen)) < 0)
        let_go(sim);
    else
        *out = sim;
    return status;
}

void due_sim_close(due_sim *sim)
{
    if (!sim)
        return;
    sim->segment.pulse->destroyed = 1;
    let_go(sim);
}

int due_sim_attach(due_sim *sim, const char *channel, due_client **out)
{
    if (!sim || !out)
        return fail(DUE_EINVAL, "the simulation or `out` is NULL");
    due_client *client = client_create(&sim->segment, &sim->host, channel);
    *out = NULL;
    if (!client)
        return fail_errno("mapping memory for the client");
    int place = engine_admit(&sim->engine, channel, false, 0);
    if (place < 0) {
        client_free(client);
        return place;
    }
    run_engine(sim);
    client_join(client, (uint32_t)place, sim->engine.seats[place].channel);
    if (channel)
        sim->readers[sim->reader_count++] = (struct sim_reader){.client = client};
    sim->users++;
    *out = client;
    return 0;
}

int due_sim_set_handler(due_client *client, due_handler *handler, void *context)
{
    int status = client_check(client, CAN_READ);
    if (status < 0 || !client->host)
        return status < 0 ? status : fail(DUE_EINVAL, "the client is not a simulation's");
    *reader_for((due_sim *)client->host, client) = (struct sim_reader){client, handler, context};
    return 0;
}

int due_sim_advance(due_sim *sim, int64_t until)
{
    if (!sim || until < sim->host.now)
        return fail(DUE_EINVAL, "the simulation is NULL, or its clock is already past `until`");
    if (sim->advancing)
        return fail(DUE_EINVAL, "a handler cannot advance its own simulation");
    sim->advancing = true;
    int status = advance(sim, until, NULL);
    sim->advancing = false;
    return status;
}

int due_sim_step_clock(due_sim *sim, int64_t by)
{
    if (!sim)
        return fail(DUE_EINVAL, "the simulation is NULL");
    const int64_t *offsets = sim->segment.pulse->offsets;
    run_engine(sim);
    engine_set_clocks(&sim->engine, nanos_add(offsets[DUE_UTC], by),
                      nanos_add(offsets[DUE_TAI], by));
    run_engine(sim);
    return 0;
}

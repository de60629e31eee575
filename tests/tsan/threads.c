/*
 * The engine and four clients as threads on one private segment, with the real clock. Clients come
 * and go, and the engine is replaced now and then. Every timer must have exactly one outcome.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/mix.h"
#include "shm/client/client.h"
#include "shm/client/sleep.h"
#include "shm/engine/engine.h"

enum { READERS = 2, ARMERS = 2, PLACES = 8, ARMS_EACH = 15000, ARMS = ARMERS * ARMS_EACH };
enum { CALLS_A_VISIT = 2000, PASSES_AN_ENGINE = 500, PAYLOAD_WORDS = 12, PATIENCE_S = 120 };

static const char *const channel_names[READERS] = {"first", "second"};
static const struct engine_settings settings = {
    MILLISECOND, MILLISECOND / 4, MILLISECOND / 2, MILLISECOND, 40, NULL, NULL};

static struct segment segment;
static struct engine engine;
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER; /* in place of the control socket */
static bool joining[PLACES];

static due_timer ids[ARMS];
static uint32_t outcomes[ARMS], finished;
static int64_t give_up_at;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "FAILED: %s\n", what);
    _Exit(1);
}

static bool work_remains(void)
{
    require(read_clock(CLOCK_MONOTONIC) < give_up_at, "some timers never came");
    return LOAD(finished) < ARMS;
}

static void count_outcome(uint64_t tag)
{
    require(tag < ARMS, "an event has a tag that nobody armed");
    /* Relaxed, or the test itself would order the threads and hide their races. */
    require(!__atomic_fetch_add(&outcomes[tag], 1, __ATOMIC_RELAXED), "a timer had two outcomes");
    __atomic_fetch_add(&finished, 1, __ATOMIC_RELAXED);
}

static void start_engine(void)
{
    engine_close(&engine);
    require(engine_open(&engine, &segment, &settings) == 0, "no memory");
    engine_start(&engine, read_clock(CLOCK_MONOTONIC));
}

static void *serve(void *unused)
{
    for (uint64_t passes = 1; work_remains(); passes++) {
        pthread_mutex_lock(&control);
        if (passes % PASSES_AN_ENGINE == 0 && !memchr(joining, true, PLACES))
            start_engine();
        for (uint32_t place = 0; place < PLACES; place++)
            if (engine.seats[place].state == SEAT_TAKEN &&
                LOAD(segment.places[place].client.closed))
                engine_depart(&engine, place);
        engine_pass(&engine, read_clock(CLOCK_MONOTONIC));
        pthread_mutex_unlock(&control);
        sched_yield();
    }
    return unused;
}

/* NULL if the test is over. */
static due_client *attach(const char *channel)
{
    int place = -1;
    uint32_t number = 0;
    for (bool ready = false; !ready; sched_yield()) {
        if (!work_remains())
            return NULL;
        pthread_mutex_lock(&control);
        if (place >= 0 || (place = engine_admit(&engine, channel, false, 0)) >= 0) {
            ready = engine_is_ready(&engine, (uint32_t)place);
            joining[place] = !ready;
            number = engine.seats[place].channel;
        }
        pthread_mutex_unlock(&control);
    }
    due_client *client = client_create(&segment, NULL, channel);
    require(client, "no memory");
    client_join(client, (uint32_t)place, number);
    return client;
}

static void detach(due_client *client)
{
    client_leave(client);
    client_free(client);
}

static void take_event(due_client *client, const due_event *event, void *unused)
{
    uint64_t word;
    (void)unused;
    require(event->at <= due_now(client), "an event was early");
    for (uint32_t i = 0; i < event->payload_size / sizeof word; i++) {
        memcpy(&word, (const char *)event->payload + i * sizeof word, sizeof word);
        require(word == event->tag + i, "a payload was damaged");
    }
    if (event->flags & DUE_EVENT_HELD ? due_ack(client, event->timer) == 0
                                      : event->tag % 7 || event->flags & DUE_EVENT_LAST)
        count_outcome(event->tag);
}

static void *read_channel(void *name)
{
    for (due_client *client; (client = attach(name)); detach(client))
        for (int calls = 0; calls < CALLS_A_VISIT && work_remains();) {
            int count = due_dispatch(client, take_event, NULL, 8);
            require(count >= 0, due_explain(count));
            calls += count;
            if (!count && reader_fall_asleep(client, NEVER))
                sched_yield();
        }
    return NULL;
}

/* Every seventh timer repeats. */
static int arm(due_client *client, uint64_t tag, due_timer *id)
{
    uint64_t random = mix(tag), payload[PAYLOAD_WORDS];
    for (int i = 0; i < PAYLOAD_WORDS; i++)
        payload[i] = tag + i;
    due_spec spec = {.after = (int64_t)(random % (3 * MILLISECOND)),
                     .tag = tag,
                     .payload = payload,
                     .payload_size = tag % 3 ? 16 : sizeof payload,
                     .to = 1 + (random >> 32) % READERS,
                     .flags = tag % 5 ? 0 : DUE_URGENT,
                     .key = tag % 4 ? 0 : 1 + (random >> 40) % 64,
                     .group = tag % 11 ? 0 : 1};
    if (tag % 7 == 0) {
        spec.every = 100 * MICROSECOND;
        spec.count = 3;
    } else if (tag % 13 == 0) {
        spec.flags |= DUE_ACK;
    }
    return due_arm(client, &spec, id);
}

/* Changes one of the other armer's recent timers. */
static void meddle(due_client *client, uint64_t own_tag)
{
    uint64_t tag = (own_tag + ARMS_EACH - mix(own_tag) % 50) % ARMS;
    due_timer id = LOAD(ids[tag]);
    due_info info;
    if (own_tag % 4 == 0 && due_cancel(client, id) == 0)
        count_outcome(tag);
    else if (own_tag % 4 == 1)
        due_rearm_after(client, id, MILLISECOND);
    else if (own_tag % 4 == 2)
        due_set_urgent(client, id, 1);
    else if (due_lookup(client, id, &info) == 0)
        require(info.spec.tag == tag, "a look-up found another timer");
    if (own_tag % 500 == 0)
        due_cancel_group(client, 2); /* an empty one, for the daemon's sweep */
}

static void *arm_timers(void *first_id)
{
    uint64_t tag = (uint64_t)((due_timer *)first_id - ids), end = tag + ARMS_EACH;
    for (due_client *client; tag < end && (client = attach(NULL)); detach(client))
        for (int calls = 0; calls < CALLS_A_VISIT && tag < end && work_remains(); calls++) {
            due_timer id;
            int status = arm(client, tag, &id);
            if (status == DUE_EFULL || calls % 16 == 0)
                sched_yield();
            if (status == DUE_EFULL)
                continue;
            require(status == 0 || status == DUE_EEXIST, due_explain(status));
            if (status == 0)
                STORE(ids[tag], id);
            else
                count_outcome(tag);
            meddle(client, tag++);
        }
    return NULL;
}

int main(void)
{
    struct geometry geometry = {1024, PLACES, READERS, 4096};
    pthread_t threads[READERS + ARMERS];
    void *memory = map_private(segment_size(geometry));
    require(memory, "no memory");
    segment_format(&segment, memory, geometry, 1);
    start_engine();
    give_up_at = read_clock(CLOCK_MONOTONIC) + PATIENCE_S * SECOND;
    for (int i = 0; i < READERS; i++)
        engine_declare_channel(&engine, channel_names[i], &(uint32_t){0});
    for (int i = 0; i < READERS; i++)
        pthread_create(&threads[i], NULL, read_channel, (void *)channel_names[i]);
    for (int i = 0; i < ARMERS; i++)
        pthread_create(&threads[READERS + i], NULL, arm_timers, &ids[i * ARMS_EACH]);
    serve(NULL);
    for (int i = 0; i < READERS + ARMERS; i++)
        pthread_join(threads[i], NULL);
    printf("  TSAN  %d timers, one outcome each\n", ARMS);
    return 0;
}

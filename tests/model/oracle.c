/*
 * Seeded random histories on the simulated clock, against a plain list that is searched for its
 * earliest timer. Every result and every event must be the list's. DUERING_SEED replays one seed.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/support/dice.h"
#include "tests/support/simulation.h"

enum { TIMERS = 2048, MOST_PENDING = 700, SEEDS = 60, STEPS = 6000, PAYLOAD_MOST = 40 };

struct expected {
    due_timer id;
    due_spec spec;
    uint64_t order, occurrence;
};

static struct expected list[MOST_PENDING];
static int pending;
static uint64_t seed, arms[2];
static struct dice dice;
static int span_bits; /* how far apart this history's times are */

#define require(condition)                                    \
    do {                                                      \
        if (!(condition))                                     \
            cr_assert_fail("seed %lu: %s", seed, #condition); \
    } while (0)

static void write_payload(uint64_t tag, char payload[PAYLOAD_MOST])
{
    for (int i = 0; i < PAYLOAD_MOST; i++)
        payload[i] = (char)(tag + i);
}

static due_client *anyone(void)
{
    return roll(&dice, 2) ? desk : sender;
}

/* Coarse now and then, so that deadlines tie. */
static int64_t some_time(void)
{
    int64_t span = roll_magnitude(&dice, span_bits);
    int64_t time = due_now(desk) + (roll(&dice, 8) ? span : -span);
    return (roll(&dice, 3) ? time : time & -(INT64_C(1) << (span_bits - 2))) | 1;
}

static void remove_at(int index)
{
    list[index] = list[--pending];
}

static void arm_one(void)
{
    char payload[PAYLOAD_MOST];
    due_client *client = anyone();
    struct expected timer = {.spec = {.at = some_time(), .tag = dice.state, .to = desk_channel}};
    due_spec *spec = &timer.spec;
    write_payload(spec->tag, payload);
    spec->payload = payload;
    spec->payload_size = (uint32_t)roll(&dice, roll(&dice, 9) ? 17 : PAYLOAD_MOST);
    spec->flags = roll(&dice, 9) ? 0 : DUE_URGENT;
    spec->key = roll(&dice, 4) ? 0 : 1 + roll(&dice, 200);
    spec->group = roll(&dice, 9) ? 0 : 1 + roll(&dice, 5);
    if (!roll(&dice, 15)) {
        spec->every = MICROSECOND + roll_magnitude(&dice, span_bits);
        spec->count = 1 + roll(&dice, 6);
    }
    int status = due_arm(client, spec, &timer.id);
    for (int i = 0; spec->key && i < pending; i++)
        if (list[i].spec.key == spec->key) {
            require(status == DUE_EEXIST && timer.id == list[i].id);
            return;
        }
    require(status == 0);
    timer.order = ++arms[client == sender] * 2 + (client == sender);
    list[pending++] = timer;
}

static void change_one(void)
{
    int index = (int)roll(&dice, pending);
    struct expected *timer = &list[index];
    switch (roll(&dice, 5)) {
    case 0:
        timer->spec.flags ^= DUE_URGENT;
        require(due_set_urgent(anyone(), timer->id, timer->spec.flags & DUE_URGENT) == 0);
        break;
    case 1:
    case 2:
        timer->spec.at = some_time();
        require(due_rearm(anyone(), timer->id, timer->spec.at) == 0);
        break;
    default:
        require(due_cancel(anyone(), timer->id) == 0);
        require(due_cancel(anyone(), timer->id) == DUE_ENOTPENDING);
        remove_at(index);
    }
}

static void cancel_a_group(void)
{
    uint64_t group = 1 + roll(&dice, 5);
    require(due_cancel_group(anyone(), group) == 0);
    for (int i = pending; i--;)
        if (list[i].spec.group == group)
            remove_at(i);
}

/* Promise 4. It leaves open the order of two clients' timers on one deadline. */
static bool must_precede(const struct expected *a, const struct expected *b)
{
    if ((a->spec.flags ^ b->spec.flags) & DUE_URGENT)
        return a->spec.flags & DUE_URGENT;
    if (a->spec.at != b->spec.at)
        return a->spec.at < b->spec.at;
    return a->order % 2 == b->order % 2 && a->order < b->order;
}

static void check_event(const due_event *event, int64_t now)
{
    char payload[PAYLOAD_MOST];
    struct expected *timer = list;
    while (timer < list + pending && timer->id != event->timer)
        timer++;
    require(timer < list + pending);
    require(event->at == timer->spec.at && event->at <= now && event->tag == timer->spec.tag);
    require(event->key == timer->spec.key && event->group == timer->spec.group);
    write_payload(event->tag, payload);
    require(event->payload_size == timer->spec.payload_size &&
            memcmp(event->payload, payload, event->payload_size) == 0);
    for (int i = 0; i < pending; i++)
        require(list[i].spec.at > now || !must_precede(&list[i], timer));
    require(event->occurrence == timer->occurrence);
    do
        timer->spec.at += timer->spec.every;
    while (++timer->occurrence < timer->spec.count && timer->spec.at <= now);
    require(event->occurrence + event->missed + 1 == timer->occurrence);
    if (timer->occurrence >= timer->spec.count)
        remove_at((int)(timer - list));
}

static void poll_some(void)
{
    due_event events[64];
    int max = 1 + (int)roll_magnitude(&dice, 6) % 64, count = due_poll(desk, events, max);
    require(count >= 0);
    for (int i = 0; i < count; i++)
        check_event(&events[i], due_now(desk));
    for (int i = 0; count < max && i < pending; i++)
        require(list[i].spec.at > due_now(desk));
}

static void wait_for_one(void)
{
    due_event event;
    int64_t next = NEVER, before = due_now(desk);
    for (int i = 0; i < pending; i++)
        next = earlier(next, list[i].spec.at);
    require(due_wait(desk, &event, 1, -1) == 1 && due_now(desk) == later(next, before));
    check_event(&event, due_now(desk));
}

static void run_history(void)
{
    dice = (struct dice){seed};
    span_bits = 12 + (int)roll(&dice, 34);
    pending = 0;
    uint64_t polls = 1 + roll(&dice, 25); /* in some histories the reader is slow */
    simulation_open_sized(TIMERS);
    for (int step = 0; step < STEPS; step++) {
        uint64_t choice = roll(&dice, 100);
        if (choice < 45 && pending < MOST_PENDING)
            arm_one();
        else if (choice < 65 && pending)
            change_one();
        else if (choice < 65 + polls / 5 && pending)
            wait_for_one();
        else if (choice < 65 + polls)
            poll_some();
        else if (choice < 99)
            while (
                due_sim_advance(simulation, due_now(desk) + roll_magnitude(&dice, span_bits - 3)))
                ;
        else
            roll(&dice, 4) ? cancel_a_group() : restart_desk();
    }
    while (pending)
        wait_for_one();
    require(count_free_slots(sender) == TIMERS * 9 / 10);
    simulation_close();
}

Test(oracle, random_histories_match_a_plain_list, .timeout = 120)
{
    const char *chosen = getenv("DUERING_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (seed = first; seed < first + (chosen ? 1 : SEEDS); seed++)
        run_history();
}

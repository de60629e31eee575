/*
 * Seeded histories on the simulated clock with several channels, read in every way at once. The
 * clock must stop exactly at each deadline, whoever armed the timer and however the clock is moved.
 */
#include <stdlib.h>

#include "tests/support/dice.h"
#include "tests/support/simulation.h"

enum { SEEDS = 40, ROUNDS = 150, READERS = 4, MOST = 3000, RIVALS_CHECKED = 8 };

struct expected {
    due_timer id; /* 0: unused */
    due_spec spec;
    int64_t changed_at; /* it cannot come before this, however old its deadline */
    int reader;
};

static struct expected list[MOST];
static due_client *readers[READERS];
static due_channel channels[READERS];
static int polled; /* this many readers have no handler */
static int span_bits, changes_left;
static int64_t utc_offset, stepped_at;
static uint64_t seed;
static struct dice dice;

#define require(condition)                                    \
    do {                                                      \
        if (!(condition))                                     \
            cr_assert_fail("seed %lu: %s", seed, #condition); \
    } while (0)

static int64_t any_span(void)
{
    return roll_magnitude(&dice, span_bits);
}

static int64_t offset_of(const struct expected *timer)
{
    return timer->spec.clock ? utc_offset : 0;
}

static int64_t due_of(const struct expected *timer)
{
    return timer->spec.at - offset_of(timer);
}

static void arm_one(due_client *client, struct expected *timer, int reader, int64_t due)
{
    bool repeats = !roll(&dice, 8);
    *timer = (struct expected){
        .spec = {.to = channels[reader],
                 .tag = (uint64_t)(timer - list),
                 .clock = roll(&dice, 4) ? DUE_MONOTONIC : DUE_UTC,
                 .every = repeats ? MICROSECOND + any_span() : 0,
                 .count = repeats ? 3 : 0,
                 .flags = (repeats ? DUE_EACH_PERIOD : 0) | (roll(&dice, 8) ? 0 : DUE_URGENT)},
        .changed_at = due_now(client),
        .reader = reader};
    timer->spec.at = due + offset_of(timer);
    require(due_arm(client, &timer->spec, &timer->id) == 0);
}

static void change_something(due_client *client)
{
    struct expected *timer = &list[roll(&dice, roll(&dice, 2) ? MOST : 20)];
    int64_t due = due_now(client) + (roll(&dice, 8) ? any_span() : -any_span());
    if (!timer->id) {
        arm_one(client, timer, (int)roll(&dice, READERS), due);
    } else if (!roll(&dice, 4)) {
        require(due_cancel(client, timer->id) == 0);
        timer->id = 0;
    } else if (!roll(&dice, 4)) {
        timer->spec.flags ^= DUE_URGENT;
        require(due_set_urgent(client, timer->id, timer->spec.flags & DUE_URGENT) == 0);
    } else {
        timer->spec.at = due + offset_of(timer);
        timer->changed_at = due_now(client);
        require(due_rearm(client, timer->id, timer->spec.at) == 0);
    }
}

static void step_clock(void)
{
    int64_t by = roll(&dice, 2) ? any_span() : -any_span();
    require(due_sim_step_clock(simulation, by) == 0);
    utc_offset += by;
    stepped_at = due_now(sender);
}

static bool overtakes(const struct expected *rival, const struct expected *timer, int64_t now)
{
    bool share_a_queue =
        rival->reader == timer->reader || (rival->reader >= polled && timer->reader >= polled);
    int priority = (int)(rival->spec.flags & DUE_URGENT) - (int)(timer->spec.flags & DUE_URGENT);
    return rival->id && share_a_queue && due_of(rival) <= now &&
           (priority ? priority > 0 : due_of(rival) < due_of(timer));
}

static void on_event(due_client *client, const due_event *event, void *context)
{
    struct expected *timer = &list[event->tag];
    int64_t now = due_now(client);
    (void)context;
    require(event->timer == timer->id && event->at == timer->spec.at);
    require(due_of(timer) <= now);
    require(now == due_of(timer) || now == timer->changed_at ||
            (timer->spec.clock && now == stepped_at));
    for (int i = 0; i < RIVALS_CHECKED; i++) {
        const struct expected *rival = &list[roll(&dice, i % 2 ? MOST : 20)];
        if (overtakes(rival, timer, now))
            cr_assert_fail("seed %lu: at %ld, an event of reader %d (due %ld, flags %#x) passed "
                           "one of reader %d (due %ld, flags %#x)",
                           seed, now, timer->reader, due_of(timer), timer->spec.flags,
                           rival->reader, due_of(rival), rival->spec.flags);
    }
    timer->spec.at += timer->spec.every;
    timer->changed_at = now;
    if (!timer->spec.every || event->flags & DUE_EVENT_LAST)
        timer->id = 0;
    if (changes_left-- <= 0)
        return;
    change_something(client);
    if (!roll(&dice, 50))
        step_clock();
}

/* More than a ring holds. */
static void arm_burst(due_client *client)
{
    int64_t due = due_now(client) + any_span(), spread = roll(&dice, 2) ? 1 : 1 + any_span();
    int reader = (int)roll(&dice, READERS);
    for (struct expected *timer = list; timer < list + MOST; timer++)
        if (!timer->id)
            arm_one(client, timer, reader, due + (int64_t)roll(&dice, (uint64_t)spread));
}

static void advance_polling(int64_t until)
{
    for (int status; (status = due_sim_advance(simulation, until));) {
        int count = 0;
        for (int reader = 0; reader < polled; reader++)
            count += due_dispatch(readers[reader], on_event, NULL, 1 + (int)roll(&dice, 3));
        require(status == 1 && count > 0);
    }
}

static void advance_waiting(int64_t until)
{
    due_event event;
    for (int status; (status = due_wait(readers[0], &event, 1, until - due_now(sender)));) {
        require(status == 1);
        on_event(readers[0], &event, NULL);
    }
}

static void attach(int reader)
{
    char name[] = {(char)('a' + reader), 0};
    require(due_sim_attach(simulation, name, &readers[reader]) == 0);
    require(due_find_channel(sender, name, &channels[reader]) == 0);
    require(due_sim_set_handler(readers[reader], reader < polled ? NULL : on_event, NULL) == 0);
}

static void play_round(void)
{
    due_client *client = roll(&dice, 3) ? readers[roll(&dice, READERS)] : sender;
    for (uint64_t changes = roll(&dice, 10); changes; changes--)
        change_something(client);
    if (!roll(&dice, 40))
        arm_burst(client);
    if (!roll(&dice, 10))
        step_clock();
    if (!roll(&dice, 20)) {
        int reader = (int)roll(&dice, READERS);
        due_close(readers[reader]);
        attach(reader);
    }
    int64_t until = due_now(sender) + any_span();
    changes_left = 100;
    if (polled == 1 && roll(&dice, 2))
        advance_waiting(until); /* may leave others' events of the very last instant */
    advance_polling(until);
    require(due_now(sender) == until);
    for (const struct expected *timer = list; timer < list + MOST; timer++)
        require(!timer->id || due_of(timer) > until);
}

Test(punctuality, every_event_comes_at_its_deadline, .timeout = 120)
{
    const char *only = getenv("DUERING_SEED");
    uint64_t first = only ? strtoull(only, NULL, 10) : 1;
    for (seed = first; seed < first + (only ? 1 : SEEDS); seed++) {
        due_sim_options options = {.start = DAY, .utc = SIMULATED_UTC, .timers = 8192};
        dice = (struct dice){seed};
        polled = (int)(seed % 3);
        span_bits = 20 + (int)roll(&dice, 26);
        utc_offset = options.utc - options.start;
        require(due_sim_open(&options, &simulation) == 0);
        require(due_sim_attach(simulation, NULL, &sender) == 0);
        for (int reader = 0; reader < READERS; reader++)
            attach(reader);
        for (struct expected *timer = list; timer < list + MOST; timer++)
            timer->id = 0;
        for (int round = 0; round < ROUNDS; round++)
            play_round();
        for (int reader = 0; reader < READERS; reader++)
            due_close(readers[reader]);
        simulation_close();
    }
}

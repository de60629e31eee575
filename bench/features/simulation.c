/*
 * A trading day on the simulated clock. Each parent order is a periodic timer, each of whose
 * slices arms a one-shot timeout. Arming the parents is part of the time.
 */
#include "bench/features/features.h"

#define DAY_NS (23400 * SECOND)

enum { TAG_SLICE, TAG_TIMEOUT };

struct day {
    int64_t events[2]; /* by tag */
    int64_t last_ns;
    due_spec timeout;
};

static void on_event(due_client *client, const due_event *event, void *context)
{
    struct day *day = context;
    require(event->at == due_now(client) && event->at >= day->last_ns,
            "an event came at the wrong time");
    day->last_ns = event->at;
    day->events[event->tag]++;
    if (event->tag == TAG_SLICE) {
        day->timeout.after = random_between(MS, 200 * MS);
        must(due_arm(client, &day->timeout, NULL));
    }
}

void run_simulation(void)
{
    int64_t parents = setting("timers");
    int64_t slices = (setting("events") / 2 + parents - 1) / parents;
    const due_sim_options options = {.start = SECOND,
                                     .timers = (uint32_t)instance_table_size(2 * parents)};
    due_sim *sim;
    due_client *client;
    struct day day = {.timeout = {.tag = TAG_TIMEOUT}};
    must(due_sim_open(&options, &sim));
    must(due_sim_attach(sim, "strategy", &client));
    must(due_sim_set_handler(client, on_event, &day));

    int64_t start_ns = now_ns();
    due_spec parent = {.every = DAY_NS / slices, .count = (uint64_t)slices, .tag = TAG_SLICE};
    for (int64_t i = 0; i < parents; i++) {
        parent.after = random_between(1, parent.every);
        must(due_arm(client, &parent, NULL));
    }
    must(due_sim_advance(sim, options.start + DAY_NS + SECOND));
    report("per_second", 2e9 * (double)(parents * slices) / (double)(now_ns() - start_ns));
    require(day.events[TAG_SLICE] == parents * slices &&
                day.events[TAG_TIMEOUT] == parents * slices,
            "events were lost or repeated");
    due_close(client);
    due_sim_close(sim);
}

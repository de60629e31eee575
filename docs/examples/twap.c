/*
 * A TWAP slicer with a kill switch. `twap live` and `twap simulated` print the same lines: only
 * main knows which clock it is on.
 */
#include <stdbool.h>
#include <string.h>

#include "example.h"

enum { SLICE = 1, CHILD_TIMEOUT, RISK_CHECK }; /* tags */
enum { PARENT_A = 1, PARENT_B };               /* groups */

#define CHILD_LIFE (25 * MS)

struct strategy {
    int64_t start;
    int children[PARENT_B + 1]; /* that are working */
    bool slicing[PARENT_B + 1];
};

static void start_parent(due_client *client, struct strategy *strategy, uint64_t parent,
                         int64_t every, uint64_t slices)
{
    /* After a stall every slice is still sent, and after a crash none. */
    due_spec spec = {.at = strategy->start + every,
                     .every = every,
                     .count = slices,
                     .flags = DUE_EACH_PERIOD | DUE_CANCEL_ON_EXIT,
                     .group = parent,
                     .tag = SLICE};
    must(due_reopen_group(client, parent)); /* a closed group outlives the process that closed it */
    must(due_arm(client, &spec, NULL));
    strategy->slicing[parent] = true;
}

static void on_event(due_client *client, const due_event *event, void *context)
{
    struct strategy *strategy = context;
    uint64_t parent = event->group;
    printf("%3" PRId64 " ms  parent %c  ", (event->at - strategy->start) / MS, "?AB"[parent]);
    if (event->tag == SLICE) {
        /* From the deadline and not from the clock, so that lateness changes no decision. */
        due_spec timeout = {.at = event->at + CHILD_LIFE,
                            .group = parent,
                            .tag = CHILD_TIMEOUT,
                            .flags = DUE_CANCEL_ON_EXIT};
        must(due_arm(client, &timeout, NULL));
        strategy->children[parent]++;
        strategy->slicing[parent] = !(event->flags & DUE_EVENT_LAST);
        printf("send slice %" PRIu64 "\n", event->occurrence + 1);
    } else if (event->tag == CHILD_TIMEOUT) {
        strategy->children[parent]--;
        puts("pull a child");
    } else {
        /* Any process may do this. No more events come, not even those that are due already. */
        must(due_close_group(client, parent));
        printf("kill switch: pull %d children\n", strategy->children[parent]);
        strategy->children[parent] = 0;
        strategy->slicing[parent] = false;
    }
}

static bool is_working(const struct strategy *strategy, int parent)
{
    return strategy->slicing[parent] || strategy->children[parent];
}

static void run(due_client *client)
{
    struct strategy strategy = {.start = due_now(client)};
    start_parent(client, &strategy, PARENT_A, 20 * MS, 10);
    start_parent(client, &strategy, PARENT_B, 30 * MS, 4);
    due_spec breach = {.at = strategy.start + 62 * MS,
                       .group = PARENT_A,
                       .tag = RISK_CHECK,
                       .flags = DUE_CANCEL_ON_EXIT};
    must(due_arm(client, &breach, NULL));

    /* One event at a time: those in a batch are delivered, and beyond the kill switch's reach. */
    for (due_event event; is_working(&strategy, PARENT_A) || is_working(&strategy, PARENT_B);)
        if (must(due_wait(client, &event, 1, -1)))
            on_event(client, &event, &strategy);
}

int main(int argc, char **argv)
{
    due_sim *sim = NULL;
    due_client *client;
    if (argc == 2 && !strcmp(argv[1], "live")) {
        must(due_open(NULL, "twap", NULL, &client));
    } else if (argc == 2 && !strcmp(argv[1], "simulated")) {
        must(due_sim_open(NULL, &sim));
        must(due_sim_attach(sim, "twap", &client));
    } else {
        errx(2, "usage: twap live|simulated");
    }
    run(client);
    due_close(client);
    due_sim_close(sim);
    return 0;
}

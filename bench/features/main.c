/* The list of duering's own benchmarks, and the steps that several of them share. */
#include "bench/features/features.h"

due_timer arm_distant(due_client *client, int64_t count, uint32_t flags)
{
    due_timer timer = 0;
    due_spec spec = {.flags = flags};
    int64_t now = now_ns();
    for (int64_t i = 0; i < count; i++) {
        spec.at = now + random_between(HOUR, 2 * HOUR);
        must(due_arm(client, &spec, &timer));
    }
    return timer;
}

due_client *open_loaded(int64_t extra, unsigned how, pid_t *daemon)
{
    *daemon = instance_serve(setting("pending") + extra, how);
    due_client *client = instance_open("reader");
    arm_distant(client, setting("pending"), 0);
    sleep_until(now_ns() + 100 * MS);
    return client;
}

due_client *open_sender(due_channel *reader)
{
    due_client *client = instance_open(NULL);
    must(due_find_channel(client, "reader", reader));
    return client;
}

int64_t await_event(due_client *client, uint64_t tag, due_event *event)
{
    int64_t give_up_ns = now_ns() + PATIENCE_NS;
    for (uint32_t turn = 1; must(due_poll(client, event, 1)) == 0; turn++) {
        require(turn % 4096 != 0 || now_ns() < give_up_ns, "a timer was lost");
    }
    int64_t now = now_ns();
    require(event->tag == tag, "a timer was lost, repeated or out of order");
    require(now >= event->at, "a timer fired early");
    return now;
}

int64_t count_timers(due_client *client)
{
    due_info found[BATCH];
    uint64_t cursor = 0;
    int64_t total = 0;
    for (int count; (count = must(due_list_all(client, &cursor, found, BATCH))) > 0;) {
        total += count;
    }
    return total;
}

int main(int argc, char **argv)
{
    static const struct workload workloads[] = {
        {"repeating", run_repeating},
        {"neighbour", run_neighbour},
        {"hop", run_hop},
        {"takeover", run_takeover},
        {"dead-man", run_dead_man},
        {"idle", run_idle},
        {"memory", run_memory},
        {"durable", run_durable},
        {"cold-start", run_cold_start},
        {"redis", run_redis},
        {"simulation", run_simulation},
        {"command-line", run_command_line},
    };
    return run_workload(argc, argv, workloads, sizeof workloads / sizeof *workloads);
}

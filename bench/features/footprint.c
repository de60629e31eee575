/* What an instance costs its host: CPU when idle, and shared memory for each timer. */
#include "bench/features/features.h"

void run_idle(void)
{
    pid_t daemon;
    due_client *client = open_loaded(0, 0, &daemon);
    if (!setting("attached")) {
        due_close(client);
    }
    sleep_until(now_ns() + setting("duration_ns") / 2);
    int64_t start_ns = now_ns();
    int64_t cpu_ns = process_cpu_ns(daemon);
    sleep_until(start_ns + setting("duration_ns"));
    report("daemon_cpu_%",
           100.0 * (double)(process_cpu_ns(daemon) - cpu_ns) / (double)(now_ns() - start_ns));
    require(count_timers(instance_open(NULL)) == setting("pending"), "timers were lost");
}

static int64_t bytes_for(int64_t slots)
{
    pid_t daemon = instance_serve(slots, 0);
    int64_t bytes = instance_bytes();
    kill_and_reap(daemon);
    instance_destroy();
    return bytes;
}

/* The difference between two table sizes leaves the fixed rings out. A plain timer is one slot. */
void run_memory(void)
{
    int64_t small = setting("pending");
    int64_t large = 3 * small;
    int64_t bytes = bytes_for(large) - bytes_for(small);
    report("bytes",
           (double)bytes / (double)(instance_table_size(large) - instance_table_size(small)));
}

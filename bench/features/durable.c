/* The journal: synced arms a second, and a cold start. */
#include "bench/features/features.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

void run_durable(void)
{
    int64_t room = setting("timers");
    int64_t batch = setting("batch");
    instance_serve(room, SERVE_DURABLE);
    due_client *client = instance_open("reader");
    int64_t armed = 0;
    int64_t start_ns = now_ns();
    int64_t end_ns = start_ns + setting("duration_ns");
    do {
        arm_distant(client, batch, DUE_DURABLE);
        must(due_sync(client, PATIENCE_NS));
        armed += batch;
    } while (armed + batch <= room && now_ns() < end_ns);
    report("per_second", (double)armed * 1e9 / (double)(now_ns() - start_ns));
    require(count_timers(client) == armed, "timers were lost");
}

static int drop_from_cache(const char *path, const struct stat *status, int type)
{
    (void)status;
    if (type == FTW_F) {
        int file = open(path, O_RDONLY);
        require(file >= 0 && fsync(file) == 0, "%s: %m", path);
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        close(file);
    }
    return 0;
}

/* As after a power cut: no clean stop, no shared memory, and no journal in the page cache. */
void run_cold_start(void)
{
    int64_t count = setting("timers");
    pid_t daemon = instance_serve(count, SERVE_DURABLE);
    due_client *client = instance_open("reader");
    due_timer last = arm_distant(client, count, DUE_DURABLE);
    must(due_sync(client, PATIENCE_NS));
    due_close(client);
    kill_and_reap(daemon);
    instance_destroy();
    char *state = scratch_path("state");
    require(ftw(state, drop_from_cache, 8) == 0, "%s: %m", state);
    free(state);

    int64_t start_ns = now_ns();
    instance_serve(count, SERVE_DURABLE);
    client = instance_open("reader");
    due_info info;
    must(due_lookup(client, last, &info));
    report("took_ns", (double)(now_ns() - start_ns));
    require(count_timers(client) == count, "durable timers were lost");
}

/* The program as an operator meets it: load a schedule, list it, and arm one more timer. */
#include "bench/features/features.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARMS 9

static void write_schedule(const char *path, int64_t rows)
{
    FILE *file = fopen(path, "w");
    require(file, "%s: %m", path);
    fputs("channel,at,tag,payload\n", file);
    time_t tomorrow = time(NULL) + 86400;
    for (int64_t row = 0; row < rows; row++) {
        time_t at = tomorrow + random_between(0, 86400);
        struct tm parts;
        char text[32];
        strftime(text, sizeof text, "%FT%TZ", gmtime_r(&at, &parts));
        fprintf(file, "reader,%s,%lld,expire\n", text, (long long)row);
    }
    require(fclose(file) == 0, "%s: %m", path);
}

/* Returns how long the command took, and the number of lines that it printed. */
static int64_t time_command(const char *const *argv, int64_t *lines)
{
    int output[2];
    require(pipe2(output, O_CLOEXEC) == 0, "pipe: %m");
    int64_t start_ns = now_ns();
    pid_t command = spawn(argv, output[1]);
    close(output[1]);
    static char text[1 << 16];
    int64_t newlines = 0;
    for (ssize_t size; (size = read(output[0], text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            newlines += text[i] == '\n';
        }
    }
    await_success(command);
    close(output[0]);
    *lines = newlines;
    return now_ns() - start_ns;
}

void run_command_line(void)
{
    int64_t rows = setting("timers");
    const char *program = setting_text("duering");
    char *schedule = scratch_path("schedule.csv");
    write_schedule(schedule, rows);
    instance_serve(rows, 0);
    due_client *client = instance_open("reader");

    int64_t lines;
    const char *load[] = {program, "load", schedule, NULL};
    report("load_ns", (double)time_command(load, &lines));
    const char *list[] = {program, "list", "--json", NULL};
    report("list_ns", (double)time_command(list, &lines));
    require(lines == rows, "list shows %lld of %lld rows", (long long)lines, (long long)rows);

    const char *arm[] = {program, "arm", "--to", "reader", "--after", "1h", NULL};
    struct samples times = samples_make(ARMS);
    for (int i = 0; i < ARMS; i++) {
        samples_add(&times, time_command(arm, &lines));
    }
    report("arm_ns", (double)samples_percentile(&times, 50));
    require(count_timers(client) == rows + ARMS, "timers were lost");
    free(schedule);
}

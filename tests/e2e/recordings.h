/* Shorthands for the tests of recording, replay and audit. */
#pragma once

#include <duering.h>
#include <signal.h>

#include "tests/e2e/commands.h"
#include "tests/support/live.h"

#define RECORDING sandbox_path("recording")
#define start_recording(...) start_daemon("--record-dir", RECORDING __VA_OPT__(, ) __VA_ARGS__)

static inline due_client *open_without_spin(const char *channel)
{
    due_client *client;
    int status = due_open(NULL, channel, &(due_options){.flags = DUE_OPEN_NO_SPIN}, &client);
    cr_assert_eq(status, 0, "%s", due_explain(status));
    return client;
}

#define arm_with(client, ...) arm_live(client, (due_spec){__VA_ARGS__})

static inline json_object *stat_report(void)
{
    return json_line(expect_exit(run_duering("stat", "--json"), 0, "")->out, 0);
}

/* With no client left, a daemon ends its recording with a snapshot. */
static inline void stop_recording(struct process *daemon)
{
    while (json_int(stat_report(), "clients"))
        ;
    cr_assert_eq(stop_process(daemon, SIGTERM)->status, 0);
}

static inline json_object *replay_clean(const char *directory)
{
    struct process *replay = run_duering("replay", directory, "--json");
    cr_assert_eq(replay->status, 0, "%s%s", replay->out, replay->err);
    return json_line(replay->out, 0);
}

static inline const char *exported(void)
{
    return expect_exit(run_duering("replay", RECORDING, "--export"), 0, "")->out;
}

static inline int count_of(const char *text, const char *part)
{
    int count = 0;
    for (const char *end = text + strlen(text);
         (text = memmem(text, (size_t)(end - text), part, strlen(part))); text++)
        count++;
    return count;
}

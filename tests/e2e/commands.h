/* Shorthands for the tests of the timer commands. */
#pragma once

#include "tests/support/harness.h"

/* Arms a timer and returns its id. */
#define armed(...) first_line(expect_exit(run_duering("arm", __VA_ARGS__), 0, "\n")->out)

/* The channel's next events, one JSON object a line. */
#define next_events(channel, count, ...)                                                         \
    (expect_exit(                                                                                \
         run_duering("listen", channel, "--json", "--count", #count __VA_OPT__(, ) __VA_ARGS__), \
         0, "")                                                                                  \
         ->out)

static inline const char *first_line(const char *text)
{
    return text_of("%.*s", (int)strcspn(text, "\n"), text);
}

static inline const char *pending_timers(void)
{
    return expect_exit(run_duering("list", "--json"), 0, "")->out;
}

static inline void open_with_daemon(void)
{
    sandbox_open();
    start_daemon();
}

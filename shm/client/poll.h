/* What a reader needs to know before it sleeps, or before a simulation moves its clock. */
#pragma once

#include "shm/client/client.h"

struct upcoming {
    struct hint hint; /* NO_HINT if there is none; `at` is LONG_AGO while stale ones are left */
    int lane;
};

/* The hint that the reader would deliver next. */
struct upcoming reader_upcoming(due_client *client, int64_t now);

/* The same, sooner, but the hint may be stale. */
struct upcoming reader_glance(due_client *client, int64_t now);

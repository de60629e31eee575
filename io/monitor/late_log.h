/* Finds the events that were badly late, or still are, and why. */
#pragma once

#include "io/monitor/observer.h"

/* After those of enum late_cause: why a timer is still not delivered. */
enum { STILL_NO_DAEMON = LATE_NOT_POLLING + 1, STILL_NO_READER, STILL_UNREAD, LATE_CAUSES };

struct late_record {
    uint32_t channel, cause;
    uint64_t timer, tag;
    int64_t due_at, late_ns;
};

struct late_query {
    uint32_t channel; /* 0: all */
    uint64_t timer;   /* 0: all */
    uint64_t tag;
    bool by_tag;
};

/* Starts zeroed. Its owner frees `records`. */
struct late_list {
    struct late_record *records;
    size_t count, capacity;
};

/* Each adds what matches to the list. */
void find_logged(const struct observer *observer, struct late_query query, struct late_list *list);
void find_undelivered(const struct observer *observer, struct late_query query,
                      struct late_list *list);

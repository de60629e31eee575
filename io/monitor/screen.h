/* Draws a snapshot on the terminal, for `duering top`. */
#pragma once

#include "io/monitor/snapshot.h"

enum sort_order { BY_NAME, BY_PENDING, BY_RATE, BY_LATENESS, SORT_ORDERS };

/* What the user has chosen. */
struct view {
    enum sort_order order;
    bool whole_life;   /* show lateness of all deliveries, not only recent ones */
    uint32_t selected; /* a channel's number, or 0 for all together */
    int move;          /* rows by which the next drawing moves the selection */
    int first_row;
};

/* False if the terminal is of no known type. */
bool screen_open(void);
void screen_close(void);

/* `trouble` says why the snapshot is of no segment, or is NULL. */
void screen_draw(struct view *view, const struct snapshot *snapshot, const char *trouble);

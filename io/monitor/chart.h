/* Draws a lateness histogram with ncurses. */
#pragma once

#include "io/monitor/snapshot.h"

/* Takes `height` rows from `top`; the last is the axis. */
void draw_chart(const int64_t histogram[HISTOGRAM_BUCKETS], int top, int height);

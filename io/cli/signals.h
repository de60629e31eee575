/* Lets a command that runs until it is told to stop finish in order. */
#pragma once

#include <signal.h>

extern volatile sig_atomic_t stop_requested;

/* The first SIGINT or SIGTERM sets stop_requested. A second one kills, in case stdout is stuck. */
void stop_on_signals(void);

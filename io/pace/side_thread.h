/* The daemon's other threads, which must not disturb the firing one. */
#pragma once

#include <pthread.h>
#include <sched.h>

/*
 * Starts one on the `allowed` CPUs, off the firing thread's core if there is another, never
 * real-time, and deaf to signals. `name` has at most 15 characters.
 */
int side_thread_start(pthread_t *thread, const char *name, const cpu_set_t *allowed, int firing_cpu,
                      void *(*run)(void *), void *context);

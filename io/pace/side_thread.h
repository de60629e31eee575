/* The daemon's other threads, which must disturb neither the firing one nor a reader. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

/*
 * Off the firing thread's core, unless that leaves one CPU, which a reader may be spinning on. A
 * firing thread that sleeps has the lead to absorb a delay, and a reader has nothing.
 */
cpu_set_t side_thread_cpus(const cpu_set_t *allowed, int firing_cpu, bool firing_spins);

/* Never real-time, and deaf to signals. `name` has at most 15 characters. */
int side_thread_start(pthread_t *thread, const char *name, cpu_set_t cpus, void *(*run)(void *),
                      void *context);

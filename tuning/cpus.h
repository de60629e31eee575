/* The host's CPUs: the kernel's lists of them, and which one the firing thread should take. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "tuning/hostfile.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define NODE_DIR "/sys/devices/system/node"

/* An isolated online CPU if the host has one, else the last that this process may run on. */
int host_default_cpu(const char *root);

/* Reads a list such as "0-3,8". False, and empty, if it is malformed. */
bool cpus_parse(const char *list, cpu_set_t *out);

/* The list in a file; empty if there is none. */
cpu_set_t cpus_read(const char *root, const char *path);

/* The hardware threads of this CPU's core, itself included. */
cpu_set_t cpus_of_core(const char *root, int cpu);

cpu_set_t cpus_without(const cpu_set_t *all, const cpu_set_t *removed);

/* Each returns `text`: "0-3,8", and the kernel's hexadecimal "1,0000010f". */
char *cpus_as_list(const cpu_set_t *cpus, char text[HOST_VALUE_MAX]);
char *cpus_as_mask(const cpu_set_t *cpus, char text[HOST_VALUE_MAX]);

/* Reads the hexadecimal form. */
bool cpus_parse_mask(const char *mask, cpu_set_t *out);

/* The CPU's NUMA node; negative on a kernel without NUMA. */
int cpu_node(const char *root, int cpu);

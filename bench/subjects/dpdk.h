/* What the two DPDK subjects share: starting the EAL, and the true rate of the TSC. */
#pragma once

#include <stdint.h>

/*
 * Starts the EAL on the reader's CPU, with no PCI devices and no telemetry socket. With `vdev`, it
 * also makes that device, and a service core on the daemon's CPU.
 */
void dpdk_start(int64_t megabytes, const char *vdev);

/* Measured against CLOCK_MONOTONIC: DPDK's own figure is rounded, which would show as lateness. */
double dpdk_cycles_per_ns(void);

/* Starts DPDK's EAL and calibrates the TSC. */
#include "bench/subjects/dpdk.h"

#include "bench/harness/harness.h"

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <stdio.h>
#include <stdlib.h>

#define CALIBRATION_NS (100 * MS)

struct reading {
    uint64_t cycles;
    int64_t ns;
};

static struct reading at_start;

/* Of many tries, keeps the one whose clock reading is most tightly bracketed. */
static struct reading read_both_clocks(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 1000; i++) {
        uint64_t before = rte_rdtsc_precise();
        int64_t ns = now_ns();
        uint64_t width = rte_rdtsc_precise() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct reading){.cycles = before + width / 2, .ns = ns};
        }
    }
    return best;
}

void dpdk_start(int64_t megabytes, const char *vdev)
{
    at_start = read_both_clocks();
    setenv("RUNTIME_DIRECTORY", setting_text("scratch"), 1);
    char memory[24];
    char cores[64];
    snprintf(memory, sizeof memory, "-m%d", (int)megabytes);
    snprintf(cores, sizeof cores, vdev ? "--lcores=0@%s,1@%s" : "--lcores=0@%s",
             setting_text("reader_cpu"), setting_text("daemon_cpu"));
    const char *argv[12] = {"bench",       "--no-pci",         "--no-telemetry",
                            "--no-shconf", "--iova-mode=va",   memory,
                            cores,         "--log-level=error"};
    int argc = 8;
    /* Only the adapter keeps timers in the EAL's memory. */
    argv[argc++] = vdev && setting("hugepages") ? "--in-memory" : "--no-huge";
    if (vdev) {
        argv[argc++] = "-s0x2";
        argv[argc++] = vdev;
    }
    require(rte_eal_init(argc, (char **)argv) >= 0, "rte_eal_init: %s", rte_strerror(rte_errno));
}

double dpdk_cycles_per_ns(void)
{
    sleep_until(at_start.ns + CALIBRATION_NS);
    struct reading last = read_both_clocks();
    return (double)(last.cycles - at_start.cycles) / (double)(last.ns - at_start.ns);
}

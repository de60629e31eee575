/* The daemon's life: pin, take the lock or stand by for it, adopt or create the segment, fire. */
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "io/daemon/firing.h"
#include "io/daemon/lock.h"
#include "io/daemon/log.h"
#include "io/daemon/storage.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"
#include "tuning/cpus.h"

#define LONGEST_LEAD_NS SECOND
#define WAKE_ERROR_NS (200 * MICROSECOND)
/* Keeps scans for cancelled groups to a few percent of a core. */
#define SWEEP_PAUSE_NS_A_SLOT 100

/* A bell, a pidfd, and while it attaches the bell's other end. */
enum { DESCRIPTORS_A_CLIENT = 3, OTHER_DESCRIPTORS = 64 };

struct daemon {
    const struct daemon_settings *settings;
    struct instance instance;
    struct segment segment;
    struct firing firing;
    struct recorder recorder;
    int lock, cpu;
};

static volatile sig_atomic_t stopping, wake_fifo = -1;

static int check_range(const char *flag, int64_t value, int64_t least, int64_t most)
{
    if (value >= least && value <= most)
        return 0;
    return failf(DUE_EINVAL, "--%s must be from %lld to %lld", flag, (long long)least,
                 (long long)most);
}

int daemon_check(const struct daemon_settings *settings)
{
    struct geometry sizes = settings_geometry(settings, DEFAULT_GEOMETRY);
    struct instance instance;
    int status = instance_locate(&instance, settings->name);
    if (status < 0 || (status = check_range("timers", sizes.timers, MIN_TIMERS, MAX_TIMERS)) < 0 ||
        (status = check_range("clients", sizes.clients, 1, MAX_CLIENTS)) < 0 ||
        (status = check_range("channels", sizes.channels, 1, MAX_CHANNELS)) < 0 ||
        (status = check_range("quota", settings->quota_percent, 1, 100)) < 0 ||
        (status = check_range("fifo", settings->fifo_priority, 0, 99)) < 0)
        return status;
    if (settings->cpu >= get_nprocs_conf())
        return failf(DUE_EINVAL, "--cpu must be one of this host's, from 0 to %d",
                     get_nprocs_conf() - 1);
    if (settings->lead_ns < 0 || settings->lead_ns > LONGEST_LEAD_NS)
        return fail(DUE_EINVAL, "--lead must be from 0 to 1s");
    if (settings->group && !getgrnam(settings->group))
        return fail(DUE_EINVAL, "--group names no group of this host");
    return recorder_check(settings);
}

static void on_signal(int number)
{
    int error = errno;
    stopping |= number != SIGALRM;
    (void)!write(wake_fifo, "", 1);
    errno = error;
}

static void prepare_process(void)
{
    struct sigaction action = {.sa_handler = on_signal}; /* without SA_RESTART */
    struct rlimit files;
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    signal(SIGPIPE, SIG_IGN); /* from the bell of a client that has just died */
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

/* Before any memory is allocated, so that it comes from this CPU's NUMA node. */
static int pin(struct daemon *daemon)
{
    const struct daemon_settings *settings = daemon->settings;
    struct sched_param priority = {settings->fifo_priority};
    cpu_set_t cpus;
    daemon->cpu = settings->cpu < 0 ? host_default_cpu("") : settings->cpu;
    CPU_ZERO(&cpus);
    CPU_SET(daemon->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) < 0)
        return fail_errno("pinning to CPU %d, which may be offline or outside our cpuset",
                          daemon->cpu);
    if (settings->fifo_priority &&
        sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority) < 0)
        return fail_errno("taking SCHED_FIFO priority %d, which needs CAP_SYS_NICE or `ulimit -r`",
                          settings->fifo_priority);
    return 0;
}

static int open_pacing(struct daemon *daemon)
{
    struct firing *firing = &daemon->firing;
    uint64_t watchdog_us = 0;
    int status = control_open(&firing->control);
    if (status < 0)
        return status;
    firing->spins = daemon->settings->pace == PACE_SPIN;
    if ((status = pacer_open(&firing->pacer, firing->control.epoll)) < 0 && !firing->spins)
        daemon_log("the kernel refuses io_uring (%s): pacing with ppoll", strerror(-status));
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        firing->watchdog_ns = (int64_t)watchdog_us * MICROSECOND / 4;
    return 0;
}

/* A client whose bell we could not open would never be woken, nor its death noticed. */
static int check_descriptors(uint32_t clients)
{
    struct rlimit files;
    uint32_t needed = DESCRIPTORS_A_CLIENT * clients + MAX_CALLERS + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_cur >= needed)
        return 0;
    return failf(DUE_ESYSTEM,
                 "%u clients need up to %u file descriptors, and the limit is %llu: raise `ulimit "
                 "-n`",
                 clients, needed, (unsigned long long)files.rlim_cur);
}

static int open_engine(struct daemon *daemon)
{
    struct segment *segment = &daemon->segment;
    struct engine_settings settings = {
        .lead_ns = daemon->settings->lead_ns,
        .tick_ns = TICK_NS,
        .look_within_ns = TICK_NS + WAKE_ERROR_NS,
        .sweep_pause_ns = (int64_t)segment->geometry.timers * SWEEP_PAUSE_NS_A_SLOT,
        .quota_percent = daemon->settings->quota_percent,
        .ring_bell = watch_ring_bell,
        .context = &daemon->firing.control.watch,
    };
    struct sysinfo host;
    int status = check_descriptors(segment->geometry.clients);
    if (status < 0)
        return status;
    if (sysinfo(&host) == 0 && host.totalswap && mlock(segment->header, segment->size) < 0 &&
        segment->geometry.page_size == (uint32_t)getpagesize())
        daemon_log("the segment may be swapped out: use hugepages, or raise `ulimit -l`");
    return engine_open(&daemon->firing.engine, segment, &settings);
}

static int check_sizes(const struct daemon *daemon)
{
    struct geometry has = daemon->segment.geometry,
                    asked = settings_geometry(daemon->settings, has);
    if (memcmp(&has, &asked, sizeof has) != 0)
        return failf(DUE_EINVAL,
                     "instance %s exists with --timers %u --clients %u --channels %u: leave the "
                     "sizes out to adopt it, enlarge it with `duering grow`, or start afresh with "
                     "`duering destroy`",
                     daemon->instance.name, has.timers, has.clients, has.channels);
    if (daemon->settings->hugepages == HUGEPAGES_REQUIRE &&
        has.page_size == (uint32_t)getpagesize())
        return failf(DUE_EINVAL,
                     "instance %s exists in ordinary shared memory: move it with `duering grow "
                     "--hugepages require`, or leave --hugepages out to adopt it",
                     daemon->instance.name);
    return 0;
}

/* DUE_ENODAEMON if there is no segment yet. */
static int adopt(struct daemon *daemon)
{
    struct segment *segment = &daemon->segment;
    if (segment->header && !LOAD(segment->pulse->destroyed))
        return 0;
    engine_close(&daemon->firing.engine);
    instance_unmap(segment);
    int status = instance_map(&daemon->instance, segment);
    if (status == DUE_EVERSION)
        return failf(status,
                     "%s: serve it with the version that made it, or `duering destroy --force`",
                     due_explain(status));
    if (status < 0 || (status = check_sizes(daemon)) < 0 ||
        (status = segment_touch(segment->header, segment->size)) < 0)
        return status;
    return open_engine(daemon);
}

static int create(struct daemon *daemon)
{
    const struct daemon_settings *settings = daemon->settings;
    struct keeper *keeper = &daemon->firing.keeper;
    struct geometry geometry;
    bells_ring_all(&daemon->instance); /* in case a destroy was killed before it could */
    int status = keeper_load(keeper, settings, &geometry);
    if (status == 0 && settings->group) /* it may be refused, and must then leave no segment */
        status = storage_share(&daemon->instance, settings->group);
    if (status == 0)
        status = storage_create(&daemon->instance, geometry, settings->hugepages, &daemon->segment);
    if (status == 0 && (status = keeper_restore(keeper, &daemon->segment)) == 0 &&
        (status = open_engine(daemon)) == 0)
        status = storage_publish(&daemon->instance);
    if (status < 0)
        storage_remove(&daemon->instance);
    return status;
}

/*
 * A standby's segment may have lost its name: the directory was removed, or a grow was killed at
 * its last step. We have its lock, so nobody serves it, and nobody will again.
 */
static void retire_if_replaced(struct daemon *daemon)
{
    struct segment *ours = &daemon->segment, named = {0};
    int status = instance_map(&daemon->instance, &named);
    if (status == DUE_ENODAEMON ||
        (status == 0 && named.header->identity != ours->header->identity))
        STORE(ours->pulse->destroyed, 1);
    instance_unmap(&named);
}

static void interrupt_every(suseconds_t microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

/* With everything mapped and allocated, so that taking over is one scan. */
static int stand_by(struct daemon *daemon)
{
    enum lock_result result = LOCK_BUSY;
    bool ready = false;
    interrupt_every(100000);
    while (result == LOCK_BUSY && !stopping) {
        int status = adopt(daemon);
        if (status < 0 && status != DUE_ENODAEMON)
            return status;
        if (status == 0 && !ready) {
            status = keeper_check(daemon->settings->state_dir, &daemon->instance, &daemon->segment);
            if (status < 0)
                return status;
            ready = true;
            lock_stand_by(daemon->lock, true);
            daemon_log("standing by for instance %s", daemon->instance.name);
            sd_notify(0, "READY=1\nSTATUS=standing by");
        }
        firing_feed_watchdog(&daemon->firing, read_clock(CLOCK_MONOTONIC));
        result = lock_take(daemon->lock, true);
    }
    interrupt_every(0);
    lock_stand_by(daemon->lock, false);
    if (result != LOCK_BUSY && daemon->segment.header)
        retire_if_replaced(daemon);
    return (int)result;
}

static int take_lock(struct daemon *daemon)
{
    int result = LOCK_REMOVED;
    while (result == LOCK_REMOVED) {
        close(daemon->lock);
        instance_close(&daemon->instance);
        if ((daemon->lock = lock_open(&daemon->instance, true)) < 0)
            return daemon->lock;
        result = lock_take(daemon->lock, false);
        if (result == LOCK_BUSY && daemon->settings->standby)
            result = stand_by(daemon);
    }
    if (result == LOCK_BUSY && !stopping)
        return failf(DUE_EBUSY, "a daemon already serves instance %s: add --standby to wait for it",
                     daemon->instance.name);
    return result < 0 ? result : 0;
}

static int share(const struct daemon *daemon)
{
    const struct instance *instance = &daemon->instance;
    int status = daemon->settings->group ? storage_share(instance, daemon->settings->group) : 0;
    if (status < 0 || (status = storage_admit_group(instance, LOCK_FILE, S_IRGRP)) < 0)
        return status;
    return storage_admit_group(instance, SEGMENT_FILE, S_IRGRP | S_IWGRP);
}

static void announce(const struct daemon *daemon)
{
    const struct segment *segment = &daemon->segment;
    const char *pacing = daemon->firing.spins              ? "spin"
                         : daemon->firing.pacer.uses_uring ? "uring"
                                                           : "ppoll";
    snprintf(segment->status->pacing, sizeof segment->status->pacing, "%s", pacing);
    STORE(segment->status->cpu, daemon->cpu);
    STORE(segment->status->pid, getpid());
    daemon_log("serving instance %s on CPU %d: %u timers, %u clients, %zu MiB of %s, %s pacing",
               daemon->instance.name, daemon->cpu, segment->geometry.timers,
               segment->geometry.clients, segment->size >> 20,
               segment->geometry.page_size > (uint32_t)getpagesize() ? "hugepages"
                                                                     : "shared memory",
               pacing);
    sd_notify(0, "READY=1\nSTATUS=serving");
}

static int serve(struct daemon *daemon)
{
    struct keeper *keeper = &daemon->firing.keeper;
    keeper_init(keeper);
    struct recorder *recorder = daemon->firing.control.watch.recorder = &daemon->recorder;
    int status = recorder_init(recorder, daemon->settings);
    if (status < 0 || (status = pin(daemon)) < 0 || (status = open_pacing(daemon)) < 0 ||
        (status = take_lock(daemon)) < 0 || stopping)
        return status;
    daemon->firing.took_over_at = read_clock(CLOCK_MONOTONIC);
    storage_discard(&daemon->instance);
    if ((status = adopt(daemon)) == DUE_ENODAEMON)
        status = create(daemon);
    else if (status == 0)
        status =
            keeper_adopt(keeper, daemon->settings->state_dir, &daemon->instance, &daemon->segment);
    if (status < 0 || (status = share(daemon)) < 0 ||
        (status = recorder_open(recorder, &daemon->instance, &daemon->segment)) < 0 ||
        (status = firing_start(&daemon->firing, &daemon->instance)) < 0 ||
        (status = recorder_start(recorder, daemon->cpu, daemon->firing.spins)) < 0 ||
        (status = keeper_start(keeper, &daemon->instance, &daemon->segment, daemon->cpu,
                               daemon->firing.spins)) < 0)
        return status;
    wake_fifo = daemon->firing.control.wake;
    announce(daemon);
    firing_run(&daemon->firing, &stopping);
    wake_fifo = -1;
    sd_notify(0, "STOPPING=1");
    return 0;
}

int daemon_run(const struct daemon_settings *settings)
{
    static struct daemon daemon = {.lock = -1,
                                   .firing.control = {.epoll = -1, .listener = -1, .wake = -1}};
    int status = daemon_check(settings);
    if (status < 0)
        return status;
    daemon.settings = settings;
    instance_locate(&daemon.instance, settings->name);
    prepare_process();
    status = serve(&daemon);
    keeper_close(&daemon.firing.keeper);
    recorder_close(&daemon.recorder);
    control_close(&daemon.firing.control);
    close(daemon.lock); /* before the slow unmapping, for a standby's sake */
    pacer_close(&daemon.firing.pacer);
    engine_close(&daemon.firing.engine);
    instance_unmap(&daemon.segment);
    instance_close(&daemon.instance);
    return status;
}

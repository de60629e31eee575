/* Growing and destroying an instance, under its lock and so without a daemon. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "io/daemon/clocks.h"
#include "io/daemon/lock.h"
#include "io/daemon/storage.h"
#include "shm/engine/engine.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"

struct stopped {
    struct instance instance;
    struct segment segment;
    int lock;
};

static int seize(struct stopped *stopped, const char *name)
{
    *stopped = (struct stopped){.lock = -1};
    int status = instance_locate(&stopped->instance, name);
    if (status < 0 || (status = stopped->lock = lock_open(&stopped->instance, false)) < 0)
        return status;
    if (lock_take(stopped->lock, false) != LOCK_TAKEN)
        return failf(DUE_EBUSY, "a daemon serves instance %s: stop it, and any standby, first",
                     stopped->instance.name);
    return 0;
}

static int let_go(struct stopped *stopped, int status)
{
    instance_unmap(&stopped->segment);
    instance_close(&stopped->instance);
    close(stopped->lock);
    return status;
}

static uint32_t live_clients(const struct stopped *stopped)
{
    uint32_t count = 0;
    for (uint32_t place = 0; place < stopped->segment.geometry.clients; place++) {
        int bell = LOAD(stopped->segment.seats[place].state) == SEAT_TAKEN
                       ? bell_open(&stopped->instance, place)
                       : -1;
        if (bell < 0)
            continue;
        close(bell);
        count++;
    }
    return count;
}

static uint32_t pending_timers(const struct segment *segment)
{
    struct timer timer;
    uint32_t count = 0;
    for (uint32_t index = 0; index < segment->geometry.timers; index++)
        count += timer_read(segment, index, &timer) && !timer_is_void(segment, &timer);
    return count;
}

static int check_unused(const struct stopped *stopped)
{
    uint32_t timers = pending_timers(&stopped->segment), clients = live_clients(stopped);
    if (!timers && !clients)
        return 0;
    return failf(DUE_EBUSY,
                 "instance %s has %u pending timer%s and %u attached client%s: --force destroys it "
                 "all the same",
                 stopped->instance.name, timers, timers == 1 ? "" : "s", clients,
                 clients == 1 ? "" : "s");
}

int instance_destroy(const char *name, bool force)
{
    struct stopped stopped;
    int status = seize(&stopped, name);
    if (status < 0)
        return let_go(&stopped, status);
    status = instance_map(&stopped.instance, &stopped.segment);
    if (status < 0 && status != DUE_ENODAEMON && !force)
        return let_go(&stopped,
                      failf(status, "%s: --force destroys it unseen", due_explain(status)));
    if (status == 0) {
        if (!force && (status = check_unused(&stopped)) < 0)
            return let_go(&stopped, status);
        EXCHANGE(stopped.segment.pulse->destroyed, 1); /* pairs with reader_fall_asleep's fence */
    }
    signal(SIGPIPE, SIG_IGN); /* from the bell of a client that has just died */
    bells_ring_all(&stopped.instance);
    return let_go(&stopped, storage_remove(&stopped.instance));
}

/* Does what a daemon would for dead clients and cancelled groups, so that only timers are left. */
static int settle(const struct segment *segment)
{
    struct engine engine;
    int status = engine_open(&engine, segment, &(struct engine_settings){.quota_percent = 100});
    if (status < 0)
        return status;
    int64_t now = read_clock(CLOCK_MONOTONIC);
    struct clock_offsets offsets = clocks_measure();
    engine_start(&engine, now);
    while (engine.taken_count)
        engine_depart(&engine, engine.taken[0]);
    engine_set_clocks(&engine, offsets.utc, offsets.tai);
    while (engine_pass(&engine, now) <= now)
        ;
    engine_close(&engine);
    return 0;
}

static int copy_slots(const struct segment *from, const struct segment *to)
{
    int status = 0;
    memcpy(to->slots, from->slots, from->geometry.timers * sizeof *to->slots);
    memcpy(to->free.slots, from->free.slots, from->geometry.timers);
    for (uint32_t index = 0; index < from->geometry.timers && status == 0; index++)
        if (control_pending(to->slots[index].control) && to->slots[index].shape & SHAPE_KEYED)
            status = key_insert(to, index);
    return status;
}

static int copy_groups(const struct segment *from, const struct segment *to)
{
    *to->group_epoch = *from->group_epoch;
    for (uint32_t i = 0; i < from->group_records; i++)
        if (from->groups[i].state & GROUP_CLOSED && !group_cancel(to, from->groups[i].group, true))
            return fail(DUE_EFULL, "too many groups are closed: reopen some");
    return 0;
}

/* What each client counted goes to the daemon's place, whose order is then the highest of all. */
static void copy_accounts(const struct segment *from, const struct segment *to)
{
    uint32_t channels = from->geometry.channels + 1;
    struct traffic *sums = place_traffic(to, to->geometry.clients);
    uint64_t *order = &to->places[to->geometry.clients].client.order;
    *to->pulse = *from->pulse;
    *to->status = *from->status;
    *to->journal = *from->journal;
    *to->sync = *from->sync;
    memcpy(to->channels, from->channels, channels * sizeof *to->channels);
    memcpy(to->counters, from->counters, channels * sizeof *to->counters);
    for (uint32_t place = 0; place <= from->geometry.clients; place++) {
        *order = (uint64_t)later((int64_t)*order, (int64_t)from->places[place].client.order);
        for (uint32_t channel = 0; channel < channels; channel++) {
            sums[channel].arms += place_traffic(from, place)[channel].arms;
            sums[channel].cancels += place_traffic(from, place)[channel].cancels;
        }
    }
}

static int check_growth(const struct stopped *stopped, struct geometry to,
                        enum hugepage_mode hugepages)
{
    struct geometry from = stopped->segment.geometry;
    bool moves =
        hugepages == (from.page_size > (uint32_t)getpagesize() ? HUGEPAGES_OFF : HUGEPAGES_REQUIRE);
    if (to.timers < from.timers || to.clients < from.clients || to.channels < from.channels ||
        (!moves && memcmp(&from, &to, sizeof to) == 0))
        return failf(DUE_EINVAL,
                     "instance %s has --timers %u --clients %u --channels %u: give a larger size, "
                     "and no smaller one",
                     stopped->instance.name, from.timers, from.clients, from.channels);
    uint32_t clients = live_clients(stopped);
    if (clients)
        return failf(DUE_EBUSY, "instance %s has %u attached client%s, which must close first",
                     stopped->instance.name, clients, clients == 1 ? "" : "s");
    return 0;
}

int instance_grow(const struct daemon_settings *settings)
{
    struct stopped stopped;
    struct segment *old = &stopped.segment, grown = {0};
    int status = daemon_check(settings);
    if (status < 0)
        return status;
    if ((status = seize(&stopped, settings->name)) < 0 ||
        (status = instance_map(&stopped.instance, old)) < 0)
        return let_go(&stopped, status);
    if (stopped.instance.owner != geteuid())
        return let_go(&stopped, fail(DUE_EACCES, "only the instance's owner can grow it"));
    struct geometry geometry = settings_geometry(settings, old->geometry);
    if ((status = check_growth(&stopped, geometry, settings->hugepages)) == 0 &&
        (status = storage_create(&stopped.instance, geometry, settings->hugepages, &grown)) == 0 &&
        (status = settle(old)) == 0 && (status = copy_slots(old, &grown)) == 0 &&
        (status = copy_groups(old, &grown)) == 0) {
        copy_accounts(old, &grown);
        if ((status = storage_publish(&stopped.instance)) == 0)
            STORE(old->pulse->destroyed, 1);
    }
    storage_discard(&stopped.instance);
    instance_unmap(&grown);
    return let_go(&stopped, status);
}

/*
 * The firing engine: all that the daemon does to shared memory, as bounded passes on one thread.
 * It makes no system call once open, and time is an argument, so simulations run the same code.
 * Its own state is a cache of the slots: a new engine rebuilds it with one scan.
 */
#pragma once

#include "core/backlog.h"
#include "core/wheel.h"
#include "shm/segment/ring.h"
#include "shm/segment/timer.h"

struct engine_settings {
    int64_t lead_ns;
    int64_t tick_ns;        /* how often it looks for new timers unasked */
    int64_t look_within_ns; /* what it promises clients: a tick, and the error in waking */
    int64_t sweep_pause_ns; /* between scans for the timers of cancelled groups */
    uint32_t quota_percent;
    void (*ring_bell)(void *context, uint32_t place); /* wakes a sleeping reader; may be NULL */
    void *context;
};

struct engine_lane {
    struct backlog backlog;
    struct ring_pair rings;
    struct hint last_ordered, held_back;
};

struct engine_seat {
    enum seat_state state;
    uint32_t channel;
    uint64_t scan_until; /* nothing is staged, or the seat stays LEAVING, until the scan is here */
    bool new_reader;     /* that scan also takes back what the last reader held */
    uint32_t staged_this_tick, staged_last_tick;
    uint64_t doorbell;
    struct engine_lane lanes[LANES];
};

/* The scan goes round the table; each reason for it lasts one lap from where it then stood. */
struct scan {
    uint64_t done, until;
    uint64_t refile_until, repair_until, groups_until;
    uint64_t swept_epoch;
    int64_t next_sweep;
};

struct engine {
    struct holder holder;
    struct engine_settings settings;
    int64_t now, next_tick, soon_until;
    int64_t last_collected; /* when the soon marks were last taken, before this pass */
    bool collect_again;
    bool someone_left; /* who may have had dead-man timers */
    struct sweep soon, later;
    struct wheel wheel;
    struct scan scan;
    struct block_pool pool;
    struct engine_seat *seats;
    uint32_t *taken, taken_count;        /* places whose seat is TAKEN */
    uint32_t *reader_of;                 /* [channel]: place + 1, or 0 */
    uint64_t *complete_orders;           /* [any order_place]: see collect_soon */
    uint64_t *exit_timers, *wall_timers; /* a bit for each slot that may hold one */
    uint64_t last_order;
    void *memory;
    size_t memory_size;
};

/* Allocates, and touches nothing shared: a standby calls it while it waits. */
int engine_open(struct engine *engine, const struct segment *segment,
                const struct engine_settings *settings);
void engine_close(struct engine *engine);

/* Takes the segment over. Before the first pass, engine_depart each TAKEN seat that is dead. */
void engine_start(struct engine *engine, int64_t now);

/* Returns when the next pass is wanted: `now` if there is more to do. */
int64_t engine_pass(struct engine *engine, int64_t now);

/* Each is that clock minus the monotonic one. Refiles the wall-clock timers. */
void engine_set_clocks(struct engine *engine, int64_t utc_offset, int64_t tai_offset);

/* No timer that has been collected but not staged is due before this. */
int64_t engine_next_unstaged(const struct engine *engine);

/* True until the scan that follows engine_start is over. */
bool engine_is_recovering(const struct engine *engine);

/* Returns 1 if the channel is new, or 0. */
int engine_declare_channel(struct engine *engine, const char *name, uint32_t *channel);

/* `name` is the channel, or NULL to arm only. Returns its place, or an error. */
int engine_admit(struct engine *engine, const char *name, bool guest, int32_t pid);

/* True once the place's overdue events are on their way, and its client may begin. */
bool engine_is_ready(const struct engine *engine, uint32_t place);

/* The client has closed, or the kernel has said that it is dead. */
void engine_depart(struct engine *engine, uint32_t place);

/* True if a seat is LEAVING: it will be vacant after a few more passes. */
bool engine_has_leavers(const struct engine *engine);

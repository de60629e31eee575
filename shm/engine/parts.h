/* What the engine's files offer each other. */
#pragma once

#include "shm/engine/engine.h"

/* filing.c: reads slots, and puts each pending timer into the wheel or its reader's backlog. */
void file_slot(struct engine *engine, uint32_t index, enum late_cause cause_if_late);
void file_flagged(struct engine *engine, uint64_t *flags);
void collect_soon(struct engine *engine);
bool collect_later(struct engine *engine); /* these return true if there is more to do */
bool turn_wheel(struct engine *engine);

/* staging.c: moves a seat's backlogs into its rings. Returns when it wants to be called again. */
int64_t stage_seat(struct engine *engine, uint32_t place);

/* scan.c. scan_lap returns where the scan will stand when it has seen every slot once more. */
uint64_t scan_lap(struct engine *engine);
void scan_for_cancelled_groups(struct engine *engine);
bool scan_some(struct engine *engine);

/* seats.c */
void seats_resume(struct engine *engine);
void seat_vacate(struct engine *engine, uint32_t place);
void seat_drop_backlog(struct engine *engine, struct engine_seat *seat);

static inline bool scan_is_before(const struct engine *engine, uint64_t until)
{
    return engine->scan.done < until;
}

static inline struct engine_seat *reader_seat(const struct engine *engine, uint64_t shape)
{
    uint32_t channel = shape_channel(shape);
    if (channel > engine->holder.segment.geometry.channels || !engine->reader_of[channel])
        return NULL;
    return &engine->seats[engine->reader_of[channel] - 1];
}

/* A simulated instance that stands for the recorded one, with a client for each of its clients. */
#pragma once

#include "io/record/reader.h"
#include "shm/client/client.h"

struct mirror {
    due_sim *sim;
    due_client *stranger; /* acts for clients that are gone or unknown */
    struct geometry geometry;
    due_client **clients;  /* [recorded place] */
    due_client **readers;  /* [recorded channel] */
    due_channel *channels; /* [recorded channel]; 0 until it is declared */
};

/* Failures are for due_explain. `start` is a RECORD_START. */
int mirror_open(struct mirror *mirror, struct geometry geometry, const struct record *start);
void mirror_close(struct mirror *mirror);

void mirror_advance(struct mirror *mirror, int64_t time);

/* True if a clock has moved. */
bool mirror_set_clocks(struct mirror *mirror, const struct record *clocks);

int mirror_attach(struct mirror *mirror, const struct record *record);
void mirror_detach(struct mirror *mirror, uint32_t place);
due_client *mirror_client(const struct mirror *mirror, uint32_t place);

/* Arms the timer of a RECORD_ARM, or brings that of a RECORD_PENDING into its state. */
int mirror_arm(struct mirror *mirror, const struct record *record, due_timer *out);

bool mirror_find(const struct mirror *mirror, due_timer id, struct timer *timer);

/* Delivers this one timer, which is due when its clock reads `own_now`. */
bool mirror_claim(struct mirror *mirror, due_client *reader, const struct timer *timer,
                  int64_t own_now, due_event *event);

/* The timer that the reader would deliver next at this priority, or 0; and passing it by. */
due_timer mirror_first(due_client *reader, int lane, int64_t *due);
void mirror_pass_first(due_client *reader, int lane);

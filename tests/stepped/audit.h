/* Checks that compare the ledger with the segment. */
#pragma once

#include "tests/stepped/ledger.h"

/* `events` is what is left of a poll's batch; `staged` is world.staged as that poll began. */
void audit_order(const struct party *reader, const due_event *events, int count,
                 struct sighting staged);
void audit_keys(void);

/* Lets all but the stopped parties settle. No event may then be left waiting. */
void audit_promptness(void);

/* Resumes everyone, lets every timer fire, closes the clients, and looks for what is left over. */
void audit_ending(void);

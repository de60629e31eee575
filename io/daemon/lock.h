/* The instance's lock. The kernel releases it when its holder dies, so none is ever stale. */
#pragma once

#include "shm/segment/instance.h"

/* Opens the located instance's directory, made first if `create`. Returns the lock file. */
int lock_open(struct instance *instance, bool create);

enum lock_result { LOCK_TAKEN, LOCK_BUSY, LOCK_REMOVED };

/* With `wait`, returns LOCK_BUSY only on a signal. After LOCK_REMOVED, start again at lock_open. */
enum lock_result lock_take(int lock, bool wait);

/* Shows, or stops showing, that a standby is ready. */
void lock_stand_by(int lock, bool ready);

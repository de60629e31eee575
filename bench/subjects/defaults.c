/* The optional calls of subject.h, made from the required ones. */
#include "bench/subjects/subject.h"

#define OVERRIDABLE __attribute__((weak))

OVERRIDABLE void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    int64_t now = now_ns();
    subject_arm_at(id, now + delay_ns, now);
}

OVERRIDABLE void subject_rearm_after(uint32_t id, int64_t delay_ns)
{
    subject_cancel(id);
    subject_arm_after(id, delay_ns);
}

OVERRIDABLE void subject_rearm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    subject_cancel(id);
    subject_arm_at(id, at_ns, now);
}

OVERRIDABLE void subject_replace_batch(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    for (int i = 0; i < BATCH; i++) {
        subject_prefetch(ids[i]);
    }
    for (int i = 0; i < BATCH; i++) {
        subject_cancel(ids[i]);
        subject_arm_at(ids[i], now + delays_ns[i], now);
    }
}

OVERRIDABLE void subject_prefetch(uint32_t id)
{
    (void)id;
}

OVERRIDABLE void subject_expect_delay(int64_t delay_ns)
{
    (void)delay_ns;
}

OVERRIDABLE void subject_wait(void)
{
    errx(2, "this subject cannot sleep");
}

OVERRIDABLE int64_t subject_daemon_cpu_ns(void)
{
    return -1;
}

/*
 * The floor: a bare spin on the clock until the next of a few sorted deadlines. What lateness it
 * shows comes from the host and the harness, and no subject can avoid it.
 */
#include "bench/subjects/subject.h"

static struct deadline {
    int64_t at_ns;
    uint32_t id;
} * queue;

static uint32_t mask;
static uint32_t first;
static uint32_t end;

void subject_open(uint32_t count)
{
    mask = UINT32_MAX >> __builtin_clz(count);
    queue = allocate((size_t)mask + 1, sizeof *queue);
}

/* Makes room from whichever end is nearer in time. */
void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    uint32_t place;
    if (first != end && at_ns - now < queue[(end - 1) & mask].at_ns - at_ns) {
        for (place = --first; place + 1 != end && queue[(place + 1) & mask].at_ns < at_ns;
             place++) {
            queue[place & mask] = queue[(place + 1) & mask];
        }
    } else {
        for (place = end++; place != first && queue[(place - 1) & mask].at_ns > at_ns; place--) {
            queue[place & mask] = queue[(place - 1) & mask];
        }
    }
    queue[place & mask] = (struct deadline){.at_ns = at_ns, .id = id};
}

void subject_cancel(uint32_t id)
{
    errx(2, "the floor cannot cancel timer %u", id);
}

void subject_poll(void)
{
    int64_t now = now_ns();
    while (first != end && queue[first & mask].at_ns <= now) {
        on_timer(queue[first++ & mask].id);
    }
}

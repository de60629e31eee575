#include "shm/client/announce.h"

#include <unistd.h>

void summon_daemon(due_client *client, int64_t due)
{
    struct summons *summons = client->holder.segment.summons;
    FENCE(); /* pairs with the one in the engine's tick: it sees our mark, or we see its promise */
    if (due > LOAD(summons->wake_by))
        return;
    EXCHANGE(summons->wanted, 1); /* pairs with the exchanges in collect_soon and before a nap */
    uint32_t nap = LOAD(summons->nap);
    if (nap % 2 && nap != client->woken_nap) {
        client->woken_nap = nap;
        (void)!write(client->wake, "", 1); /* a full FIFO wakes it just as well */
    }
}

bool timer_change(due_client *client, struct timer *timer, uint64_t control, int64_t at)
{
    const struct segment *segment = &client->holder.segment;
    intend(client, timer->index);
    if (!slot_swap(&segment->slots[timer->index], timer->control, timer->at, control, at))
        return false;
    timer->control = control;
    timer->at = at;
    struct hint hint = {timer_due(segment, timer), timer->order, make_id(control, timer->index)};
    announce(client, hint, control, timer->shape);
    return true;
}

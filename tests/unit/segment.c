/* The segment's layout, its rings and its slots' generations. */
#include <rte_ring.h>

#include "shm/client/client.h"
#include "tests/support/simulation.h"

TestSuite(segment, .init = simulation_open, .fini = simulation_close, .timeout = 60);

Test(segment, a_timer_takes_at_most_96_bytes)
{
    size_t small = segment_size((struct geometry){1000000, 64, 1024, 4096});
    size_t large = segment_size((struct geometry){MAX_TIMERS, 64, 1024, 4096});
    cr_assert_leq((large - small) / (MAX_TIMERS - 1000000), 96);
}

Test(segment, another_layout_is_refused)
{
    const struct segment *ours = &desk->holder.segment;
    struct segment joined;
    expect_code(segment_join(&joined, ours->header, ours->size), 0);
    expect_code(segment_join(&joined, ours->header, ours->size - 4096), DUE_EVERSION);
    ours->header->ring_layout++;
    expect_code(segment_join(&joined, ours->header, ours->size), DUE_EVERSION);
    cr_assert(strstr(due_explain(DUE_EVERSION), "DPDK"));
    ours->header->version++;
    expect_code(segment_join(&joined, ours->header, ours->size), DUE_EVERSION);
    cr_assert(strstr(due_explain(DUE_EVERSION), "version"));
}

Test(segment, rings_are_as_dpdk_would_make_and_read_them)
{
    struct ring ring = ring_pair_of(&desk->holder.segment, 5, LANE_NORMAL).ordered;
    struct rte_ring theirs;
    struct hint in[100], out[100];
    ring_reset(&ring);
    cr_assert_eq(rte_ring_init(&theirs, "", ring.size, RING_F_SP_ENQ | RING_F_SC_DEQ), 0);
    theirs.prod.head = theirs.prod.tail = ring.shared->prod.tail;
    theirs.cons.head = theirs.cons.tail = ring.shared->prod.tail;
    cr_assert_eq(memcmp((char *)&theirs, (char *)ring.shared, sizeof theirs), 0);
    for (int i = 0; i < 100; i++)
        in[i] = (struct hint){i, 2 * i, 3 * i};
    cr_assert_eq(ring_put(&ring, in, 100), 100);
    cr_assert_eq(rte_ring_dequeue_burst_elem(ring.shared, out, sizeof *out, 100, NULL), 100);
    cr_assert_eq(memcmp(in, out, sizeof in), 0);
}

Test(segment, a_slot_retires_before_its_ids_could_come_round)
{
    due_timer timer = arm(desk, .after = SECOND);
    expect_code(due_cancel(desk, timer), 0);
    struct slot *slot = &desk->holder.segment.slots[id_index(timer)];
    slot->control = make_control(LAST_GENERATION - 1, SLOT_RESERVED, desk->holder.place);
    due_timer last = arm(desk, .tag = 1);
    cr_assert(id_index(last) == id_index(timer) && take_event().timer == last);
    count_free_slots(desk);
    count_free_slots(sender);
    cr_assert_eq(slot->control, make_control(LAST_GENERATION, SLOT_FREE, 0));
}

Test(segment, stale_hints_for_a_reader_that_never_polls_stay_bounded)
{
    due_timer timers[1000];
    for (int i = 0; i < 1000; i++)
        timers[i] = arm(sender, .at = 1);
    for (int64_t round = 1; round <= 300; round++) {
        for (int i = 0; i < 1000; i++)
            due_rearm(sender, timers[i], 1000 * round + 1000 - i);
        sender->host->catch_up(sender, CATCH_UP_NOW);
    }
    advance_to(SECOND);
    cr_assert_neq(desk->holder.segment.status->rebuilds, 0);
    for (int i = 1000; i--;)
        cr_assert_eq(take_event().timer, timers[i]);
    expect_no_event();
}

/* What the journal records at awkward moments, and what a reboot makes of it. */
#include <string.h>

#include "io/journal/restore.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"
#include "tests/support/journalled.h"

TestSuite(journal, .init = journalled_open, .fini = journalled_close, .timeout = 60);

#define arm_durable(...) arm(sender, .after = HOUR, .flags = DUE_DURABLE, __VA_ARGS__)

static struct timer restored(due_timer id)
{
    struct timer timer;
    cr_assert(timer_find(&rebooted, id, &timer), "timer %lu is not back", id);
    return timer;
}

static int count_restored(void)
{
    struct timer timer;
    int count = 0;
    for (uint32_t index = 0; index < JOURNALLED_TIMERS; index++)
        count += timer_read(&rebooted, index, &timer);
    return count;
}

static void commit_and_reboot(void)
{
    commit_now();
    reboot();
}

static void lose_marks(void)
{
    memset(live.changed.slots, 0, JOURNALLED_TIMERS);
}

Test(journal, only_durable_timers_that_outlive_their_client_are_kept)
{
    arm(sender, .after = HOUR);
    arm(sender, .after = HOUR, .flags = DUE_DURABLE | DUE_CANCEL_ON_EXIT);
    due_timer kept = arm(sender, .after = HOUR, .flags = DUE_DURABLE | DUE_FIRE_ON_EXIT);
    commit_and_reboot();
    cr_assert_eq(count_restored(), 1);
    struct timer timer = restored(kept);
    cr_assert(timer.control & DETAIL_RESTORED && !armer_is_attached(&rebooted, timer.order));
    cr_assert_eq(rebooted.places[rebooted.geometry.clients].client.order, timer.order);
}

Test(journal, a_sync_with_nothing_to_say_touches_no_disk)
{
    arm_durable();
    commit_now();
    int calls = disk.calls;
    due_cancel(sender, arm(sender, .after = HOUR));
    commit_now();
    cr_assert_eq(disk.calls, calls);
}

Test(journal, a_group_cancel_is_kept_before_the_engine_has_freed_anything)
{
    arm_durable(.group = 1);
    arm_durable(.group = 2);
    commit_now();
    expect_code(due_cancel_group(sender, 1), 0);
    expect_code(due_close_group(sender, 2), 0);
    due_timer newer = arm_durable(.group = 1);
    commit_and_reboot();
    restored(newer);
    cr_assert(count_restored() == 1 && group_status(&rebooted, 2).closed);
    expect_code(due_reopen_group(sender, 2), 0);
    commit_and_reboot();
    cr_assert(count_restored() == 1 && !group_status(&rebooted, 2).closed);
}

Test(journal, a_change_counts_though_its_client_stopped_before_the_mark)
{
    commit_now();
    due_timer id = arm_durable();
    lose_marks();
    commit_and_reboot();
    restored(id);
    arm_durable(); /* it is touching another slot now */
    commit_now();
    expect_code(due_cancel(sender, id), 0);
    lose_marks();
    commit_and_reboot();
    cr_assert_eq(count_restored(), 1);
}

/* Replaces key 7, and winds the new slot back to just after the old timer's cancel. */
static due_timer stop_in_mid_replace(void)
{
    arm_durable(.key = 7, .tag = 1);
    commit_now();
    due_timer id = arm(sender, .after = HOUR, .every = HOUR, .key = 7, .tag = 2, .group = 3,
                       .flags = DUE_DURABLE | DUE_REPLACE);
    uint64_t *control = &live.slots[id_index(id)].control;
    *control = control_become(*control, SLOT_KEYING, sender->holder.place | DETAIL_REPLACING);
    return id;
}

Test(journal, a_key_survives_a_replace_that_is_half_done)
{
    due_timer id = stop_in_mid_replace();
    for (int commits = 0; commits < 2; commits++) {
        commit_and_reboot();
        cr_assert(count_restored() == 1 && key_find(&rebooted, desk_channel, 7) == id);
        cr_assert(restored(id).tag == 2 && restored(id).series.occurrence == 0);
    }
    uint64_t *control = &live.slots[id_index(id)].control;
    *control = control_become(*control, SLOT_ARMED, 0);
    expect_code(due_cancel(sender, id), 0);
    commit_and_reboot();
    cr_assert_eq(count_restored(), 0);
}

Test(journal, a_key_survives_a_takeover_in_mid_replace)
{
    due_timer id = stop_in_mid_replace();
    take_journal_over();
    commit_and_reboot();
    cr_assert(count_restored() == 1 && key_find(&rebooted, desk_channel, 7) == id);
}

/* The new timer takes a slot that the pass has been through, and the journal gives to another. */
Test(journal, an_heir_whose_slot_is_taken_comes_back_under_a_new_id)
{
    due_timer old = arm_durable(.key = 7), other = arm_durable(.tag = 5);
    commit_now();
    expect_code(due_cancel(sender, other), 0);
    due_timer heir =
        arm(sender, .after = HOUR, .key = 7, .tag = 2, .flags = DUE_DURABLE | DUE_REPLACE);
    cr_assert_eq(id_index(heir), id_index(other));
    lose_marks();
    marks_set(&live.changed, id_index(old));
    sender->place->client.touching = NO_SLOT;
    commit_and_reboot();
    cr_assert(count_restored() == 2 && restored(other).tag == 5);
    cr_assert_eq(restored(key_find(&rebooted, desk_channel, 7)).tag, 2);
}

Test(journal, a_key_that_was_recorded_twice_comes_back_once)
{
    arm_durable(.key = 7);
    commit_now();
    due_timer id = arm(sender, .after = HOUR, .key = 7, .flags = DUE_DURABLE | DUE_REPLACE);
    lose_marks();
    sender->place->client.ending = NO_SLOT;
    commit_and_reboot();
    cr_assert(count_restored() == 1 && key_find(&rebooted, desk_channel, 7) == id);
}

Test(journal, a_timer_that_changes_and_changes_back_survives_a_compaction)
{
    due_timer id = arm(sender, .at = HOUR, .flags = DUE_DURABLE);
    journal.slack_bytes = journal.header.channels = 0;
    commit_now();
    expect_code(due_rearm(sender, id, 2 * HOUR), 0);
    cr_assert(journal_compact_some(&journal));
    expect_code(due_rearm(sender, id, HOUR), 0);
    commit_and_reboot();
    cr_assert(live.journal->compactions == 1 && restored(id).at == HOUR);
}

Test(journal, the_file_follows_the_pending_timers_and_not_their_history)
{
    due_timer id = arm_durable();
    journal.slack_bytes = 8192;
    journal.header.channels = 1;
    for (int i = 1; i <= 2000; i++) {
        due_rearm(sender, id, HOUR + i);
        journal_commit(&journal, SIMULATED_UTC);
        journal_compact_some(&journal);
    }
    reboot();
    cr_assert(restored(id).at == HOUR + 2000 && fake_journal(&disk).size < 20000);
}

Test(journal, monotonic_times_cross_a_reboot_as_wall_time_and_never_early)
{
    due_timer series = arm(sender, .at = SECOND, .every = SECOND, .until = 2 * HOUR,
                           .flags = DUE_DURABLE | DUE_ACK);
    due_timer never = arm(sender, .at = DUE_NEVER, .flags = DUE_DURABLE);
    due_timer wall = arm_durable(.clock = DUE_UTC);
    advance_to(3 * SECOND);
    take_event();
    commit_now();
    expect_code(reboot_from(fake_journal(&disk), SIMULATED_UTC + HOUR, NULL), 0);
    struct timer timer = restored(series);
    int64_t late_by = timer.at - (SECOND - HOUR);
    cr_assert(late_by >= 0 && late_by < 10 * MICROSECOND);
    cr_assert_eq(timer.series.until, HOUR + late_by);
    cr_assert_eq(timer.limits.held_since, 3 * SECOND - HOUR + late_by);
    cr_assert(control_state(timer.control) == SLOT_ARMED && control_deliveries(timer.control) == 1);
    cr_assert(restored(never).at == DUE_NEVER && restored(wall).at == SIMULATED_UTC + HOUR);

    expect_code(reboot_from(fake_journal(&disk), SIMULATED_UTC + 2 * HOUR + late_by, NULL), 0);
    cr_assert_neq(restored(series).series.until, 0, "it would repeat for ever");
}

Test(journal, a_step_of_the_wall_clock_is_recorded)
{
    due_timer id = arm(sender, .at = HOUR, .flags = DUE_DURABLE);
    commit_now();
    expect_code(journal_commit(&journal, SIMULATED_UTC + 5 * HOUR), 0);
    expect_code(reboot_from(fake_journal(&disk), SIMULATED_UTC + 5 * HOUR, NULL), 0);
    cr_assert_eq(restored(id).at, HOUR);
}

Test(journal, a_full_table_comes_back)
{
    static const char payload[40] = "each takes two slots";
    due_spec spec = {.at = HOUR, .flags = DUE_DURABLE, .to = desk_channel, .payload = payload};
    for (int size = sizeof payload; size >= 0; size -= (int)sizeof payload) {
        spec.payload_size = (uint32_t)size;
        while (due_arm(sender, &spec, NULL) == 0 || due_arm(desk, &spec, NULL) == 0)
            ;
    }
    commit_and_reboot();
    cr_assert(count_restored() > 100 && durable_digest(&rebooted) == durable_digest(&live));
}

Test(journal, a_newer_format_is_refused)
{
    commit_now();
    struct file_header *header = (struct file_header *)fake_journal(&disk).bytes;
    header->version++;
    header->checksum = header_checksum(header);
    expect_code(reboot_from(fake_journal(&disk), 0, NULL), DUE_EVERSION);
}

Test(journal, a_ticket_must_be_real)
{
    uint64_t ticket;
    expect_code(due_sync_start(sender, &ticket), 0);
    expect_code(due_sync_poll(sender, ticket), 1);
    expect_code(due_sync_poll(sender, ticket + 1), DUE_EINVAL);
    expect_code(due_sync_poll(sender, 0), DUE_EINVAL);
    expect_code(due_sync_start(sender, NULL), DUE_EINVAL);
}

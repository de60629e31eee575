/* Arming: take a slot, write it, publish it with one store, and announce it. */
#include <string.h>

#include "core/calendar.h"
#include "shm/client/announce.h"
#include "shm/client/record.h"
#include "shm/client/spec.h"
#include "shm/segment/keys.h"

HOT_INLINE uint64_t next_control(const struct slot *slot, enum slot_state state, uint32_t detail)
{
    return make_control(control_generation(LOAD(slot->control)) + 1, state, detail);
}

HOT_INLINE void finish_arm(due_client *client, struct hint hint, uint64_t control, uint64_t shape)
{
    announce(client, hint, control, shape);
    client->order = hint.order;
    STORE_RELEASE(client->place->client.order, hint.order); /* pairs with collect_soon */
    COUNT(client->holder.traffic[shape_channel(shape)].arms, 1);
}

static int key_exists(void)
{
    return fail(DUE_EEXIST, "the channel already has a timer with this key: see DUE_REPLACE");
}

static int publish_keyed(due_client *client, struct timer *timer, bool replace, due_timer *other)
{
    struct holder *holder = &client->holder;
    struct slot *slot = &holder->segment.slots[timer->index];
    uint64_t keying = control_become(timer->control, SLOT_KEYING,
                                     holder->place | control_detail(timer->control) |
                                         (replace ? DETAIL_REPLACING : 0));
    int status = key_insert(&holder->segment, timer->index);
    if (status < 0)
        return status;
    do
        EXCHANGE(slot->control, keying);
    while ((status = key_settle(holder, timer->index, keying, replace, other)) > 0);
    if (status == 0)
        return 0;
    STORE(slot->control, control_become(keying, SLOT_RESERVED, holder->place));
    return key_exists();
}

static int publish(due_client *client, struct timer *timer, const due_spec *spec,
                   const void *calendar, due_timer *out)
{
    struct holder *holder = &client->holder;
    int status = table_take(holder);
    if (status < 0)
        return status;
    struct slot *slot = &holder->segment.slots[timer->index = (uint32_t)status];
    timer->control = next_control(slot, SLOT_ARMED, spec->flags & DUE_URGENT ? DETAIL_URGENT : 0);
    timer->order = client->order + ORDER_STEP;
    intend(client, timer->index);
    status = timer_write(holder, timer, calendar, spec->payload);
    record_moment(client, NULL);
    if (status == 0 && timer->key)
        status = publish_keyed(client, timer, spec->flags & DUE_REPLACE, out);
    else if (status == 0)
        STORE_RELEASE(slot->control, timer->control); /* pairs with every acquire of it */
    if (status < 0)
        table_release(holder, timer->index, LOAD(slot->control), timer->shape, timer->order);
    return status;
}

/* Any timer, and every error. */
static OUT_OF_LINE int arm_any(due_client *client, const due_spec *spec, due_timer *out)
{
    _Alignas(8) char calendar[CALENDAR_MAX_SIZE];
    struct timer timer;
    due_timer unwanted;
    out = out ? out : &unwanted;
    *out = 0;
    RECORDED_CALL(client);
    int status = client_check(client, CAN_ARM);
    if (status < 0 || (status = timer_from_spec(client, spec, &timer, calendar)) < 0)
        return status;
    const struct segment *segment = &client->holder.segment;
    if (spec->flags & (DUE_FIRE_ON_EXIT | DUE_CANCEL_ON_EXIT))
        STORE(client->place->client.uses_exit_flags, 1);
    status = publish(client, &timer, spec, calendar, out);
    if (status == DUE_EFULL && client->host && client->host->catch_up(client, CATCH_UP_AND_SWEEP))
        status = publish(client, &timer, spec, calendar, out);
    /* A retried arm learns of its first id even when the table has filled up since. */
    if (status == DUE_EFULL && spec->key && !(spec->flags & DUE_REPLACE) &&
        (*out = key_find(segment, shape_channel(timer.shape), spec->key)))
        return key_exists();
    if (status < 0)
        return status;
    *out = make_id(timer.control, timer.index);
    finish_arm(client, (struct hint){timer_due(segment, &timer), timer.order, *out}, timer.control,
               timer.shape);
    record_arm(client, &timer, calendar);
    /*
     * The daemon's scan for a group that was cancelled meanwhile may have passed this slot. The
     * fence pairs with the swap in renew: we see the cancel, or the scan sees our timer.
     */
    if (spec->group && (FENCE(), timer_is_void(segment, &timer)))
        table_cancel(&client->holder, timer.index, timer.control, timer.shape);
    return 0;
}

HOT_INLINE bool is_plain(const due_spec *spec)
{
    return !(spec->flags | spec->clock | (uint64_t)spec->every | spec->key | spec->group |
             spec->count | (uint64_t)(spec->until | spec->late_limit | spec->lease) |
             (uintptr_t)spec->calendar | spec->reserved[0] | spec->reserved[1]) &&
           (!spec->payload_size || (spec->payload_size <= DUE_PAYLOAD_INLINE && spec->payload));
}

HOT_INLINE void write_inline_payload(struct slot *slot, const void *payload, uint32_t size)
{
    uint64_t words[2] = {0};
    if (size == sizeof words)
        memcpy(words, payload, sizeof words);
    else if (size == sizeof *words)
        memcpy(words, payload, sizeof *words);
    else
        memcpy(words, payload, size);
    STORE(slot->payload[0], words[0]);
    STORE(slot->payload[1], words[1]);
}

/* The hot path. Whatever it cannot do it leaves, untouched, to arm_any. `*now` is 0 until read. */
HOT_INLINE int arm(due_client *client, const due_spec *spec, int64_t *now, due_timer *out)
{
    if (UNLIKELY(!client_can(client, CAN_ARM_PLAINLY) || !spec || !is_plain(spec))) {
        *now = 0; /* arm_any reads the clock anew, and the rest of a batch must not overtake it */
        return arm_any(client, spec, out);
    }
    uint32_t channel = spec->to ? spec->to : client->channel;
    int64_t at = spec->at;
    if (!at)
        at = *now ? *now : (*now = client_now(client, DUE_MONOTONIC));
    int index;
    if (UNLIKELY(__builtin_add_overflow(at, spec->after, &at) ||
                 is_far_from_monotonic(client, at) || channel - 1 >= client->channels_seen ||
                 (index = table_take(&client->holder)) < 0)) {
        *now = 0;
        return arm_any(client, spec, out);
    }

    struct slot *slot = &client->holder.segment.slots[index];
    uint64_t control = next_control(slot, SLOT_ARMED, 0), order = client->order + ORDER_STEP;
    uint64_t shape = make_shape(0, spec->payload_size, channel), id = make_id(control, index);
    intend(client, index);
    STORE(slot->at, at);
    STORE(slot->tag, spec->tag);
    STORE(slot->order, order);
    STORE(slot->key, 0);
    STORE(slot->shape, shape);
    if (spec->payload_size)
        write_inline_payload(slot, spec->payload, spec->payload_size);
    STORE_RELEASE(slot->control, control); /* pairs with every acquire of it */
    if (out)
        *out = id;
    finish_arm(client, (struct hint){at, order, id}, control, shape);
    return 0;
}

int due_arm(due_client *client, const due_spec *spec, due_timer *out)
{
    return arm(client, spec, &(int64_t){0}, out);
}

int due_arm_batch(due_client *client, const due_spec *specs, int count, due_timer *out)
{
    int64_t now = 0; /* one reading serves the batch */
    if (count < 0 || (count && !specs))
        return fail(DUE_EINVAL, "the batch is NULL, or its count is negative");
    for (int i = 0; i < count; i++) {
        int status = arm(client, &specs[i], &now, out ? &out[i] : NULL);
        if (UNLIKELY(status < 0))
            return i ? i : status;
    }
    return count ? count : client_check(client, CAN_ARM);
}

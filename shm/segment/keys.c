#include "shm/segment/keys.h"

#include "core/mix.h"
#include "shm/segment/error.h"
#include "shm/segment/timer.h"

/* An entry is a print of the key above the slot's index; 0 is no entry. */
struct home {
    uint32_t *buckets[2];
    uint32_t print;
};

static struct home home_of(const struct segment *segment, uint32_t channel, uint64_t key)
{
    uint64_t hash = mix(mix(key) + channel);
    struct home home = {.print = (uint32_t)(hash % 127 + 1) << INDEX_BITS};
    for (int i = 0; i < 2; i++) {
        size_t bucket = mix_into((uint32_t)(hash >> 32 * i), segment->key_buckets);
        home.buckets[i] = segment->keys + bucket * KEY_BUCKET_ENTRIES;
    }
    __builtin_prefetch(home.buckets[1]);
    return home;
}

static struct home home_of_slot(const struct segment *segment, uint32_t index)
{
    struct slot *slot = &segment->slots[index];
    return home_of(segment, shape_channel(LOAD(slot->shape)), LOAD(slot->key));
}

/* A bit for each entry of the two buckets that equals `value` under `mask`. */
static uint32_t matches(const struct home *home, uint32_t mask, uint32_t value)
{
    uint32_t bits = 0;
    STEP();
    for (int bucket = 0; bucket < 2; bucket++)
#pragma GCC unroll 16
        for (int i = 0; i < KEY_BUCKET_ENTRIES; i++) {
            uint32_t entry = __atomic_load_n(&home->buckets[bucket][i], __ATOMIC_RELAXED);
            bits |= (uint32_t)((entry & mask) == value) << (bucket * KEY_BUCKET_ENTRIES + i);
        }
    return bits;
}

static uint32_t *first_entry(const struct home *home, uint32_t bits)
{
    int bit = __builtin_ctz(bits);
    return &home->buckets[bit / KEY_BUCKET_ENTRIES][bit % KEY_BUCKET_ENTRIES];
}

int key_insert(const struct segment *segment, uint32_t index)
{
    struct home home = home_of_slot(segment, index);
    for (uint32_t unused; (unused = matches(&home, UINT32_MAX, 0));) {
        if (__builtin_popcount(unused >> 16) > __builtin_popcount(unused & 0xffff))
            unused &= 0xffff0000;
        if (SWAP(*first_entry(&home, unused), 0, home.print | index))
            return 0;
    }
    return fail(DUE_EFULL, "the key index has no room for this key");
}

void key_remove(const struct segment *segment, uint32_t index)
{
    struct home home = home_of_slot(segment, index);
    uint32_t bits = matches(&home, UINT32_MAX, home.print | index);
    if (bits)
        STORE(*first_entry(&home, bits), 0);
}

static void knock_back(struct slot *slot, uint32_t channel, uint64_t key)
{
    uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the exchange to KEYING */
    if (control_state(control) == SLOT_KEYING && LOAD(slot->key) == key &&
        shape_channel(LOAD(slot->shape)) == channel)
        SWAP(slot->control, control, control_become(control, SLOT_RESERVED, control & PLACE_MASK));
}

/* With a holder it also clears the way: rivals are knocked back, and void timers ended. */
static uint64_t search(const struct segment *segment, struct holder *holder, uint32_t channel,
                       uint64_t key, uint32_t own)
{
    struct home home = home_of(segment, channel, key);
    for (uint32_t bits = matches(&home, ~(uint32_t)INDEX_MASK, home.print); bits;
         bits &= bits - 1) {
        uint32_t index = LOAD(*first_entry(&home, bits)) & INDEX_MASK;
        struct timer timer;
        if (index == own || index >= segment->geometry.timers)
            continue;
        if (holder)
            knock_back(&segment->slots[index], channel, key);
        if (!timer_read(segment, index, &timer) || timer.key != key ||
            shape_channel(timer.shape) != channel)
            continue;
        if (!timer_is_void(segment, &timer))
            return make_id(timer.control, index);
        if (holder)
            table_cancel(holder, index, timer.control, timer.shape);
    }
    return 0;
}

uint64_t key_find(const struct segment *segment, uint32_t channel, uint64_t key)
{
    return search(segment, NULL, channel, key, NO_SLOT);
}

uint64_t key_contest(struct holder *holder, uint32_t channel, uint64_t key, uint32_t own)
{
    return search(&holder->segment, holder, channel, key, own);
}

bool key_heir(const struct segment *segment, uint32_t channel, uint64_t key, struct timer *timer)
{
    enum { MOST_LOOKS = 64, CALM_LOOKS = 2 };
    struct home home = home_of(segment, channel, key);
    /* A key that moves from slot to slot can slip past one look, but leaves an entry astir. */
    for (int looks = 0, calm = 0; looks < MOST_LOOKS && calm < CALM_LOOKS; looks++) {
        calm++;
        for (uint32_t bits = matches(&home, ~(uint32_t)INDEX_MASK, home.print); bits;
             bits &= bits - 1) {
            uint32_t entry = LOAD(*first_entry(&home, bits)), index = entry & INDEX_MASK;
            bool read = entry && index < segment->geometry.timers &&
                        timer_read_arriving(segment, index, timer);
            bool has_key = read && timer->key == key && shape_channel(timer->shape) == channel;
            if (has_key && !timer_is_void(segment, timer))
                return true;
            if (!read || has_key || LOAD(*first_entry(&home, bits)) != entry)
                calm = 0;
        }
    }
    return false;
}

static void tell_witness(struct holder *holder, uint64_t replaced, uint32_t channel)
{
    if (UNLIKELY(holder->witness))
        holder->witness(holder, replaced, channel);
}

int key_settle(struct holder *holder, uint32_t index, uint64_t keying, bool replace,
               uint64_t *other)
{
    struct slot *slots = holder->segment.slots, *slot = &slots[index];
    uint32_t channel = shape_channel(LOAD(slot->shape));
    while ((*other = key_contest(holder, channel, LOAD(slot->key), index))) {
        if (!replace)
            return DUE_EEXIST;
        struct slot *old = &slots[id_index(*other)];
        uint64_t control = LOAD_ACQUIRE(old->control); /* pairs with the arm's release */
        tell_witness(holder, 0, channel);
        if (id_is_pending(*other, control) &&
            table_cancel(holder, id_index(*other), control, LOAD(old->shape)))
            tell_witness(holder, *other, channel);
    }
    tell_witness(holder, 0, channel);
    return !SWAP(slot->control, keying, control_become(keying, SLOT_ARMED, keying & DETAIL_URGENT));
}

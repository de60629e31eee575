#include "core/marks.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "byte n of a word is its nth lowest");

typedef uint64_t __attribute__((may_alias)) eight_marks;

static uint64_t gather_bits(uint64_t bytes)
{
    return (bytes & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56;
}

/* Most lines are empty, so this is the loop that an idle daemon spends its time in. */
static bool any_mark(const eight_marks *words)
{
    uint64_t any = 0;
    STEP();
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        any |= __atomic_load_n(&words[i], __ATOMIC_RELAXED);
    return any;
}

uint64_t marks_peek(const uint8_t *bytes)
{
    const eight_marks *words = (const eight_marks *)bytes;
    uint64_t bits = 0;
    if (any_mark(words))
        for (int i = 0; i < 8; i++)
            bits |= gather_bits(LOAD(words[i])) << 8 * i;
    return bits;
}

uint64_t marks_take(uint8_t *bytes)
{
    eight_marks *words = (eight_marks *)bytes;
    uint64_t bits = 0;
    if (any_mark(words))
        for (int i = 0; i < 8; i++)
            if (LOAD(words[i]))
                bits |= gather_bits(EXCHANGE(words[i], 0)) << 8 * i;
    return bits;
}

void sweep_begin(struct sweep *sweep)
{
    uint32_t words = marks_lines(sweep->slots) / 64;
    sweep->word = sweep->end_word = 0;
    for (uint32_t word = 0; word < words; word++) {
        sweep->lines[word] |= marks_take(sweep->marks.lines + (size_t)word * 64);
        if (!sweep->lines[word])
            continue;
        if (!sweep->end_word)
            sweep->word = word;
        sweep->end_word = word + 1;
    }
}

static void prefetch_lines(const struct sweep *sweep, uint32_t word)
{
    for (uint64_t bits = sweep->lines[word]; bits; bits &= bits - 1)
        prefetch_to_write(sweep->marks.slots +
                          ((size_t)word * 64 + __builtin_ctzll(bits)) * LINE_SLOTS);
}

uint32_t sweep_next(struct sweep *sweep, uint32_t *out, uint32_t max)
{
    uint32_t count = 0;
    while (!sweep_done(sweep) && count + LINE_SLOTS <= max) {
        uint64_t *lines = &sweep->lines[sweep->word];
        if (!*lines) {
            if (++sweep->word + 1 < sweep->end_word)
                prefetch_lines(sweep, sweep->word + 1);
            continue;
        }
        uint32_t first = (sweep->word * 64 + __builtin_ctzll(*lines)) * LINE_SLOTS;
        *lines &= *lines - 1;
        for (uint64_t bits = marks_take(sweep->marks.slots + first); bits; bits &= bits - 1) {
            out[count] = first + __builtin_ctzll(bits);
            count += out[count] < sweep->slots;
        }
    }
    return count;
}

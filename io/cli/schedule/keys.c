/* Derives keys from rows. Journals keep them: a change here would arm loaded rows a second time. */
#include "io/cli/schedule/keys.h"

#include <isa-l/crc64.h>
#include <string.h>

#include "core/packed.h"
#include "io/cli/allocate.h"
#include "io/cli/output.h"

static uint64_t add_number(uint64_t sum, uint64_t number)
{
    unsigned char bytes[sizeof number];
    packed_put(bytes, sizeof bytes, number);
    return crc64_ecma_refl(sum, bytes, sizeof bytes);
}

static uint64_t add_text(uint64_t sum, const char *text)
{
    return crc64_ecma_refl(sum, (const unsigned char *)text, strlen(text) + 1);
}

/* The top bit keeps it apart from 0, which is no key, and from small keys that people choose. */
static uint64_t as_key(uint64_t sum)
{
    return sum | UINT64_C(1) << 63;
}

uint64_t key_of_row(const struct schedule_row *row, const struct cron *cron)
{
    uint64_t sum = add_text(0, row->payload);
    sum = add_number(sum, row->tag);
    sum = add_number(sum, row->group);
    sum = add_number(sum, (uint64_t)row->until_ns);
    if (!cron)
        return as_key(add_number(add_number(sum, (uint64_t)row->at_ns), (uint64_t)row->every_ns));
    const uint64_t fields[] = {cron->seconds, cron->minutes,  cron->hours,     cron->days,
                               cron->months,  cron->weekdays, cron->either_day};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        sum = add_number(sum, fields[i]);
    return as_key(add_text(sum, row->place->zone));
}

struct entry {
    uint64_t key;
    struct schedule_row *row;
};

static int by_key_channel_and_line(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    int order = strcmp(a->row->channel->name, b->row->channel->name);
    return order ? order : (int)a->row->line - (int)b->row->line;
}

static struct entry *sort_by_key(const struct schedule *schedule)
{
    struct entry *entries = must_allocate(NULL, (schedule->row_count + 1) * sizeof *entries);
    for (size_t i = 0; i < schedule->row_count; i++)
        entries[i] = (struct entry){schedule->rows[i].key, &schedule->rows[i]};
    qsort(entries, schedule->row_count, sizeof *entries, by_key_channel_and_line);
    return entries;
}

bool keys_make_unique(struct schedule *schedule, struct table *table)
{
    struct entry *entries = sort_by_key(schedule);
    size_t repeats = 0;
    uint32_t repeat_line = UINT32_MAX, original_line = 0;
    for (size_t first = 0, i = 1; i < schedule->row_count; i++) {
        struct schedule_row *row = entries[i].row, *original = entries[first].row;
        if (entries[i].key != entries[first].key || row->channel != original->channel) {
            first = i;
        } else if (row->key_given || original->key_given) {
            table->line = row->line;
            table_refuse(table, COLUMN_KEY, "line %u has the same key and channel", original->line);
        } else {
            row->key = as_key(add_number(add_number(0, row->key), i - first));
            repeats++;
            if (row->line < repeat_line) {
                repeat_line = row->line;
                original_line = original->line;
            }
        }
    }
    free(entries);
    if (repeats)
        report_warning(
            "%s: line %u repeats line %u, and is a timer of its own (repeats in all: %zu)",
            schedule->name, repeat_line, original_line, repeats);
    return table->errors == 0;
}

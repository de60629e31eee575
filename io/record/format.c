#include "io/record/format.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint32_t recording_header_checksum(const struct recording_header *header)
{
    size_t skipped = offsetof(struct recording_header, session);
    return crc32_iscsi((unsigned char *)header + skipped, (int)(sizeof *header - skipped),
                       UINT32_MAX);
}

struct block_header block_header_for(const void *records, uint32_t size, uint64_t offset)
{
    return (struct block_header){
        size, ~size, crc32_iscsi((unsigned char *)records, (int)size, (uint32_t)offset)};
}

static bool is_about_client(const struct record *record)
{
    return record->kind >= RECORD_ATTACH && record->kind <= RECORD_DEPART;
}

bool record_is_sane(const struct record *record, struct geometry geometry)
{
    bool about_timer = record->kind <= RECORD_DELIVERY;
    return record->size >= RECORD_LEAST && record->size % 8 == 0 &&
           record->size <= RECORD_HEAD + CALENDAR_MAX_SIZE &&
           (!record->byte_count || RECORD_HEAD + record->byte_count <= record->size) &&
           record->kind != RECORD_START && record->kind < RECORD_KINDS &&
           record->clock <= DUE_TAI && record->time >= 0 && record->time < NEVER / 2 &&
           record->channel <= geometry.channels &&
           (record->client <= geometry.clients || record->client == NO_CLIENT) &&
           (!is_about_client(record) || record->client < geometry.clients) &&
           (!about_timer ||
            (record->channel && record->timer && id_index(record->timer) < geometry.timers));
}

struct recording_name recording_file_name(uint64_t number)
{
    struct recording_name name;
    snprintf(name.text, sizeof name.text, "%012" PRIu64 ".duerec", number);
    return name;
}

static uint64_t number_of(const struct dirent *entry)
{
    return strtoull(entry->d_name, NULL, 10);
}

static int is_recording(const struct dirent *entry)
{
    return strcmp(entry->d_name, recording_file_name(number_of(entry)).text) == 0;
}

int recording_list(int directory, uint64_t **numbers)
{
    struct dirent **entries;
    int count = scandirat(directory, ".", &entries, is_recording, versionsort);
    if (count < 0)
        return count;
    *numbers = calloc((size_t)count + 1, sizeof **numbers);
    for (int i = 0; i < count; i++) {
        if (*numbers)
            (*numbers)[i] = number_of(entries[i]);
        free(entries[i]);
    }
    free(entries);
    return *numbers ? count : -1;
}

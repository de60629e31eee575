#include "io/journal/salvage.h"

#include "io/journal/writer.h"

int salvage(const struct contents *contents, struct disk *disk)
{
    struct writer writer;
    size_t cursor = 0;
    int error = writer_open(&writer, disk, &contents->header);
    if (error < 0)
        return error;
    writer.utc_offset = contents->utc_offset;
    for (uint32_t number = 1; number <= contents->channel_count; number++)
        if (contents->channels[number])
            writer_add(&writer, &contents->channels[number]->head);
    if (contents->closed_groups)
        writer_add(&writer, contents->closed_groups);
    for (const struct timer_record *timer; (timer = contents_next(contents, &cursor));)
        writer_add(&writer, &timer->head);
    error = writer_install(&writer);
    writer_close(&writer);
    return error;
}

/* A schedule's CSV as rows of named cells: finds the header and the separator, and counts lines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum column {
    COLUMN_CHANNEL,
    COLUMN_AT,
    COLUMN_CRON,
    COLUMN_ZONE,
    COLUMN_TAG,
    COLUMN_PAYLOAD,
    COLUMN_EVERY,
    COLUMN_UNTIL,
    COLUMN_HOLIDAYS,
    COLUMN_KEY,
    COLUMN_GROUP,
    COLUMN_URGENT,
    COLUMN_COUNT,
};

struct table {
    const char *name;               /* of the file, for messages */
    size_t positions[COLUMN_COUNT]; /* from 1; 0 if the file has no such column */
    size_t line;                    /* where the current row starts */
    const char
        *cells[COLUMN_COUNT]; /* of the current row: never NULL, and trimmed but for payload */
    int errors;
};

typedef void table_handler(struct table *table, void *context);

/* Calls `handle` for each row with content. Returns false if any error was reported. */
bool table_read(struct table *table, const char *text, table_handler *handle, void *context);

/* Reports what is wrong with a cell of the current row. Returns false. */
__attribute__((format(printf, 3, 4))) bool table_refuse(struct table *table, enum column column,
                                                        const char *format, ...);
